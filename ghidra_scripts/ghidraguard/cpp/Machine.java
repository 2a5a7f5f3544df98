package ghidraguard.cpp;

import ghidra.program.model.address.Address;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Instruction;
import ghidra.program.model.mem.MemoryBlock;
import ghidra.program.model.pcode.PcodeOp;
import ghidra.program.model.pcode.Varnode;
import ghidraguard.cpp.Trace.Choice;
import ghidraguard.cpp.Value.Computed;
import ghidraguard.cpp.Value.Load;
import ghidraguard.cpp.Value.Merge;
import ghidraguard.cpp.Value.Term;
import ghidraguard.read.Thunks;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Runs a function's blocks on {@link Value}s, and notes their events. */
final class Machine {
  private static final int HEAVIEST_VALUE = 48;

  private final Function function;
  private final Image image;
  private final Convention convention;
  private final Hierarchy hierarchy;
  private final Map<Merge, List<Choice>> merges;
  private final Frame frame;
  private final Map<Instruction, PcodeOp[]> pcode = new HashMap<>();

  /** What one instruction has written, apart from whole registers. */
  private final Map<Address, Value> scratch = new HashMap<>();

  private Block block;
  private Map<Term, Value> state;
  private Address here;

  /** Whether the instruction may have skipped this part of itself, as a conditional move does. */
  private boolean isConditional;

  Machine(
      Function function,
      Image image,
      Convention convention,
      Hierarchy hierarchy,
      Map<Merge, List<Choice>> merges) {
    this.function = function;
    this.image = image;
    this.convention = convention;
    this.hierarchy = hierarchy;
    this.merges = merges;
    frame = new Frame(convention, image.word);
  }

  /** Changes {@code start} into what holds at the block's end, and returns it. */
  Map<Term, Value> run(Block next, Map<Term, Value> start) {
    block = next;
    state = start;
    block.events.clear();
    for (Instruction instruction : block.instructions) {
      here = instruction.getAddress();
      scratch.clear();
      frame.moveTo(held(convention.stack));
      PcodeOp[] ops = pcode.computeIfAbsent(instruction, Instruction::getPcode);
      int skippedTo = 0;
      for (int index = 0; index < ops.length; index++) {
        isConditional = index < skippedTo;
        step(instruction, ops[index]);
        if (ops[index].getOpcode() == PcodeOp.CBRANCH || ops[index].getOpcode() == PcodeOp.BRANCH) {
          Varnode to = ops[index].getInput(0);
          skippedTo =
              Math.max(skippedTo, to.isConstant() ? index + (int) to.getOffset() : ops.length);
        }
      }
    }
    return state;
  }

  private void step(Instruction instruction, PcodeOp op) {
    switch (op.getOpcode()) {
      case PcodeOp.STORE ->
          store(read(op.getInput(1)), op.getInput(2).getSize(), read(op.getInput(2)));
      case PcodeOp.CALL, PcodeOp.CALLIND -> call(op);
      case PcodeOp.RETURN -> block.events.add(new Block.Return(held(convention.result)));
      case PcodeOp.BRANCH, PcodeOp.CBRANCH, PcodeOp.BRANCHIND -> {
        if (leaves(instruction, op)) {
          note(op);
          block.events.add(new Block.Return(Value.of(new Value.Result(here))));
        }
      }
      default -> {
        // Flags are most of what instructions compute, and hold no pointer.
        if (op.getOutput() != null && op.getOutput().getSize() > 1) {
          Value value = evaluate(op);
          write(op.getOutput(), value.weight() > HEAVIEST_VALUE ? opaque(op.getOutput()) : value);
        }
      }
    }
  }

  private boolean leaves(Instruction instruction, PcodeOp jump) {
    if (jump.getOpcode() == PcodeOp.BRANCHIND) {
      return Stream.of(instruction.getFlows()).noneMatch(function.getBody()::contains);
    }
    return jump.getInput(0).isAddress()
        && !function.getBody().contains(jump.getInput(0).getAddress());
  }

  private Value evaluate(PcodeOp op) {
    List<Value> inputs = Stream.of(op.getInputs()).map(this::read).toList();
    Value first = inputs.get(0);
    Value last = inputs.get(inputs.size() - 1);
    Value simple =
        switch (op.getOpcode()) {
          case PcodeOp.COPY -> first;
          case PcodeOp.LOAD -> load(last, op.getOutput().getSize());
          case PcodeOp.INT_ADD -> sum(first, last);
          case PcodeOp.INT_SUB -> last.isConstant() ? first.plus(-last.offset()) : null;
          case PcodeOp.INT_LEFT -> last.equals(new Value(null, 0)) ? first : null;
          case PcodeOp.INT_MULT -> last.equals(new Value(null, 1)) ? first : null;
          case PcodeOp.INT_ZEXT -> first.isConstant() ? first : null;
          // ARM clears the Thumb bit of where it goes.
          case PcodeOp.INT_AND -> last.equals(new Value(null, -2)) ? first : null;
          default -> null;
        };
    return simple == null
        ? Value.of(new Computed(op.getOpcode(), inputs))
        : new Value(simple.term(), image.signed(simple.offset()));
  }

