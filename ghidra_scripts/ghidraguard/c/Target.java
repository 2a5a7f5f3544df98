package ghidraguard.c;

import ghidra.program.model.data.AbstractFloatDataType;
import ghidra.program.model.data.AbstractIntegerDataType;
import ghidra.program.model.data.Array;
import ghidra.program.model.data.ArrayDataType;
import ghidra.program.model.data.DataOrganization;
import ghidra.program.model.data.DataType;
import ghidra.program.model.data.DataTypeManager;
import ghidra.program.model.data.Enum;
import ghidra.program.model.data.PointerDataType;
import ghidra.program.model.data.VoidDataType;
import ghidra.program.model.listing.Program;
import ghidraguard.read.TypeNames;
import java.util.List;

/** What the program's compiler makes of C, as far as Ghidra knows it. */
record Target(Program program) {
  /** On these, every number is aligned to its size. */
  private static final List<String> ALIGNING_TO_SIZE =
      List.of("AARCH64", "ARM", "MIPS", "PowerPC", "RISCV", "Sparc");

  DataTypeManager types() {
    return program.getDataTypeManager();
  }

  DataOrganization data() {
    return types().getDataOrganization();
  }

  String processor() {
    return program.getLanguage().getProcessor().toString();
  }

  boolean isWindows() {
    return data().getBitFieldPacking().useMSConvention()
        || format().contains("Portable Executable");
  }

  boolean isApple() {
    return format().contains("Mach-O");
  }

  boolean isElf() {
    return format().contains("ELF");
  }

  /** Whether a bit-field without a name aligns its struct, as Arm's standard has it. */
  boolean alignsByUnnamedBits() {
    return List.of("ARM", "AARCH64").contains(processor()) && !isApple();
  }

  /** Returns the bits of an {@code int}, a {@code long} and a {@code long long}. */
  List<Integer> integerBits() {
    return List.of(
        data().getIntegerSize() * Byte.SIZE,
        data().getLongSize() * Byte.SIZE,
        data().getLongLongSize() * Byte.SIZE);
  }

  /**
   * Returns what {@code sizeof} does. Ghidra's lengths leave out a float's padding, and are never
   * 0.
   */
  static int sizeOf(DataType type) {
    if (TypeNames.base(type) instanceof AbstractFloatDataType) {
      return (int) roundUp(type.getLength(), type.getAlignment());
    }
    return type.isZeroLength() ? 0 : type.getLength();
  }

  /**
   * Returns what {@code _Alignof} does. For several processors, Ghidra's is too low for 8 bytes.
   */
  int alignOf(DataType type) {
    DataType base = TypeNames.base(type);
    if (base instanceof Array array) {
      return alignOf(array.getDataType());
    }
    boolean isNumber =
        base instanceof AbstractIntegerDataType
            || base instanceof AbstractFloatDataType
            || base instanceof Enum;
    boolean isAlignedToSize = isWindows() || ALIGNING_TO_SIZE.contains(processor()) && !isApple();
    return isNumber && isAlignedToSize && Integer.bitCount(base.getLength()) == 1
        ? base.getLength()
        : base.getAlignment();
  }

  /** Returns the name of Ghidra's type for a {@code long double}, or null if compilers differ. */
  String longDouble() {
    if (isWindows() || isApple()) {
      return "longdouble";
    }
    return switch (processor()) {
      case "AARCH64", "RISCV" -> "float16";
      case "MIPS" -> data().getPointerSize() == Long.BYTES ? "float16" : "longdouble";
      case "PowerPC", "Sparc" -> null;
      default -> "longdouble";
    };
  }

  /** Returns a type with the size and alignment of a {@code va_list}. */
  DataType vaList() {
    DataType pointer = new PointerDataType(VoidDataType.dataType, types());
    int words =
        switch (isWindows() ? "" : processor() + "/" + data().getPointerSize()) {
          case "x86/8", "PowerPC/4" -> 3;
          case "AARCH64/8" -> isApple() ? 1 : 4;
          default -> 1;
        };
    return words == 1 ? pointer : new ArrayDataType(pointer, words, pointer.getLength(), types());
  }

  static long roundUp(long value, long multiple) {
    return (value + multiple - 1) / multiple * multiple;
  }

  private String format() {
    return String.valueOf(program.getExecutableFormat());
  }
}
