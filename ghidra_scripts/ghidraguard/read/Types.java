package ghidraguard.read;

import ghidra.program.model.data.Array;
import ghidra.program.model.data.BuiltInDataType;
import ghidra.program.model.data.Composite;
import ghidra.program.model.data.DataType;
import ghidra.program.model.data.Enum;
import ghidra.program.model.data.FunctionDefinition;
import ghidra.program.model.data.Pointer;
import ghidra.program.model.data.Structure;
import ghidra.program.model.data.TypeDef;
import ghidra.program.model.data.Union;
import ghidraguard.project.Context;
import ghidraguard.wire.Table;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/** Lists and describes data types. */
public final class Types {
  record Summary(String name, String path, String kind, int size, String category) {}

  record Member(int offset, int size, String type, String name, String comment, boolean bitfield) {}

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

  private Types() {}

  /** Sends the table of the program's types. */
  public static Object list(Context context) {
    List<DataType> types = new ArrayList<>();
    context.program().getDataTypeManager().getAllDataTypes(types);
    Table table = context.request().table();
    types.stream()
        .map(Types::summary)
        .sorted(Comparator.comparing(Summary::path))
        .forEach(table::add);
    return table.finish();
  }

  /** Describes each of the requested types. */
  public static Object describe(Context context) {
    return Rows.each(
        context,
        context.args().texts("names"),
        name -> new Row(name, true, detail(TypeNames.resolve(context.program(), name)), null, null),
        (name, failure) -> new Row(name, false, null, failure.getMessage(), failure.kind()));
  }

  private static Summary summary(DataType type) {
    return new Summary(
        type.getName(),
        type.getPathName(),
        kind(type),
        type.getLength(),
        type.getCategoryPath().getPath());
  }

  private static Detail detail(DataType type) {
    Summary summary = summary(type);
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
    return Stream.of(composite.getDefinedComponents())
        .map(
            field ->
                new Member(
                    field.getOffset(),
                    field.getLength(),
                    field.getDataType().getName(),
                    field.getFieldName(),
                    field.getComment(),
                    field.isBitFieldComponent()))
        .toList();
  }

  private static List<Constant> members(Enum constants) {
    return Stream.of(constants.getNames())
        .map(name -> new Constant(name, constants.getValue(name)))
        .sorted(Comparator.comparingLong(Constant::value).thenComparing(Constant::name))
        .toList();
  }

  private static String kind(DataType type) {
    if (type instanceof Structure) {
      return "struct";
    } else if (type instanceof Union) {
      return "union";
    } else if (type instanceof Enum) {
      return "enum";
    } else if (type instanceof TypeDef) {
      return "typedef";
    } else if (type instanceof Pointer) {
      return "pointer";
    } else if (type instanceof Array) {
      return "array";
    } else if (type instanceof FunctionDefinition) {
      return "function";
    }
    return type instanceof BuiltInDataType ? "builtin" : "other";
  }
}
