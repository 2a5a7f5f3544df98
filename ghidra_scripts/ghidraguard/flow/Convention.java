package ghidraguard.flow;

import ghidra.program.model.data.DataType;
import ghidra.program.model.data.Undefined;
import ghidra.program.model.lang.PrototypeModel;
import ghidra.program.model.lang.Register;
import ghidra.program.model.listing.Program;
import ghidra.program.model.listing.VariableStorage;
import ghidra.program.model.pcode.Varnode;
import ghidraguard.read.Passing;
import java.util.List;
import java.util.Objects;

/**
 * The whole registers that a calling convention uses for integers and pointers. Any but the list
 * may be null.
 *
 * @param arguments by slot
 * @param upperResult has the rest of a result that is two registers wide
 * @param roomForResult points to where a larger result goes, if no argument does
 */
record Convention(
    Program program,
    List<Register> arguments,
    Register result,
    Register upperResult,
    Register roomForResult,
    Register stack) {
  /** The slot of {@link #roomForResult}, which is past those of any arguments. */
  static final int ROOM_SLOT = 127;

  private static final int MOST_ARGUMENTS = 8;

  /** A null model is the program's usual one. */
  static Convention of(Program program, PrototypeModel given) {
    PrototypeModel model =
        Objects.requireNonNullElse(given, program.getCompilerSpec().getDefaultCallingConvention());
    Passing passing = Passing.ofPointers(program, model, MOST_ARGUMENTS);
    List<Register> arguments =
        passing.arguments().stream()
            .takeWhile(VariableStorage::isRegisterStorage)
            .map(it -> whole(it.getRegister()))
            .toList();
    DataType wide = Undefined.getUndefinedDataType(2 * program.getDefaultPointerSize());
    List<Register> pair = Passing.of(program, model, wide, List.of()).result().getRegisters();
    Register result = whole(passing.result().getRegister());
    Register upper =
        pair == null || pair.size() != 2
            ? null
            : whole(pair.get(whole(pair.get(0)).equals(result) ? 1 : 0));
    Register room = Instructions.areAarch64(program) ? program.getRegister("x8") : null;
    Register stack = whole(program.getCompilerSpec().getStackPointer());
    return new Convention(program, arguments, result, upper, room, stack);
  }

  /** Returns the whole register that a value lies in, or null. */
  Register holding(Varnode value) {
    return value != null && value.isRegister()
        ? whole(program.getRegister(value.getAddress()))
        : null;
  }

  /** Returns what a register holds as the function starts. */
  Operand atEntry(Register register) {
    if (register.equals(stack)) {
      return Operand.NONE.pointingTo(List.of(Pointer.heldIn(Place.STACK)));
    }
    int slot = register.equals(roomForResult) ? ROOM_SLOT : arguments.indexOf(register);
    return slot < 0 ? Operand.NONE : Operand.heldIn(Place.of(Place.Kind.PARAMETER, slot));
  }

  static Register whole(Register register) {
    return register == null ? null : register.getBaseRegister();
  }
}
