package ghidraguard.project;

import ghidra.app.cmd.function.CreateFunctionCmd;
import ghidra.program.disassemble.Disassembler;
import ghidra.program.model.address.Address;
import ghidra.program.model.address.AddressSetView;
import ghidra.program.model.lang.Register;
import ghidra.program.model.lang.RegisterValue;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Instruction;
import ghidra.program.model.listing.Program;
import ghidra.program.model.listing.ProgramContext;
import ghidra.util.task.TaskMonitor;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/** Makes instructions and functions without waking Ghidra's analyzers. */
public final class Code {
  private Code() {}

  /**
   * Follows the flow from an address, and returns what became code. {@code mode} is the processor's
   * context there and {@code within} a bound; either may be null.
   */
  public static AddressSetView decode(
      Program program,
      Address start,
      RegisterValue mode,
      AddressSetView within,
      TaskMonitor monitor) {
    return Disassembler.getDisassembler(program, false, false, false, monitor, null)
        .disassemble(start, within, mode, true);
  }

  /** Returns the lasting context that an instruction was decoded in, such as Thumb, or null. */
  public static RegisterValue mode(Instruction instruction) {
    ProgramContext context = instruction.getProgram().getProgramContext();
    Register base = context.getBaseContextRegister();
    RegisterValue value = base == Register.NO_CONTEXT ? null : instruction.getRegisterValue(base);
    return value == null ? null : context.getFlowValue(value);
  }

  /** Returns the function at an instruction, made if need be, or null if none can be. */
  public static Function makeFunction(Program program, Address entry, TaskMonitor monitor) {
    if (program.getFunctionManager().getFunctionAt(entry) == null) {
      new CreateFunctionCmd(entry).applyTo(program, monitor);
    }
    return program.getFunctionManager().getFunctionAt(entry);
  }

  /** Makes a function of all that some code calls, but for {@code own}. Returns how many. */
  public static int makeCalledFunctions(
      Program program, AddressSetView code, Address own, TaskMonitor monitor) {
    Set<Address> called = new TreeSet<>();
    for (Instruction instruction : program.getListing().getInstructions(code, true)) {
      if (instruction.getFlowType().isCall()) {
        called.addAll(List.of(instruction.getFlows()));
      }
    }
    int made = 0;
    for (Address entry : called) {
      if (!entry.equals(own)
          && program.getListing().getInstructionAt(entry) != null
          && program.getFunctionManager().getFunctionAt(entry) == null
          && makeFunction(program, entry, monitor) != null) {
        made++;
      }
    }
    return made;
  }
}
