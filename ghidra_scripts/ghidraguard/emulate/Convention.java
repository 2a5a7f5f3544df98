package ghidraguard.emulate;

import ghidra.program.model.data.AbstractFloatDataType;
import ghidra.program.model.data.AbstractIntegerDataType;
import ghidra.program.model.data.DataType;
import ghidra.program.model.data.TypeDef;
import ghidra.program.model.data.Undefined;
import ghidra.program.model.lang.PrototypeModel;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Parameter;
import ghidra.program.model.listing.Program;
import ghidra.program.model.listing.VariableStorage;
import ghidra.program.model.pcode.Varnode;
import ghidra.program.model.symbol.SourceType;
import ghidraguard.read.Passing;
import java.math.BigInteger;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Where arguments and results are. Unless a prototype says otherwise, each is one word. */
final class Convention {
  static final int MOST_ARGUMENTS = 32;

  /** The unknown bits of an argument that was not given. */
  private static final int MISSING = 0x9e3779b9;

  /** Those of a call by the compiler's usual convention. */
  final List<Slot> arguments;

  final Operand result;

  private final Program program;
  private final Registers registers;
  private final DataType word;

  /** An argument or a result. Its parts are in registers or on the stack, the highest first. */
  record Slot(DataType type, VariableStorage storage) {
    boolean isFloat() {
      return type instanceof AbstractFloatDataType;
    }

    boolean isSigned() {
      return type instanceof AbstractIntegerDataType integer && integer.isSigned();
    }
  }

  Convention(Program program, Registers registers) {
    this.program = program;
    this.registers = registers;
    word = Undefined.getUndefinedDataType(program.getDefaultPointerSize());
    PrototypeModel usual = program.getCompilerSpec().getDefaultCallingConvention();
    arguments = slots(usual, List.of());
    result = registers.of(Passing.of(program, usual, word, List.of()).result().getFirstVarnode());
  }

  /** A prototype that analysis guessed is not used. */
  private static boolean isDeclared(Function function) {
    SourceType source = function.getSignatureSource();
    return source != SourceType.DEFAULT && source != SourceType.ANALYSIS;
  }

  private static Slot slot(Parameter parameter) {
    DataType type = parameter.getDataType();
    return new Slot(
        type instanceof TypeDef alias ? alias.getBaseDataType() : type,
        parameter.getVariableStorage());
  }

  List<Slot> argumentsOf(Function function) {
    PrototypeModel model = function.getCallingConvention();
    return slots(
        model == null ? program.getCompilerSpec().getDefaultCallingConvention() : model,
        isDeclared(function)
            ? Stream.of(function.getParameters()).map(Convention::slot).toList()
            : List.of());
  }

  /** Returns null if the function's prototype does not say. */
  static Slot resultOf(Function function) {
    return isDeclared(function) && function.getReturnType() != DataType.DEFAULT
        ? slot(function.getReturn())
        : null;
  }

  private List<Slot> slots(PrototypeModel model, List<Slot> declared) {
    List<DataType> types =
        IntStream.range(0, MOST_ARGUMENTS)
            .mapToObj(i -> i < declared.size() ? declared.get(i).type : word)
            .toList();
    List<VariableStorage> places = Passing.of(program, model, word, types).arguments();
    return IntStream.range(0, MOST_ARGUMENTS)
        .mapToObj(i -> i < declared.size() ? declared.get(i) : new Slot(word, places.get(i)))
        .toList();
  }

  /** The stack pointer must be as at the function's entry. */
  Operand read(Slot slot, Memory memory) {
    Operand value = new Cells(slot.storage.size()).all();
    int at = value.size;
    for (Varnode part : slot.storage.getVarnodes()) {
      at -= part.getSize();
      if (part.isRegister()) {
        value.part(at, part.getSize()).set(registers.of(part));
      } else {
        memory.read(addressOf(part), value.part(at, part.getSize()));
      }
    }
    return value;
  }

  /** A caller extends a small integer to a word. */
  void write(Slot slot, BigInteger value, Memory memory) {
    int at = slot.storage.size();
    for (Varnode part : slot.storage.getVarnodes()) {
      at -= part.getSize();
      boolean isExtended = !slot.isFloat() && part.getSize() % Integer.BYTES != 0;
      Varnode whole = isExtended ? new Varnode(part.getAddress(), Integer.BYTES) : part;
      Operand bytes = part.isRegister() ? registers.of(whole) : new Cells(whole.getSize()).all();
      bytes.set(value.shiftRight(Byte.SIZE * at), 0);
      if (!part.isRegister()) {
        memory.write(addressOf(part), bytes, 0);
      }
    }
  }

  private long addressOf(Varnode part) {
    boolean isOnStack = part.getAddress().isStackAddress();
    return part.getOffset() + (isOnStack ? registers.stackPointer.bits() : 0);
  }

  /** Tells whether a register for arguments is still as {@link #markArgumentsMissing} left it. */
  static boolean isUntouched(Operand register) {
    return (int) register.unknown() == -1 && (int) register.bits() == MISSING;
  }

  void markArgumentsMissing() {
    for (Slot slot : arguments) {
      if (slot.storage.isRegisterStorage()) {
        registers.of(slot.storage.getFirstVarnode()).set(MISSING, -1, Notes.NO_ARGUMENT);
      }
    }
  }
}
