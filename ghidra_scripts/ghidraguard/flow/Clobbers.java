package ghidraguard.flow;

import ghidra.program.model.lang.Register;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Instruction;
import ghidra.program.model.symbol.FlowType;
import ghidra.util.task.TaskMonitor;
import ghidraguard.read.Thunks;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/** Which registers small functions write. The threads of one request share it. */
public final class Clobbers {
  /** A function that is larger, or calls deeper, is taken to write every register. */
  private static final int MOST_BYTES = 512;

  private static final int MOST_CALLS_DEEP = 2;

  private final Map<Question, Optional<Set<Register>>> known = new ConcurrentHashMap<>();

  private record Question(Function function, int depth) {}

  /** Tells whether there are callees, and none of them writes the register. */
  boolean isKeptByAll(List<Function> callees, Register register) {
    for (Function callee : callees) {
      if (written(callee).map(it -> it.contains(register)).orElse(true)) {
        return false;
      }
    }
    return !callees.isEmpty();
  }

  /** Returns whole registers, or nothing if it may be any. */
  public Optional<Set<Register>> written(Function function) {
    return written(function, MOST_CALLS_DEEP);
  }

  private Optional<Set<Register>> written(Function function, int depth) {
    Question question = new Question(function, depth);
    if (!known.containsKey(question)) {
      boolean isSmall =
          !function.isExternal() && function.getBody().getNumAddresses() <= MOST_BYTES;
      known.put(question, isSmall && depth > 0 ? scan(function, depth) : Optional.empty());
    }
    return known.get(question);
  }

  private Optional<Set<Register>> scan(Function function, int depth) {
    Set<Register> registers = new HashSet<>();
    for (Function callee : function.getCalledFunctions(TaskMonitor.DUMMY)) {
      Optional<Set<Register>> inner = written(Thunks.past(callee), depth - 1);
      if (inner.isEmpty()) {
        return inner;
      }
      registers.addAll(inner.get());
    }
    for (Instruction instruction :
        function.getProgram().getListing().getInstructions(function.getBody(), true)) {
      FlowType flow = instruction.getFlowType();
      if (flow.isComputed()
          || flow.isJump()
              && !Stream.of(instruction.getFlows()).allMatch(function.getBody()::contains)) {
        return Optional.empty();
      }
      registers.addAll(Instructions.writtenBy(instruction));
    }
    return Optional.of(registers).filter(it -> !it.isEmpty());
  }
}
