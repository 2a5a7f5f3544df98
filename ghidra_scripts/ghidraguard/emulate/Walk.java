package ghidraguard.emulate;

import ghidra.program.model.address.Address;
import ghidra.program.model.listing.Function;
import ghidra.program.model.pcode.PcodeOp;

/** Runs a function's instructions. A subclass says what happens where something is not known. */
abstract class Walk {
  private static final int STEPS_PER_CHECK = 1 << 12;
  private static final int DEEPEST = 100_000;
  private static final int X87_AT_START = 0x37f;

  final Machine machine;
  final Registers registers;
  final Memory memory;
  final Function root;
  final Harvest harvest;
  final int number;
  final long mostSteps;

  /** The instruction at hand, which is null once the function has returned. */
  Step step;

  /** The index of its next operation. */
  int next;

  /** The calls in progress, or null in the function itself. */
  Frame frame;

  /** The last instruction of the function itself. */
  Step site;

  long steps;

  /** The value of {@link #steps} when an instruction last ran for the first time. */
  long lastNews;

  private boolean isRepeating;
  private long nextCheck;

  /** A call. One that a jump made has no {@code saved} registers, and returns to the exit. */
  record Frame(Frame outer, Step site, long returnsTo, long firstCallee, int depth, Cells saved) {}

  Walk(Machine machine, Function root, boolean isStrict, long mostSteps) {
    this.mostSteps = mostSteps;
    this.machine = machine;
    this.root = root;
    registers = machine.registers;
    memory = new Memory(machine.image, isStrict);
    harvest = new Harvest(this);
    number = ++machine.walks;
    machine.decoder.trim();
    setUpRegisters();
  }

  /** Decides a conditional branch. */
  abstract boolean takes(Op branch);

  /** Is told of a value that had to be known. If it returns, the operation is left out. */
  abstract void needs(Operand unknown, String use);

  /** Is told of an operation that has no meaning here. If it returns, the result is unknown. */
  abstract void lacksMeaning();

  /** Makes a call, whose target may be unknown, by means of {@link #call}. */
  abstract void onCall(Operand target);

  /** Makes a jump, whose target may be unknown, by means of {@link #jump}. */
  abstract void onComputedJump(Operand target);

  /** Runs the import at hand, and returns from it. */
  abstract void onImport(String name);

  private void setUpRegisters() {
    Image image = machine.image;
    registers.cells.forget(0, registers.end, Notes.UNSET_REGISTER);
    machine.convention.markArgumentsMissing();
    registers.setIfPresent("DF", 0);
    registers.setIfPresent("FPUControlWord", X87_AT_START);
    registers.setIfPresent("FS_OFFSET", image.threadBlock);
    registers.setIfPresent("GS_OFFSET", image.threadBlock);
    registers.thumb.set(machine.decoder.startsInThumb(root.getEntryPoint()) ? 1 : 0);
    if (machine.platform.link == null) {
      registers.stackPointer.set(image.stackTop - image.wordSize);
      memory.write(registers.stackPointer.bits(), Operand.constant(image.exit, image.wordSize), 0);
    } else {
      registers.stackPointer.set(image.stackTop);
      registers.setIfPresent(machine.platform.link, image.exit);
    }
  }

  final void start() {
    enter(machine.decoder.at(root.getEntryPoint().getOffset()));
  }

  /** Counts work that is about to be done, and stops at the limit or for a cancel. */
  final void spend(long work) {
    if (work > mostSteps - steps) {
      steps = mostSteps;
      throw Stop.Reason.STEPS.because("it had not returned after %d steps", mostSteps);
    }
    steps += work;
    if (steps >= nextCheck) {
      nextCheck = steps + STEPS_PER_CHECK;
      machine.request.checkRunning();
      onProgress();
    }
  }

  /** Is told now and then that {@link #steps} has grown. */
  void onProgress() {}

  /** Runs the rest of the instruction at hand. */
  final void advance() {
    spend(1);
    if (step.importName != null) {
      onImport(step.importName);
      return;
    }
    Op[] ops = step.ops;
    while (next < ops.length) {
      Op op = ops[next++];
      if (op.code() == Op.ACT) {
        act(op);
      } else if (leaves(op)) {
        return;
      }
    }
    enter(machine.decoder.after(step));
  }

  private static void act(Op op) {
    try {
      op.action().run();
    } catch (RuntimeException e) {
      throw Stop.from(e, "its p-code");
    }
  }

