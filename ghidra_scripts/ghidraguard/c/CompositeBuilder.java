package ghidraguard.c;

import ghidra.program.model.data.BitFieldDataType;
import ghidra.program.model.data.Composite;
import ghidra.program.model.data.DataType;
import ghidra.program.model.data.DataTypeComponent;
import ghidra.program.model.data.InvalidDataTypeException;
import ghidra.program.model.data.Structure;
import ghidra.program.model.data.StructureDataType;
import ghidra.program.model.data.UnionDataType;
import ghidraguard.wire.Failure;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Makes a type of Ghidra's that has a given layout. */
record CompositeBuilder(Target target, Layout layout) {
  /**
   * Lets Ghidra place the fields if it then gets them right, since it will also move them when a
   * type among them changes. Else each is put at its offset.
   */
  Composite build() {
    try {
      Layout.Rules rules = layout.rules();
      Composite packed = placedByGhidra(rules.isPacked() ? 1 : rules.pack());
      if (fits(packed)) {
        return packed;
      }
      return rules.isUnion() ? placedByGhidra(1) : placedHere();
    } catch (InvalidDataTypeException | IllegalArgumentException e) {
      throw layout.name().fault("Ghidra cannot hold %s: %s", layout.name(), Failure.reason(e));
    }
  }

  /** Fails unless the type, as it is stored, has the layout. */
  void check(Composite stored) {
    if (!fits(stored)) {
      throw layout
          .name()
          .fault(
              "Ghidra cannot lay %s out as the compiler does, in %d bytes",
              layout.name(), layout.size());
    }
  }

  private Composite placedByGhidra(int pack) throws InvalidDataTypeException {
    String name = layout.name().text();
    Composite made =
        layout.rules().isUnion()
            ? new UnionDataType(null, name, target.types())
            : new StructureDataType(name, 0, target.types());
    made.setToDefaultPacking();
    if (pack > 0) {
      made.setExplicitPackingValue(pack);
    }
    for (Layout.Placed placed : layout.placed()) {
      Layout.Field field = placed.field();
      if (field.width() == null) {
        made.add(field.type(), field.name(), null);
      } else {
        made.addBitField(field.type(), field.width(), field.name(), null);
      }
    }
    if (made.getAlignment() < layout.alignment() || layout.isAlignedOnRequest()) {
      made.setExplicitMinimumAlignment(layout.alignment());
    }
    return made;
  }

  private Composite placedHere() throws InvalidDataTypeException {
    Structure made = new StructureDataType(layout.name().text(), 0, target.types());
    made.setExplicitMinimumAlignment(layout.alignment());
    for (Layout.Placed placed : shown()) {
      Layout.Field field = placed.field();
      DataType type = field.type();
      if (field.width() == null) {
        made.insertAtOffset(offset(placed), type, type.getLength(), field.name(), null);
      } else {
        made.insertBitFieldAt(
            offset(placed), bytes(placed), shift(placed), type, field.width(), field.name(), null);
      }
    }
    if (Target.sizeOf(made) < layout.size()) {
      made.growStructure(layout.size() - Target.sizeOf(made));
    }
    return made;
  }

  private boolean fits(Composite made) {
    List<Layout.Placed> wanted = shown();
    List<DataTypeComponent> found =
        Stream.of(made.getDefinedComponents())
            .filter(it -> !it.isBitFieldComponent() || it.getFieldName() != null)
            .toList();
    return Target.sizeOf(made) == layout.size()
        && made.getAlignment() == layout.alignment()
        && found.size() == wanted.size()
        && IntStream.range(0, found.size()).allMatch(it -> fits(found.get(it), wanted.get(it)));
  }

  private boolean fits(DataTypeComponent found, Layout.Placed wanted) {
    return found.getOffset() == offset(wanted)
        && (!(found.getDataType() instanceof BitFieldDataType bits)
            || bits.getBitOffset() == shift(wanted) && bits.getBitSize() == wanted.field().width());
  }

  private List<Layout.Placed> shown() {
    return layout.placed().stream().filter(it -> !it.field().isPadding()).toList();
  }

  private static int offset(Layout.Placed placed) {
    return (int) (placed.bit() / Byte.SIZE);
  }

  /** Returns how many bytes a bit-field has bits in. */
  private static int bytes(Layout.Placed placed) {
    return (int) Target.roundUp(placed.bit() % Byte.SIZE + placed.field().width(), Byte.SIZE)
        / Byte.SIZE;
  }

  /** Returns how far a bit-field is shifted left in those bytes, read as one number. */
  private int shift(Layout.Placed placed) {
    int before = (int) (placed.bit() % Byte.SIZE);
    return target.data().isBigEndian()
        ? bytes(placed) * Byte.SIZE - placed.field().width() - before
        : before;
  }
}
