package ghidraguard.read;

import ghidra.program.model.data.Array;
import ghidra.program.model.data.BuiltInDataType;
import ghidra.program.model.data.DataType;
import ghidra.program.model.data.Enum;
import ghidra.program.model.data.FunctionDefinition;
import ghidra.program.model.data.Pointer;
import ghidra.program.model.data.Structure;
import ghidra.program.model.data.TypeDef;
import ghidra.program.model.data.Union;

/** A data type, as a row of a table. */
public record TypeSummary(String name, String path, String kind, int size, String category) {
  /** Summarises a type. */
  public static TypeSummary of(DataType type) {
    return new TypeSummary(
        type.getName(),
        type.getPathName(),
        kind(type),
        type.getLength(),
        type.getCategoryPath().getPath());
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
