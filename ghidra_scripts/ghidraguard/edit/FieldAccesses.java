package ghidraguard.edit;

import ghidra.program.model.address.Address;
import ghidra.program.model.data.DataType;
import ghidra.program.model.data.Undefined;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Instruction;
import ghidra.program.model.pcode.HighVariable;
import ghidra.program.model.pcode.LocalSymbolMap;
import ghidra.program.model.pcode.PcodeOp;
import ghidra.program.model.pcode.Varnode;
import ghidraguard.project.Context;
import ghidraguard.wire.Failure;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.Iterator;
import java.util.NavigableMap;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.LongConsumer;
import java.util.stream.Stream;

/** Follows a pointer through the data flow, and into callees, noting what is read and written. */
public final class FieldAccesses {
  private static final int MAX_CALL_DEPTH = 2;

  /** Further than this, an offset is more likely arithmetic than a field. */
  private static final long MAX_OFFSET = 0x10000;

  private final Context context;
  private final NavigableMap<Integer, DataType> fields = new TreeMap<>();
  private final Set<Entered> entered = new HashSet<>();

  /** A value that is the pointer plus an offset. */
  private record Derived(Varnode value, long offset) {}

  private record Entered(Address function, int parameter, long offset) {}

  private FieldAccesses(Context context) {
    this.context = context;
  }

  /** Returns the type seen at each offset from the pointer. */
  public static NavigableMap<Integer, DataType> of(Context context, HighVariable pointer) {
    FieldAccesses accesses = new FieldAccesses(context);
    accesses.follow(pointer, 0, 0);
    return accesses.fields;
  }

  private void follow(HighVariable pointer, long offset, int depth) {
    if (pointer == null) {
      return;
    }
    Deque<Derived> pending = new ArrayDeque<>();
    Stream.of(pointer.getInstances()).forEach(value -> pending.add(new Derived(value, offset)));
    Set<Varnode> visited = Collections.newSetFromMap(new IdentityHashMap<>());
    while (!pending.isEmpty()) {
      Derived next = pending.removeFirst();
      if (next.offset() >= 0 && next.offset() < MAX_OFFSET && visited.add(next.value())) {
        next.value().getDescendants().forEachRemaining(use -> visit(use, next, depth, pending));
      }
    }
  }

  private void visit(PcodeOp use, Derived from, int depth, Deque<Derived> pending) {
    LongConsumer advance = step -> pending.add(new Derived(use.getOutput(), from.offset() + step));
    int slot = use.getSlot(from.value());
    switch (use.getOpcode()) {
      case PcodeOp.COPY, PcodeOp.CAST, PcodeOp.MULTIEQUAL -> advance.accept(0);
      case PcodeOp.INT_ADD, PcodeOp.PTRSUB -> constant(use, 1).ifPresent(advance);
      case PcodeOp.PTRADD ->
          constant(use, 1).ifPresent(index -> advance.accept(index * use.getInput(2).getOffset()));
      case PcodeOp.LOAD -> noteLoad(from.offset(), use);
      case PcodeOp.STORE -> {
        if (slot == 1) {
          note(from.offset(), use.getInput(2), use.getInput(2).getSize());
        }
      }
      case PcodeOp.CALL -> {
        if (slot > 0 && depth < MAX_CALL_DEPTH) {
          enter(new Entered(use.getInput(0).getAddress(), slot - 1, from.offset()), depth + 1);
        }
      }
      default -> {
        // Any other use says nothing about the layout.
      }
    }
  }

  private void enter(Entered call, int depth) {
    Function callee = context.program().getFunctionManager().getFunctionAt(call.function());
    if (callee == null || callee.isThunk() || callee.isExternal() || !entered.add(call)) {
      return;
    }
    LocalSymbolMap locals;
    try {
      locals = context.syntaxTree(callee).getLocalSymbolMap();
    } catch (Failure undecompilable) {
      context.request().checkRunning();
      return;
    }
    if (call.parameter() < locals.getNumParams()) {
      follow(locals.getParamSymbol(call.parameter()).getHighVariable(), call.offset(), depth);
    }
  }

  /**
   * A newer decompiler widens a load to the type that it guesses for the pointer, and then cuts or
   * masks the value. The instruction tells how much is really read.
   */
  private void noteLoad(long offset, PcodeOp load) {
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
      note(offset, value, value.getSize());
      return;
    }
    PcodeOp use = uses.next();
    long mask = use.getOpcode() == PcodeOp.INT_AND ? constant(use, 1).orElse(1) : 1;
    int below = Long.numberOfTrailingZeros(mask) / Byte.SIZE / width * width;
    boolean isBigEndian = context.program().getLanguage().isBigEndian();
    Varnode cut = use.getOpcode() == PcodeOp.SUBPIECE ? use.getOutput() : value;
    note(offset + (isBigEndian ? value.getSize() - width - below : below), cut, width);
  }

  private void note(long offset, Varnode value, int width) {
    DataType type = value.getHigh() == null ? null : value.getHigh().getDataType();
    if (type == null || type.getLength() != width || type == DataType.DEFAULT) {
      type = Undefined.getUndefinedDataType(width);
    }
    fields.merge((int) offset, type, (old, seen) -> Undefined.isUndefined(old) ? seen : old);
  }

  private static OptionalLong constant(PcodeOp op, int slot) {
    Varnode input = op.getInput(slot);
    int unused = Long.SIZE - Byte.SIZE * Math.min(input.getSize(), Long.BYTES);
    return input.isConstant()
        ? OptionalLong.of(input.getOffset() << unused >> unused)
        : OptionalLong.empty();
  }
}
