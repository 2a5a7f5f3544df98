package ghidraguard.c;

import ghidra.program.model.data.Array;
import ghidra.program.model.data.Composite;
import ghidra.program.model.data.DataType;
import ghidraguard.read.TypeNames;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** Where a compiler puts the fields of a struct or union: by System V's rules, or Microsoft's. */
final class Layout {
  private final Target target;
  private final Token name;
  private final Rules rules;
  private final List<Placed> placed = new ArrayList<>();

  /** In bits. */
  private long end;

  private int alignment = 1;

  /** For Microsoft: the size of the integer that the last field has bits of, and what is left. */
  private int unitBits;

  private int freeBits;

  /** {@code pack} is that of {@code #pragma pack}. It and {@code alignment} are 0 if not given. */
  record Rules(boolean isUnion, int pack, boolean isPacked, int alignment) {}

  /** {@code name} may be null. So is {@code width}, unless this is a bit-field. */
  record Field(Token at, String name, DataType type, Integer width, Attributes attributes) {
    boolean isPadding() {
      return name == null && width != null;
    }
  }

  /** {@code bit} counts from the start, in the order in which the compiler hands bits out. */
  record Placed(Field field, long bit) {}

  Layout(Target target, Token name, Rules rules, List<Field> fields) {
    this.target = target;
    this.name = name;
    this.rules = rules;
    for (Field field : fields) {
      long bit;
      if (field.width() == null) {
        bit = placeWhole(field);
      } else {
        bit = target.isWindows() ? placeMicrosoftBits(field) : placeBits(field);
      }
      placed.add(new Placed(field, bit));
    }
    alignment = Math.max(alignment, rules.alignment());
    if (bytes() > Integer.MAX_VALUE) {
      throw name.fault("%s has %d bytes, which is more than Ghidra can hold", name, bytes());
    } else if (end == 0 && !fields.isEmpty() && target.isWindows()) {
      throw name.fault(
          "compilers for Windows differ on the size of %s, which holds no bytes", name);
    }
  }

  Token name() {
    return name;
  }

  Rules rules() {
    return rules;
  }

  List<Placed> placed() {
    return placed;
  }

  int alignment() {
    return alignment;
  }

  boolean isAlignedOnRequest() {
    return rules.alignment() > 0
        || placed.stream().anyMatch(it -> it.field().attributes().alignment > 0);
  }

  int size() {
    return (int) bytes();
  }

  private long bytes() {
    return Target.roundUp(end, (long) alignment * Byte.SIZE) / Byte.SIZE;
  }

  private long placeWhole(Field field) {
    int asked = field.attributes().alignment;
    int aligned = capped(Math.max(isPacked(field) ? 1 : target.alignOf(field.type()), asked));
    if (target.isWindows()
        && (asked > aligned || asksForMore(field.type(), aligned, new HashSet<>()))) {
      throw field
          .at()
          .fault("compilers for Windows differ on a field that is both packed and aligned");
    }
    unitBits = 0;
    alignment = Math.max(alignment, aligned);
    return occupy(next(aligned), (long) Target.sizeOf(field.type()) * Byte.SIZE);
  }

  private long placeBits(Field field) {
    int natural = target.alignOf(field.type());
    int width = field.width();
    long start = rules.isUnion() ? 0 : end;
    boolean straddles =
        start % (natural * Byte.SIZE) + width > field.type().getLength() * Byte.SIZE;
    if (width == 0 || straddles && !isPacked(field) && rules.pack() == 0) {
      start = next(natural);
    }
    if (!field.isPadding() || target.alignsByUnnamedBits()) {
      boolean isLoose = isPacked(field) && rules.pack() == 0;
      alignment = Math.max(alignment, width == 0 ? natural : capped(isLoose ? 1 : natural));
    }
    return occupy(start, width);
  }

  /** Neighbours share an integer only if their types have one size, and each takes all of it. */
  private long placeMicrosoftBits(Field field) {
    int width = field.width();
    int bits = field.type().getLength() * Byte.SIZE;
    if (width == 0 && unitBits == 0) {
      return next(1);
    } else if (width > 0 && bits == unitBits && width <= freeBits && !rules.isUnion()) {
      freeBits -= width;
      return end - freeBits - width;
    }
    unitBits = width == 0 ? 0 : bits;
    freeBits = bits - width;
    if (rules.isUnion()) {
      return occupy(0, bits);
    }
    int aligned = capped(isPacked(field) ? 1 : target.alignOf(field.type()));
    alignment = Math.max(alignment, aligned);
    return occupy(next(aligned), unitBits);
  }

  /** Tells whether a type, or one in it, was declared with an alignment above {@code bytes}. */
  private static boolean asksForMore(DataType type, int bytes, Set<DataType> seen) {
    DataType base = TypeNames.base(type);
    if (base instanceof Array array) {
      return asksForMore(array.getDataType(), bytes, seen);
    }
    return base instanceof Composite composite
        && composite.getAlignment() > bytes
        && seen.add(composite)
        && (composite.hasExplicitMinimumAlignment()
            || Stream.of(composite.getDefinedComponents())
                .anyMatch(it -> asksForMore(it.getDataType(), bytes, seen)));
  }

  private long next(int aligned) {
    return rules.isUnion() ? 0 : Target.roundUp(end, (long) aligned * Byte.SIZE);
  }

  private long occupy(long start, long bits) {
    end = Math.max(end, start + bits);
    return start;
  }

  private boolean isPacked(Field field) {
    return rules.isPacked() || field.attributes().isPacked;
  }

  private int capped(int aligned) {
    return rules.pack() == 0 ? aligned : Math.min(aligned, rules.pack());
  }
}