  private boolean leaves(Op op) {
    switch (op.code()) {
      case PcodeOp.LOAD -> load(op.in()[0], op.out());
      case PcodeOp.STORE -> store(op.in()[0], op.in()[1]);
      case Op.SKIP, PcodeOp.CBRANCH, PcodeOp.BRANCH -> {
        return takes(op) && branch(op);
      }
      case PcodeOp.CALL, PcodeOp.CALLIND -> {
        onCall(op.code() == PcodeOp.CALL ? Operand.constant(op.target(), Long.BYTES) : op.in()[0]);
        return true;
      }
      case PcodeOp.BRANCHIND, PcodeOp.RETURN -> {
        onComputedJump(op.in()[0]);
        return true;
      }
      default -> {
        lacksMeaning();
        if (op.out() != null) {
          op.out().forget(0);
        }
      }
    }
    return false;
  }

  /** Takes a branch, and tells whether that ends this step. */
  final boolean branch(Op op) {
    if (op.code() != Op.SKIP) {
      // An instruction whose condition fails still hands its context on.
      if (op.target() == step.end()) {
        enter(machine.decoder.after(step));
      } else {
        jump(op.target());
      }
      return true;
    }
    // Each turn of a loop within an instruction counts as a step.
    boolean isBackward = op.target() < next;
    next = (int) op.target();
    return isBackward;
  }

  private void load(Operand address, Operand into) {
    if (address.unknown() == 0) {
      memory.read(address.bits(), into);
    } else {
      needs(address, "the address that it reads");
      into.forget(0);
    }
  }

  private void store(Operand address, Operand value) {
    if (address.unknown() == 0) {
      memory.write(address.bits(), value, 0);
    } else {
      needs(address, "the address that it writes");
    }
  }

  final void call(long target, Cells saved) {
    harvest.beforeCall(target);
    push(target, step.end(), saved);
    enter(machine.decoder.at(target));
  }

  final void push(long target, long returnsTo, Cells saved) {
    int depth = frame == null ? 1 : frame.depth + 1;
    if (depth > DEEPEST) {
      throw Stop.Reason.MEMORY.because("its calls are more than %d deep", DEEPEST);
    }
    frame =
        new Frame(frame, step, returnsTo, frame == null ? target : frame.firstCallee, depth, saved);
  }

  void jump(long target) {
    if (target == machine.image.exit) {
      harvest.atEnd();
      step = null;
      return;
    }
    if (frame != null && target == frame.returnsTo) {
      harvest.beforeReturn();
      memory.dropStackBelow(registers.stackPointer.bits());
      frame = frame.outer;
    }
    enter(machine.decoder.at(target));
  }

  /** Returns from an import that takes so many bytes of arguments off the stack. */
  final void returnFromImport(int popped) {
    Operand address = new Cells(machine.image.wordSize).all();
    if (machine.platform.link == null) {
      load(registers.stackPointer, address);
      registers.stackPointer.set(registers.stackPointer.bits() + address.size + popped);
    } else {
      address.set(registers.named(machine.platform.link));
    }
    if (machine.platform == Platform.ARM) {
      registers.thumb.set(address.bits() & 1);
      address.set(address.bits() & ~1, address.unknown(), address.notes());
    }
    onComputedJump(address);
  }

  final void enter(Step entered) {
    step = entered;
    next = 0;
    if (entered.seenBy != number) {
      entered.seenBy = number;
      lastNews = steps;
    }
    if (frame == null && entered.importName == null) {
      site = entered;
      boolean isNew = entered.seenAtRootBy != number;
      if (isNew && isRepeating) {
        harvest.afterLoop();
      }
      isRepeating = !isNew;
      entered.seenAtRootBy = number;
    }
    if (entered.isWritable) {
      checkUnchanged(entered);
    }
  }

  /** Tells whether the function itself is at an instruction for the first time. */
  final boolean isAtNewSite() {
    return !isRepeating;
  }

  private void checkUnchanged(Step entered) {
    for (long at = entered.address; at < entered.end(); at++) {
      if ((memory.notes(at) & Notes.WRITTEN) != 0) {
        throw Stop.Reason.INSTRUCTION.because("the program has overwritten this instruction");
      }
    }
  }

  /** Says that a use depends on an unknown value, and where that came from. */
  final Stop undefined(int notes, String use) {
    String cause = "a register that nothing has set";
    if ((notes & Notes.NO_ARGUMENT) != 0) {
      cause = "an argument that was not given";
    } else if ((notes & Notes.UNSET_MEMORY) != 0) {
      Address read = machine.image.address(memory.lastUnsetRead);
      String name = machine.image.importAt(read.getOffset());
      cause =
          "memory that nothing has set, last read at " + (name == null ? read : "`" + name + "`");
    }
    return Stop.Reason.UNDEFINED.because("%s depends on %s", use, cause);
  }
}
