package ghidraguard.emulate;

import ghidra.program.model.address.Address;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Instruction;
import ghidra.program.model.pcode.PcodeOp;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Runs a function without arguments, along enough paths to reach all of its instructions. What it
 * cannot know stays unknown, so no string is made of guesses.
 */
final class Explorer extends Walk {
  static final int MOST_STEPS = 20_000_000;

  /** A path that reaches no new instruction for so long is taken to be in an endless loop. */
  private static final int PATIENCE = 500_000;

  /** How often one of the function's calls is tried though it does not end. */
  private static final int MOST_STALLS = 2;

  private static final int DEEPEST = 16;

  /** How often each way of an undecided branch is taken. */
  private static final int MOST_TRIES = 2;

  /** How many undecided branches are tried within one call that the function makes. */
  private static final int MOST_GUESSES = 4;

  /** A branch so soon after a call is taken to test its result. */
  private static final int STEPS_TO_TEST = 2;

  /** Whether a limit has ended the exploration. */
  private boolean isCutShort;

  /** The other ways of undecided branches come first, and last those that known values rule out. */
  private final Deque<Fork> forks = new ArrayDeque<>();

  private final Map<Branch, Integer> tried = new HashMap<>();
  private final Set<Long> forced = new HashSet<>();

  /** By the function's own instruction, how often a path was left there as endless. */
  private final Map<Long, Integer> stalls = new HashMap<>();

  private int guesses;

  /** Whether this path is only to see what a call makes, and ends when that returns. */
  private boolean isAside;

  /** The latest return to the function from a call whose result is unknown. */
  private Unfollowed unfollowed;

  private record Unfollowed(Cells registers, Step next, long steps) {}

  private record Branch(long address, int index) {}

  private record State(
      Cells registers,
      Memory.Saved memory,
      Step step,
      int next,
      Frame frame,
      Step site,
      int guesses) {}

  /** A path to come. A forced one has the {@code goal} that only it may reach. */
  private record Fork(State state, Runnable start, Long goal) {}

  Explorer(Machine machine, Function function) {
    super(machine, function, false, MOST_STEPS);
  }

  /** Tells whether a limit has kept it from some of the function. */
  boolean isIncomplete() {
    return isCutShort || !stalls.isEmpty();
  }

  void explore() {
    follow(this::start);
    while (!forks.isEmpty() && !isCutShort) {
      Fork fork = forks.removeFirst();
      restore(fork.state);
      follow(fork.goal == null ? fork.start : () -> force(fork.goal));
    }
  }

  private void force(long goal) {
    if (machine.decoder.at(goal).seenAtRootBy == number) {
      step = null;
    } else {
      jump(goal);
    }
  }

  private void follow(Runnable start) {
    lastNews = steps;
    for (Runnable action = start; action != null; ) {
      try {
        action.run();
        while (step != null && !(isAside && frame == null)) {
          advanceWithinLimits();
        }
        action = null;
      } catch (Stop stop) {
        isCutShort |= steps >= MOST_STEPS || stop.reason == Stop.Reason.MEMORY;
        action = frame == null || isCutShort ? null : this::abandonCall;
      }
    }
    harvest.atEnd();
  }

  private void advanceWithinLimits() {
    if (steps - lastNews > PATIENCE) {
      lastNews = steps;
      stalls.merge(site.address, 1, Integer::sum);
      while (frame != null && frame.outer() != null) {
        frame = frame.outer();
      }
      throw Stop.Reason.STEPS.because("it does not end");
    }
    advance();
  }

  private State save() {
    memory.spend(step.temporariesEnd);
    return new State(
        registers.cells.copy(step.temporariesEnd),
        memory.snapshot(),
        step,
        next,
        frame,
        site,
        guesses);
  }

  private void restore(State state) {
    registers.restore(state.registers);
    memory.restore(state.memory);
    step = state.step;
    next = state.next;
    frame = state.frame;
    site = state.site;
    isAside = frame != null && frame.saved() != null;
    guesses = state.guesses;
    unfollowed = null;
  }