  private static Value sum(Value a, Value b) {
    if (a.isConstant() || b.isConstant()) {
      return a.isConstant() ? b.plus(a.offset()) : a.plus(b.offset());
    }
    // In a fixed order, since code may work the same sum out twice, either way round.
    List<Value> terms =
        Stream.of(a.term(), b.term())
            .map(Value::of)
            .sorted(Comparator.comparing(Value::hashCode))
            .toList();
    return new Value(new Computed(PcodeOp.INT_ADD, terms), a.offset() + b.offset());
  }

  private Value read(Varnode input) {
    if (input.isConstant() || input.isAddress()) {
      Value number = new Value(null, image.signed(input.getOffset()));
      return input.isConstant() ? number : load(number, input.getSize());
    }
    if (isWhole(input)) {
      return held(new Value.Register(input.getOffset()));
    }
    Value written = scratch.get(input.getAddress());
    if (written != null || !input.isRegister()) {
      return written == null ? opaque(input) : written;
    }
    long within = input.getOffset() % image.word;
    Value whole = held(new Value.Register(input.getOffset() - within));
    return Value.of(new Computed(PcodeOp.SUBPIECE, List.of(whole, new Value(null, within))));
  }

  private void write(Varnode output, Value value) {
    if (output.isAddress()) {
      store(new Value(null, image.signed(output.getOffset())), output.getSize(), value);
    } else if (isWhole(output)) {
      Term register = new Value.Register(output.getOffset());
      state.put(register, either(register, held(register), value));
    } else {
      Value old = scratch.get(output.getAddress());
      scratch.put(
          output.getAddress(), old == null ? value : either(opaque(output).term(), old, value));
      clobber(output);
    }
  }

  private Value either(Term place, Value old, Value value) {
    if (!isConditional) {
      return value;
    }
    Merge merge = new Merge(here, new Computed(PcodeOp.CBRANCH, List.of(Value.of(place), old)));
    merges.put(merge, List.of(new Choice(old, block.end()), new Choice(value, block.end())));
    return Value.of(merge);
  }

  private void clobber(Varnode register) {
    long start = register.getOffset() - register.getOffset() % image.word;
    long end = register.isRegister() ? register.getOffset() + register.getSize() : start;
    for (long at = start; at < end; at += image.word) {
      state.put(new Value.Register(at), Value.of(new Value.Opaque(here, at)));
    }
  }

  private Value load(Value address, int size) {
    if (address.isConstant() && size == image.word) {
      long at = image.unsigned(address.offset());
      MemoryBlock memory = image.block(at);
      // Code finds the address of a vtable in a pool of its own, or in the linker's table.
      if (memory != null && (memory.isExecute() && !memory.isWrite() || image.isInGot(at))) {
        return new Value(null, image.signed(image.pointer(at)));
      }
    }
    return held(new Load(address, size));
  }

  private void store(Value address, int size, Value value) {
    Vtable table =
        value.isConstant() ? hierarchy.vtables.get(image.unsigned(value.offset())) : null;
    if (table != null && !isConditional) {
      block.events.add(new Block.Install(address, table));
    }
    frame.escape(value);
    // Were a vtable followed through the stack, a call on that object would not look virtual.
    frame.store(state, address, size, table == null && !isConditional ? value : null);
  }

  private void call(PcodeOp op) {
    Block.Call call = note(op);
    call.arguments().values().forEach(frame::escape);
    frame.afterCall(state);
    for (Term register : convention.changedBy(call.callee())) {
      boolean isResult = register.equals(convention.result);
      state.put(
          register,
          Value.of(
              isResult ? new Value.Result(here) : new Value.Opaque(here, register.hashCode())));
    }
    Long popped = convention.popped(call.callee());
    state.put(
        convention.stack,
        popped == null
            ? Value.of(new Value.Opaque(here, -1))
            : held(convention.stack).plus(popped));
  }

  private Block.Call note(PcodeOp op) {
    Map<Term, Value> arguments = new HashMap<>();
    for (Term place : convention.arguments) {
      arguments.put(
          place,
          place instanceof Load slot
              ? load(held(convention.stack).plus(slot.address().offset()), image.word)
              : held(place));
    }
    List<Value> targets = new ArrayList<>();
    Function callee = null;
    if (op.getOpcode() == PcodeOp.CALLIND || op.getOpcode() == PcodeOp.BRANCHIND) {
      targets.add(read(op.getInput(0)));
      boolean isThroughGlobal =
          targets.get(0).term() instanceof Load it && it.address().isConstant();
      if (isThroughGlobal && convention.guardedTarget != null) {
        targets.add(held(convention.guardedTarget));
      }
    } else {
      callee = image.program.getFunctionManager().getFunctionAt(op.getInput(0).getAddress());
      callee = callee == null || Thunks.past(callee).isExternal() ? callee : Thunks.past(callee);
    }
    Block.Call call = new Block.Call(here, callee, targets, arguments);
    block.events.add(call);
    return call;
  }

  private boolean isWhole(Varnode varnode) {
    return varnode.isRegister() && varnode.getSize() == image.word;
  }

  private Value held(Term place) {
    return state.getOrDefault(place, Value.of(place));
  }

  private Value opaque(Varnode varnode) {
    return Value.of(new Value.Opaque(here, varnode.getOffset()));
  }
}
