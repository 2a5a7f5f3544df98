package ghidraguard.flow;

import ghidra.program.model.lang.Register;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Instruction;
import ghidra.util.task.TaskMonitor;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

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
      if (written(callee, MOST_CALLS_DEEP).map(it -> it.contains(register)).orElse(true)) {
        return false;
      }
    }
    return !callees.isEmpty();
  }

  /** Returns nothing if it may be any. */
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
      Optional<Set<Register>> inner = written(Callees.pastThunks(callee), depth - 1);
      if (inner.isEmpty()) {
        return inner;
      }
      registers.addAll(inner.get());
    }
    for (Instruction instruction :
        function.getProgram().getListing().getInstructions(function.getBody(), true)) {
      if (instruction.getFlowType().isComputed()) {
        return Optional.empty();
      }
      registers.addAll(Instructions.writtenBy(instruction));
    }
    return Optional.of(registers).filter(it -> !it.isEmpty());
  }
}
