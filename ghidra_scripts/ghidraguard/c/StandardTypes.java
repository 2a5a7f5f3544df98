package ghidraguard.c;

import ghidra.program.model.data.CategoryPath;
import ghidra.program.model.data.DataType;
import ghidra.program.model.data.DataTypeManager;
import ghidra.program.model.data.TypedefDataType;
import ghidra.program.model.listing.Program;
import ghidraguard.read.TypeNames;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Supplies {@code uint32_t} and its kin, which C programmers expect and most programs lack. */
public final class StandardTypes {
  private static final Pattern NAME =
      Pattern.compile(
          "\\b(?:u?int(?:_least)?(8|16|32|64)_t|u?int(?:ptr|max)_t|s?size_t|ptrdiff_t)\\b");

  private StandardTypes() {}

  /** Resolves a type for an edit. */
  public static DataType resolve(Program program, String text) {
    if (!text.startsWith("/")) {
      declareUsed(program, text);
    }
    return TypeNames.resolve(program, text);
  }

  /** Adds a typedef for each standard name that the text uses and the program does not have. */
  public static void declareUsed(Program program, String text) {
    for (Matcher used = NAME.matcher(text); used.find(); ) {
      List<DataType> known = new ArrayList<>();
      program.getDataTypeManager().findDataTypes(used.group(), known);
      if (known.isEmpty()) {
        declare(program, used.group());
      }
    }
  }

  /** Adds the typedef of that name. Returns null if the name is no standard one. */
  static DataType declare(Program program, String name) {
    Matcher standard = NAME.matcher(name);
    if (!standard.matches()) {
      return null;
    }
    int size = name.contains("max") ? Long.BYTES : program.getDefaultPointerSize();
    if (standard.group(1) != null) {
      size = Integer.parseInt(standard.group(1)) / Byte.SIZE;
    }
    DataTypeManager types = program.getDataTypeManager();
    DataType integer =
        Primitives.sized(size, !name.startsWith("u") && !name.equals("size_t"), types);
    return types.addDataType(new TypedefDataType(CategoryPath.ROOT, name, integer, types), null);
  }
}
