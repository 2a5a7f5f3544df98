package ghidraguard.flow;

import ghidra.program.model.address.Address;
import ghidra.program.model.lang.Register;
import ghidra.program.model.pcode.PcodeOp;
import ghidra.program.model.pcode.Varnode;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * What registers hold, by the instructions. Where a function has no prototype, the decompiler
 * leaves out the arguments and results that are passed on untouched, or that have another use too.
 */
final class Registers {
  private static final int MOST_INSTRUCTIONS = 400;
  private static final int MOST_NESTED = 12;

  private final Tree tree;
  private final Values values;
  private final Convention convention;
  private final Instructions instructions;
  private final Clobbers clobbers;
  private final Map<Question, Operand> answers = new HashMap<>();
  private int nested;

  private record Question(Address address, Register register) {}

  Registers(Tree tree, Values values, Clobbers clobbers) {
    this.tree = tree;
    this.values = values;
    this.convention = values.convention;
    this.instructions = new Instructions(convention.program());
    this.clobbers = clobbers;
  }

  /** For when more is known of the values that the answers rest on. */
  void forget() {
    answers.clear();
  }

  /** Returns what a register holds just before an instruction. */
  Operand before(Address address, Register register) {
    Question question = new Question(address, register);
    if (nested < MOST_NESTED && answers.putIfAbsent(question, Operand.NONE) == null) {
      nested++;
      answers.put(question, search(address, register));
      nested--;
    }
    return answers.getOrDefault(question, Operand.NONE);
  }

  Operand after(Address address, Register register) {
    Operand written = writtenBy(address, register);
    return written == null ? before(address, register) : written;
  }

  /** A compiler that knows the callee keeps values in registers that the convention gives up. */
  boolean outlasts(Register register, PcodeOp call) {
    return clobbers.isKeptByAll(tree.callees(call), register);
  }

  private Operand search(Address address, Register register) {
    Operand found = Operand.NONE;
    Set<Address> seen = new HashSet<>();
    Deque<Address> pending = new ArrayDeque<>(List.of(address));
    while (!pending.isEmpty() && seen.size() < MOST_INSTRUCTIONS) {
      Address next = pending.removeFirst();
      if (next.equals(tree.high.getFunction().getEntryPoint())) {
        found = found.or(values.own.atEntry(register));
        continue;
      }
      for (Address earlier : instructions.predecessors(next)) {
        Operand written = seen.add(earlier) ? writtenBy(earlier, register) : Operand.NONE;
        if (written == null) {
          pending.add(earlier);
        } else {
          found = found.or(written);
        }
      }
    }
    return found.bounded();
  }

  /** Returns null if the instruction leaves the register alone. */
  private Operand writtenBy(Address address, Register register) {
    PcodeOp call = tree.callAt(address);
    if (call != null) {
      boolean isResult = register.equals(convention.result());
      boolean isPassed =
          convention.arguments().contains(register) || register.equals(convention.roomForResult());
      if (!isResult && !isPassed || outlasts(register, call)) {
        return null;
      }
      return isResult ? values.result(call) : Operand.NONE;
    }
    if (!instructions.written(address).contains(register)) {
      return null;
    }
    return tree.at(address).stream()
        .map(PcodeOp::getOutput)
        .filter(output -> register.equals(convention.holding(output)))
        .map(values::of)
        .reduce(Operand::or)
        .orElseGet(() -> inRegister(instructions.code(address), register, address));
  }

  /** Returns what a register holds after {@code code}, the first operations of an instruction. */
  private Operand inRegister(List<PcodeOp> code, Register register, Address address) {
    for (int i = code.size() - 1; i >= 0; i--) {
      if (register.equals(convention.holding(code.get(i).getOutput()))) {
        return computed(code.get(i), code.subList(0, i), address);
      }
    }
    return before(address, register);
  }

  private Operand computed(PcodeOp op, List<PcodeOp> earlier, Address address) {
    List<Varnode> inputs = Stream.of(op.getInputs()).map(it -> pastCopies(it, earlier)).toList();
    if (op.getOpcode() == PcodeOp.INT_ADD && inputs.get(0).isConstant()) {
      inputs = List.of(inputs.get(1), inputs.get(0));
    }
    Varnode last = inputs.get(inputs.size() - 1);
    Operand first = valueOf(inputs.get(op.getOpcode() == PcodeOp.LOAD ? 1 : 0), earlier, address);
    return switch (op.getOpcode()) {
      case PcodeOp.COPY, PcodeOp.INT_ZEXT, PcodeOp.INT_SEXT -> first;
      case PcodeOp.LOAD -> values.load(first, 0, op.getOutput().getSize());
      default -> {
        if (!last.isConstant()) {
          yield first.or(valueOf(last, earlier, address)).pointingTo(List.of());
        }
        int sign =
            op.getOpcode() == PcodeOp.INT_ADD ? 1 : op.getOpcode() == PcodeOp.INT_SUB ? -1 : 0;
        Stream<Pointer> moved = first.pointers().stream().filter(unused -> sign != 0);
        yield first.pointingTo(moved.map(it -> it.plus(sign * Numbers.signed(last))).toList());
      }
    };
  }

  private Operand valueOf(Varnode value, List<PcodeOp> earlier, Address address) {
    if (value.isConstant()) {
      return values.of(value);
    }
    if (convention.holding(value) != null) {
      return inRegister(earlier, convention.holding(value), address);
    }
    if (Tree.isInMemory(value)) {
      return values.read(value);
    }
    int defined = definition(value, earlier);
    return defined < 0
        ? Operand.NONE
        : computed(earlier.get(defined), earlier.subList(0, defined), address);
  }

  /** Processors' descriptions copy a constant into a temporary before they use it. */
  private static Varnode pastCopies(Varnode value, List<PcodeOp> earlier) {
    int defined = value.isUnique() ? definition(value, earlier) : -1;
    if (defined < 0 || earlier.get(defined).getOpcode() != PcodeOp.COPY) {
      return value;
    }
    Varnode copied = pastCopies(earlier.get(defined).getInput(0), earlier.subList(0, defined));
    return copied.isConstant() ? copied : value;
  }

  private static int definition(Varnode value, List<PcodeOp> code) {
    return code.stream().map(PcodeOp::getOutput).map(value::equals).toList().lastIndexOf(true);
  }
}
