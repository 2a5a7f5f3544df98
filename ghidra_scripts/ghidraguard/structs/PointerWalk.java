package ghidraguard.structs;

import ghidra.program.model.address.Address;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Instruction;
import ghidra.program.model.pcode.HighFunction;
import ghidra.program.model.pcode.HighVariable;
import ghidra.program.model.pcode.LocalSymbolMap;
import ghidra.program.model.pcode.PcodeOp;
import ghidra.program.model.pcode.Varnode;
import ghidraguard.project.Context;
import ghidraguard.read.Thunks;
import ghidraguard.wire.Failure;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.Iterator;
import java.util.List;
import java.util.OptionalLong;
import java.util.Set;
import java.util.stream.Stream;

/** Follows a pointer through the data flow, and into callees, to what is read and written. */
abstract class PointerWalk {
  /** Further than this, an offset is more likely arithmetic than a field. */
  private static final long MAX_OFFSET = 0x10000;

  protected final Context context;

  private final int callDepth;
  private final Set<Entered> entered = new HashSet<>();

  /** A value that is the pointer plus an offset. */
  protected record Derived(Varnode value, long offset) {}

  private record Entered(Address function, int parameter, long offset) {}

  PointerWalk(Context context, int callDepth) {
    this.context = context;
    this.callDepth = callDepth;
  }

  /** Takes a load or a store of so many bytes, and the value that it moves. */
  protected abstract void access(PcodeOp op, long offset, Varnode value, int width);

  /**
   * Returns how far an operation moves the pointer, or nothing if its result is no such pointer.
   */
  protected OptionalLong step(PcodeOp use, Derived from) {
    return switch (use.getOpcode()) {
      case PcodeOp.COPY, PcodeOp.CAST, PcodeOp.MULTIEQUAL -> OptionalLong.of(0);
      case PcodeOp.INT_ADD, PcodeOp.PTRSUB -> constant(use, 1);
      case PcodeOp.PTRADD ->
          constant(use, 1).stream().map(index -> index * use.getInput(2).getOffset()).findAny();
      default -> OptionalLong.empty();
    };
  }

  /** Returns a callee's data flow, or fails. */
  protected HighFunction syntaxTree(Function callee) {
    return context.syntaxTree(callee);
  }

  protected long maxOffset() {
    return MAX_OFFSET;
  }

  final void follow(List<Varnode> pointers, long offset, int depth) {
    Deque<Derived> pending = new ArrayDeque<>();
    pointers.forEach(value -> pending.add(new Derived(value, offset)));
    Set<Varnode> visited = Collections.newSetFromMap(new IdentityHashMap<>());
    while (!pending.isEmpty()) {
      Derived next = pending.removeFirst();
      if (next.offset() >= 0 && next.offset() < maxOffset() && visited.add(next.value())) {
        next.value().getDescendants().forEachRemaining(use -> visit(use, next, depth, pending));
      }
    }
  }

  private void visit(PcodeOp use, Derived from, int depth, Deque<Derived> pending) {
    int slot = use.getSlot(from.value());
    step(use, from)
        .ifPresent(step -> pending.add(new Derived(use.getOutput(), from.offset() + step)));
    if (use.getOpcode() == PcodeOp.LOAD) {
      load(from.offset(), use);
    } else if (use.getOpcode() == PcodeOp.STORE && slot == 1) {
      access(use, from.offset(), use.getInput(2), use.getInput(2).getSize());
    } else if (use.getOpcode() == PcodeOp.CALL && slot > 0 && depth < callDepth) {
      enter(new Entered(use.getInput(0).getAddress(), slot - 1, from.offset()), depth + 1);
    }
  }

  private void enter(Entered call, int depth) {
    Function called = context.program().getFunctionManager().getFunctionAt(call.function());
    Function callee = called == null ? null : Thunks.past(called);
    if (callee == null || callee.isExternal() || !entered.add(call)) {
      return;
    }
    LocalSymbolMap locals;
    try {
      locals = syntaxTree(callee).getLocalSymbolMap();
    } catch (Failure undecompilable) {
      context.request().checkRunning();
      return;
    }
    HighVariable parameter =
        call.parameter() < locals.getNumParams()
            ? locals.getParamSymbol(call.parameter()).getHighVariable()
            : null;
    if (parameter != null) {
      follow(List.of(parameter.getInstances()), call.offset(), depth);
    }
  }

  /**
   * A newer decompiler widens a load to the type that it guesses for the pointer, and then cuts or
   * masks the value. The instruction tells how much is really read.
   */
  private void load(long offset, PcodeOp load) {
    Varnode value = load.getOutput();
    Instruction instruction =
        context.program().getListing().getInstructionAt(load.getSeqnum().getTarget());
    int width =
        Stream.of(instruction == null ? new PcodeOp[0] : instruction.getPcode())
            .filter(op -> op.getOpcode() == PcodeOp.LOAD)
            .mapToInt(op -> op.getOutput().getSize())
            .max()
            .orElse(value.getSize());
    Iterator<PcodeOp> uses = value.getDescendants();
    if (width >= value.getSize() || !uses.hasNext()) {
      access(load, offset, value, value.getSize());
      return;
    }
    PcodeOp use = uses.next();
    long mask = use.getOpcode() == PcodeOp.INT_AND ? constant(use, 1).orElse(1) : 1;
    int below = Long.numberOfTrailingZeros(mask) / Byte.SIZE / width * width;
    boolean isBigEndian = context.program().getLanguage().isBigEndian();
    Varnode cut = use.getOpcode() == PcodeOp.SUBPIECE ? use.getOutput() : value;
    access(load, offset + (isBigEndian ? value.getSize() - width - below : below), cut, width);
  }

  static OptionalLong constant(PcodeOp op, int slot) {
    Varnode input = op.getInput(slot);
    int unused = Long.SIZE - Byte.SIZE * Math.min(input.getSize(), Long.BYTES);
    return input.isConstant()
        ? OptionalLong.of(input.getOffset() << unused >> unused)
        : OptionalLong.empty();
  }
}
