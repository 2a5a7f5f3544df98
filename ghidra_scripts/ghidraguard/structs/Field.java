package ghidraguard.structs;

import ghidra.program.model.data.Array;
import ghidra.program.model.data.Composite;
import ghidra.program.model.data.DataType;
import ghidra.program.model.data.DataTypeComponent;
import ghidra.program.model.data.Pointer;
import ghidra.program.model.listing.Program;
import ghidraguard.read.Nearest;
import ghidraguard.read.TypeNames;
import ghidraguard.wire.Kind;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** A field of a struct or a union, and where it lies in the types that hold that. */
public final class Field {
  public final Composite owner;
  public final DataTypeComponent member;

  /** The paths of the owner and of the structs that hold one. */
  private final Set<String> holders;

  /** The same, with those that lead to one through pointers. */
  private final Set<String> leaders;

  private Field(Composite owner, DataTypeComponent member) {
    this.owner = owner;
    this.member = member;
    holders = around(owner, false);
    leaders = around(owner, true);
  }

  /** Finds a field by its name, or by an offset within it. */
  public static Field of(Program program, String struct, String field) {
    if (!(TypeNames.base(TypeNames.resolve(program, struct)) instanceof Composite owner)) {
      throw Kind.BAD_ARGUMENT.because("`%s` is no struct or union", struct);
    }
    long offset = field.matches("0x\\p{XDigit}{1,8}|0|[1-9]\\d{0,9}") ? Long.decode(field) : -1;
    for (DataTypeComponent member : owner.getDefinedComponents()) {
      if (name(member).equals(field)
          || offset >= member.getOffset() && offset <= member.getEndOffset()) {
        return new Field(owner, member);
      }
    }
    List<String> known = Stream.of(owner.getDefinedComponents()).map(Field::name).toList();
    throw Kind.NOT_FOUND.because(
        "`%s` has no field `%s`%s; see get_type",
        owner.getName(), field, Nearest.hint(field, known));
  }

  public static String name(DataTypeComponent member) {
    return member.getFieldName() == null ? member.getDefaultFieldName() : member.getFieldName();
  }

  /** Tells whether a value of this type has the field among its own bytes. */
  boolean isIn(DataType type) {
    DataType base = TypeNames.base(type);
    return base instanceof Array array
        ? isIn(array.getDataType())
        : base != null && holders.contains(base.getPathName());
  }

  /** Tells whether code that has a value of this type can get to the field. */
  boolean isReachedFrom(DataType type) {
    DataType base = TypeNames.base(type);
    if (base instanceof Array array) {
      return isReachedFrom(array.getDataType());
    }
    return base instanceof Pointer pointer
        ? isReachedFrom(pointer.getDataType())
        : base != null && leaders.contains(base.getPathName());
  }

  /** Tells whether some bytes of a value of this type are bytes of the field. */
  boolean overlaps(DataType type, long offset, long width) {
    DataType base = TypeNames.base(type);
    if (!isIn(base) || offset + width <= 0) {
      return false;
    }
    if (base instanceof Array array) {
      long within = Math.floorMod(offset, Math.max(1, array.getElementLength()));
      return overlaps(array.getDataType(), within, width)
          || overlaps(array.getDataType(), within - array.getElementLength(), width);
    }
    if (base.getPathName().equals(owner.getPathName())) {
      return offset + width > member.getOffset() && offset < end(member);
    }
    return Stream.of(((Composite) base).getDefinedComponents())
        .filter(part -> offset < end(part) && offset + width > part.getOffset())
        .anyMatch(
            part -> {
              long start = Math.max(offset, part.getOffset());
              return overlaps(
                  part.getDataType(),
                  start - part.getOffset(),
                  Math.min(offset + width, end(part)) - start);
            });
  }

  /** A flexible array has no end. */
  private static long end(DataTypeComponent member) {
    boolean isFlexible = member.getLength() == 0 && member.getDataType() instanceof Array;
    return isFlexible ? Integer.MAX_VALUE : member.getOffset() + member.getLength();
  }

  private static Set<String> around(Composite owner, boolean throughPointers) {
    Set<String> paths = new HashSet<>();
    Deque<DataType> pending = new ArrayDeque<>(List.of(owner));
    while (!pending.isEmpty()) {
      DataType type = pending.removeFirst();
      if ((throughPointers || !(TypeNames.base(type) instanceof Pointer))
          && paths.add(type.getPathName())) {
        type.getParents().forEach(pending::add);
      }
    }
    return paths;
  }
}
