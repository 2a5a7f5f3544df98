package ghidraguard.ops;

import ghidra.program.model.data.BitFieldDataType;
import ghidra.program.model.data.Composite;
import ghidra.program.model.data.DataType;
import ghidra.program.model.data.DataTypeComponent;
import ghidra.program.model.data.Enum;
import ghidra.program.model.data.TypeDef;
import ghidraguard.project.Context;
import ghidraguard.read.Rows;
import ghidraguard.read.TypeNames;
import ghidraguard.read.TypeSummary;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/** Describes each of the requested types. */
public final class Type implements ReadOp {
  record Member(
      int offset,
      int size,
      String type,
      String name,
      String comment,
      boolean bitfield,
      Integer bitOffset,
      Integer bitSize) {}

  record Constant(String name, long value) {}

  record Detail(
      String name,
      String path,
      String kind,
      int size,
      String category,
      String description,
      Boolean packed,
      List<Member> fields,
      List<Constant> members,
      String baseType) {}

  record Row(String target, boolean ok, Detail type, String error, String errorKind) {}

  @Override
  public Object run(Context context) {
    return Rows.each(
        context.request(),
        context.args().texts("names"),
        name -> new Row(name, true, detail(TypeNames.resolve(context.program(), name)), null, null),
        (name, failure) -> new Row(name, false, null, failure.getMessage(), failure.kind()));
  }

  private static Detail detail(DataType type) {
    TypeSummary summary = TypeSummary.of(type);
    String description = type.getDescription();
    return new Detail(
        summary.name(),
        summary.path(),
        summary.kind(),
        summary.size(),
        summary.category(),
        description == null || description.isBlank() ? null : description,
        type instanceof Composite composite ? composite.isPackingEnabled() : null,
        type instanceof Composite composite ? fields(composite) : null,
        type instanceof Enum constants ? members(constants) : null,
        type instanceof TypeDef alias ? alias.getBaseDataType().getPathName() : null);
  }

  private static List<Member> fields(Composite composite) {
    return Stream.of(composite.getDefinedComponents()).map(Type::field).toList();
  }

  private static Member field(DataTypeComponent field) {
    BitFieldDataType bits = field.getDataType() instanceof BitFieldDataType it ? it : null;
    return new Member(
        field.getOffset(),
        field.getLength(),
        field.getDataType().getName(),
        field.getFieldName(),
        field.getComment(),
        bits != null,
        bits == null ? null : bits.getBitOffset(),
        bits == null ? null : bits.getBitSize());
  }

  private static List<Constant> members(Enum constants) {
    return Stream.of(constants.getNames())
        .map(name -> new Constant(name, constants.getValue(name)))
        .sorted(Comparator.comparingLong(Constant::value).thenComparing(Constant::name))
        .toList();
  }
}
