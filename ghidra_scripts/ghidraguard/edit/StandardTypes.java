package ghidraguard.edit;

import ghidra.program.model.data.AbstractIntegerDataType;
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
      Pattern.compile("\\b(?:u?int(8|16|32|64|ptr)_t|s?size_t|ptrdiff_t)\\b");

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
    DataTypeManager types = program.getDataTypeManager();
    Matcher used = NAME.matcher(text);
    while (used.find()) {
      String name = used.group();
      List<DataType> known = new ArrayList<>();
      types.findDataTypes(name, known);
      boolean beingDefined = text.substring(used.end()).matches("\\s*;\\s*");
      if (known.isEmpty() && !beingDefined) {
        String bits = used.group(1);
        int size =
            bits == null || bits.equals("ptr")
                ? program.getDefaultPointerSize()
                : Integer.parseInt(bits) / Byte.SIZE;
        DataType integer =
            name.startsWith("u") || name.equals("size_t")
                ? AbstractIntegerDataType.getUnsignedDataType(size, types)
                : AbstractIntegerDataType.getSignedDataType(size, types);
        types.addDataType(new TypedefDataType(CategoryPath.ROOT, name, integer, types), null);
      }
    }
  }
}
