package ghidraguard.emulate;

import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Program;
import ghidraguard.read.FunctionNames;
import ghidraguard.read.Thunks;
import ghidraguard.wire.Request;
import java.util.Objects;

/** What all walks through one program share. It serves one request, on one thread. */
public final class Machine {
  final Program program;
  final Request request;
  final Platform platform;
  final Image image;
  final Registers registers;
  final Decoder decoder;
  final Convention convention;
  final FunctionNames names;

  /** How many walks have started. */
  int walks;

  /** Fails for a processor that cannot be emulated. */
  public Machine(Program program, Request request) {
    this.program = program;
    this.request = request;
    platform = Platform.of(program);
    image = new Image(program);
    registers = new Registers(program);
    decoder = new Decoder(program, image, registers);
    convention = new Convention(program, registers);
    names = new FunctionNames(program);
  }

  Function functionAt(long address) {
    return program.getFunctionManager().getFunctionAt(image.address(address));
  }

  /** Returns where the program's own code for a call starts, or else the address as it is. */
  long pastThunks(long address) {
    Function called = functionAt(address);
    Function callee = called == null ? null : Thunks.past(called);
    return callee == null || callee.isExternal() ? address : callee.getEntryPoint().getOffset();
  }

  /** Returns the name of a function or an import, or else its address. */
  String nameOf(long address) {
    Function function = functionAt(address);
    return function != null
        ? names.label(function)
        : Objects.requireNonNullElse(image.importAt(address), image.address(address).toString());
  }
}
