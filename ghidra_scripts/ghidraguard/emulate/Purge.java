package ghidraguard.emulate;

import ghidra.program.model.address.Address;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Instruction;
import ghidra.program.model.symbol.Reference;

/** What a call that is not followed would have taken off the stack. */
final class Purge {
  private Purge() {}

  /** Returns the bytes of its return address and, on 32-bit x86, of arguments that it pops. */
  static int after(Machine machine, Step call) {
    if (machine.platform != Platform.X86) {
      return machine.platform.link == null ? machine.image.wordSize : 0;
    }
    return machine.image.wordSize + arguments(machine, call);
  }

  private static int arguments(Machine machine, Step call) {
    Address site = call.instruction.getAddress();
    for (Reference reference : machine.program.getReferenceManager().getReferencesFrom(site)) {
      Function callee =
          machine.program.getFunctionManager().getFunctionAt(reference.getToAddress());
      if (callee != null && callee.isStackPurgeSizeValid()) {
        return callee.getStackPurgeSize();
      }
    }
    // GCC for Windows takes back at once what the callee has popped.
    Instruction next = machine.decoder.after(call).instruction;
    return Platform.isWindows(machine.program) && next.toString().startsWith("SUB ESP,0x")
        ? (int) next.getScalar(1).getValue()
        : 0;
  }
}