  @Override
  boolean takes(Op branch) {
    Operand condition = branch.in()[0];
    if (condition.unknown() == 0) {
      boolean isTaken = condition.bits() != 0;
      if (frame == null && branch.code() == PcodeOp.CBRANCH && isAtNewSite()) {
        forceOtherWay(branch, isTaken);
      }
      return isTaken;
    }
    int times =
        frame == null ? tried.merge(new Branch(step.address, next), 1, Integer::sum) : ++guesses;
    if (times > (frame == null ? MOST_TRIES : MOST_GUESSES)) {
      throw Stop.Reason.UNDEFINED.because("enough ways have been tried");
    }
    State state = save();
    forks.addFirst(new Fork(state, () -> branch(branch), null));
    if (frame == null && unfollowed != null && steps - unfollowed.steps <= STEPS_TO_TEST) {
      Unfollowed call = unfollowed;
      forks.addFirst(new Fork(state, () -> returnZero(call), null));
    }
    unfollowed = null;
    return false;
  }

  /** A compiler that has found a result to be zero goes on to use it as the constant. */
  private void returnZero(Unfollowed call) {
    registers.restore(call.registers);
    machine.convention.result.set(0);
    enter(call.next);
  }

  /** In ARM, a conditional jump may be one that is skipped unless its condition holds. */
  private void forceOtherWay(Op branch, boolean isTaken) {
    boolean staysHere = isTaken == (branch.target() == step.end());
    Stream.of(step.ops)
        .filter(op -> op.code() == PcodeOp.BRANCH || op.code() == PcodeOp.CBRANCH)
        .filter(op -> op.target() != step.end())
        .forEach(op -> forceLater(staysHere ? op.target() : step.end()));
  }

  private void forceLater(long goal) {
    if (forced.add(goal)) {
      forks.addLast(new Fork(save(), null, goal));
    }
  }

  @Override
  void needs(Operand unknown, String use) {}

  @Override
  void lacksMeaning() {}

  @Override
  void onCall(Operand target) {
    guesses = frame == null ? 0 : guesses;
    Cells saved = registers.cells.copy(registers.end);
    boolean isTooDeep = frame != null && frame.depth() >= DEEPEST;
    if (target.unknown() == 0 && !isTooDeep && stalls.getOrDefault(site.address, 0) < MOST_STALLS) {
      call(target.bits(), saved);
    } else {
      harvest.beforeCall(null);
      push(target.bits(), step.end(), saved);
      abandonCall();
    }
  }

  /** Goes on after the innermost call, as if that had returned something unknown. */
  private void abandonCall() {
    Frame call = frame;
    if (call.saved() == null) {
      step = null;
      return;
    }
    harvest.beforeReturn();
    frame = call.outer();
    registers.restore(call.saved());
    registers.thumb.set(call.site().isThumb ? 1 : 0);
    machine.convention.result.forget(0);
    Operand pointer = registers.stackPointer;
    pointer.set(pointer.bits() + Purge.after(machine, call.site()), pointer.unknown(), 0);
    memory.dropStackBelow(pointer.bits());
    Instruction listed =
        machine.program.getListing().getInstructionAt(call.site().instruction.getAddress());
    if (listed != null && !listed.hasFallthrough()) {
      throw Stop.Reason.IMPORT.because("the call does not return");
    }
    enter(machine.decoder.after(call.site()));
    unfollowed =
        frame == null ? new Unfollowed(registers.cells.copy(registers.end), step, steps) : null;
  }

  @Override
  void onComputedJump(Operand target) {
    if (frame == null && step.importName == null) {
      Instruction listed =
          machine.program.getListing().getInstructionAt(step.instruction.getAddress());
      for (Address goal : listed == null ? new Address[0] : listed.getFlows()) {
        if (goal.isMemoryAddress()) {
          forceLater(goal.getOffset());
        }
      }
    }
    if (target.unknown() != 0) {
      throw Stop.Reason.UNDEFINED.because("the target is unknown");
    }
    jump(target.bits());
  }

  /** A jump to the start of another function is a call. */
  @Override
  void jump(long target) {
    if (frame == null && target != root.getEntryPoint().getOffset() && isEntry(target)) {
      guesses = 0;
      harvest.beforeCall(target);
      push(target, machine.image.exit, null);
    }
    super.jump(target);
  }

  private boolean isEntry(long target) {
    if (target == machine.image.exit) {
      return false;
    }
    Step entered = machine.decoder.at(target);
    return entered.importName != null
        || entered.seenAtRootBy != number && machine.functionAt(target) != null;
  }

  @Override
  void onImport(String name) {
    if (!Library.has(name)) {
      throw Stop.Reason.IMPORT.because("it is not modelled");
    }
    try {
      Library.run(name, this);
    } catch (Stop stop) {
      // A buffer that is too large to allocate need not end the exploration.
      throw Stop.Reason.IMPORT.because("%s", stop.getMessage());
    }
  }
}
