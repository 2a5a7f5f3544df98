package ghidraguard.structs;

import ghidra.program.model.address.Address;
import ghidra.program.model.lang.PrototypeModel;
import ghidra.program.model.lang.Register;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Instruction;
import ghidra.program.model.listing.Program;
import ghidra.program.model.pcode.HighFunction;
import ghidra.program.model.pcode.PcodeOp;
import ghidra.program.model.pcode.PcodeOpAST;
import ghidra.program.model.pcode.Varnode;
import ghidraguard.flow.Clobbers;
import ghidraguard.flow.Instructions;
import ghidraguard.flow.Numbers;
import ghidraguard.read.Thunks;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;

/**
 * What registers hold around calls, by the instructions. The decompiler leaves out an argument that
 * is passed on untouched. And a compiler that knows the callee keeps values in registers that the
 * convention gives up, which the decompiler takes for results.
 */
final class Registers {
  private static final int MOST_STEPS = 400;

  private final HighFunction function;
  private final Program program;
  private final Clobbers clobbers;
  private final Instructions instructions;
  private final PrototypeModel convention;
  private final List<Register> forArguments;
  private int steps;

  Registers(HighFunction function, Clobbers clobbers) {
    this.function = function;
    this.clobbers = clobbers;
    program = function.getFunction().getProgram();
    instructions = new Instructions(program);
    convention = program.getCompilerSpec().getDefaultCallingConvention();
    forArguments =
        Stream.of(convention.getPotentialInputRegisterStorage(program))
            .map(storage -> holding(storage.getFirstVarnode()))
            .filter(Objects::nonNull)
            .toList();
  }

  /** Returns what a supposed result of a call was before it, or null if that is not known. */
  Sum outlasting(PcodeOp op) {
    Address call = op.getSeqnum().getTarget();
    PcodeOp use = op.getOutput().getLoneDescend();
    boolean isCast = op.getOutput().isUnique() && use != null && use.getOpcode() == PcodeOp.CAST;
    Register register = holding(isCast ? use.getOutput() : op.getOutput());
    return register != null && isKeptByCallee(call, register) ? atCall(call, register) : null;
  }

  /** Returns what is known of the registers for arguments after those that a call shows. */
  Map<Register, Sum> unshown(PcodeOp call) {
    Map<Register, Sum> held = new LinkedHashMap<>();
    for (int nth = call.getNumInputs() - 1; nth < forArguments.size(); nth++) {
      Register register = forArguments.get(nth);
      held.put(register, atCall(call.getSeqnum().getTarget(), register));
    }
    held.values().removeIf(Objects::isNull);
    return held;
  }

  /** A call's own code includes its delay slot. */
  private Sum atCall(Address call, Register register) {
    steps = 0;
    return instructions.written(call).contains(register) ? null : before(call, register);
  }

  /** Returns null unless all paths lead back to one instruction, or all to the entry. */
  private Sum before(Address address, Register register) {
    Set<Address> writers = new HashSet<>();
    Set<Address> seen = new HashSet<>();
    Deque<Address> pending = new ArrayDeque<>(List.of(address));
    boolean isFromEntry = false;
    while (!pending.isEmpty()) {
      Address next = pending.removeFirst();
      if (++steps > MOST_STEPS) {
        return null;
      }
      isFromEntry |= next.equals(function.getFunction().getEntryPoint());
      for (Address earlier : instructions.predecessors(next)) {
        if (function.getFunction().getBody().contains(earlier) && seen.add(earlier)) {
          (writes(earlier, register) ? writers : pending).add(earlier);
        }
      }
    }
    if (isFromEntry) {
      return writers.isEmpty() ? Sum.of(new Slot.InRegister(register).in(function)) : null;
    }
    return writers.size() == 1 ? after(writers.iterator().next(), register) : null;
  }

  private Sum after(Address address, Register register) {
    Varnode shown = null;
    for (Iterator<PcodeOpAST> ops = function.getPcodeOps(address); ops.hasNext(); ) {
      PcodeOp op = ops.next();
      if (op.getOpcode() != PcodeOp.MULTIEQUAL && register.equals(holding(op.getOutput()))) {
        shown = op.getOutput();
      }
    }
    if (shown != null) {
      return Sum.of(shown);
    }
    Varnode whole = new Varnode(register.getAddress(), register.getNumBytes());
    return isCall(address) ? null : computed(whole, instructions.code(address), address);
  }

  /** Returns what a value is after {@code code}, the first operations of an instruction. */
  private Sum computed(Varnode value, List<PcodeOp> code, Address address) {
    if (value.isConstant()) {
      return Sum.of(Numbers.signed(value));
    }
    for (int nth = code.size() - 1; nth >= 0; nth--) {
      PcodeOp op = code.get(nth);
      if (op.getOpcode() == PcodeOp.CBRANCH) {
        return null;
      }
      if (op.getOutput() != null && op.getOutput().intersects(value)) {
        return op.getOutput().equals(value) ? result(op, code.subList(0, nth), address) : null;
      }
    }
    return holding(value) == null ? null : before(address, holding(value));
  }

  private Sum result(PcodeOp op, List<PcodeOp> earlier, Address address) {
    List<Sum> inputs = Stream.of(op.getInputs()).map(it -> computed(it, earlier, address)).toList();
    if (inputs.isEmpty() || inputs.contains(null)) {
      return null;
    }
    Sum last = inputs.get(inputs.size() - 1);
    boolean isByConstant = last.factors().isEmpty();
    return switch (op.getOpcode()) {
      case PcodeOp.COPY, PcodeOp.INT_ZEXT, PcodeOp.INT_SEXT -> last;
      case PcodeOp.INT_ADD -> inputs.get(0).plus(last);
      case PcodeOp.INT_SUB -> inputs.get(0).plus(last.times(-1));
      case PcodeOp.INT_MULT -> isByConstant ? inputs.get(0).times(last.constant()) : null;
      case PcodeOp.INT_LEFT -> isByConstant ? inputs.get(0).times(1L << last.constant()) : null;
      default -> null;
    };
  }

  private boolean writes(Address address, Register register) {
    return instructions.written(address).contains(register)
        || isCall(address) && !isKeptByCallee(address, register) && !isSaved(register);
  }

  private boolean isCall(Address address) {
    Instruction instruction = program.getListing().getInstructionAt(address);
    return instruction != null && instruction.getFlowType().isCall();
  }

  private boolean isKeptByCallee(Address call, Register register) {
    if (!isCall(call)) {
      return false;
    }
    Instruction instruction = program.getListing().getInstructionAt(call);
    Address[] targets = instruction.getFlows();
    Function callee =
        targets.length == 1 && !instruction.getFlowType().isComputed()
            ? program.getFunctionManager().getFunctionAt(targets[0])
            : null;
    return callee != null
        && clobbers.written(Thunks.past(callee)).map(it -> !it.contains(register)).orElse(false);
  }

  private boolean isSaved(Register register) {
    return Stream.of(convention.getUnaffectedList()).anyMatch(it -> register.equals(holding(it)));
  }

  /** Returns the register, as wide as a pointer, of which a value is at least a word. */
  private Register holding(Varnode value) {
    Register part = value == null || !value.isRegister() ? null : program.getRegister(value);
    Register whole = part == null ? null : part.getBaseRegister();
    return whole != null
            && value.getSize() >= Integer.BYTES
            && whole.getNumBytes() == program.getDefaultPointerSize()
        ? whole
        : null;
  }
}
