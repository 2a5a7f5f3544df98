package ghidraguard.structs;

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
import ghidraguard.read.Thunks;
import ghidraguard.wire.Failure;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.Iterator;
import java.util.List;
import java.util.NavigableMap;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Infers fields from what is read and written through a pointer, also in callees. */
public final class FieldAccesses {
  private static final int CALL_DEPTH = 2;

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
    if (pointer != null) {
      accesses.follow(List.of(pointer.getInstances()), 0, 0);
    }
    return accesses.fields;
  }

  /** Takes a load or a store of so many bytes, and the value that it moves. */
  private void access(long offset, Varnode value, int width) {
    DataType type = value.getHigh() == null ? null : value.getHigh().getDataType();
    if (type == null || type.getLength() != width || type == DataType.DEFAULT) {
      type = Undefined.getUndefinedDataType(width);
    }
    fields.merge((int) offset, type, (old, seen) -> Undefined.isUndefined(old) ? seen : old);
  }

  /**
   * Returns how far an operation moves the pointer, or nothing if its result is no such pointer.
   */
  private static OptionalLong step(PcodeOp use) {
    return switch (use.getOpcode()) {
      case PcodeOp.COPY, PcodeOp.CAST, PcodeOp.MULTIEQUAL -> OptionalLong.of(0);
      case PcodeOp.INT_ADD, PcodeOp.PTRSUB -> Sums.constant(use, 1);
      case PcodeOp.PTRADD ->
          Sums.constant(use, 1).stream()
              .map(index -> index * use.getInput(2).getOffset())
              .findAny();
      default -> OptionalLong.empty();
    };
  }

  private void follow(List<Varnode> pointers, long offset, int depth) {
    Deque<Derived> pending = new ArrayDeque<>();
    pointers.forEach(value -> pending.add(new Derived(value, offset)));
    Set<Varnode> visited = Collections.newSetFromMap(new IdentityHashMap<>());
    while (!pending.isEmpty()) {
      Derived next = pending.removeFirst();
      if (next.offset() >= 0 && next.offset() < MAX_OFFSET && visited.add(next.value())) {
        next.value().getDescendants().forEachRemaining(use -> visit(use, next, depth, pending));
      }
    }
  }

  private void visit(PcodeOp use, Derived from, int depth, Deque<Derived> pending) {
    int slot = use.getSlot(from.value());
    step(use).ifPresent(step -> pending.add(new Derived(use.getOutput(), from.offset() + step)));
    if (use.getOpcode() == PcodeOp.LOAD) {
      load(from.offset(), use);
    } else if (use.getOpcode() == PcodeOp.STORE && slot == 1) {
      access(from.offset(), use.getInput(2), use.getInput(2).getSize());
    } else if (use.getOpcode() == PcodeOp.CALL && slot > 0 && depth < CALL_DEPTH) {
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
      locals = context.syntaxTree(callee).getLocalSymbolMap();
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
      access(offset, value, value.getSize());
      return;
    }
    PcodeOp use = uses.next();
    long mask = use.getOpcode() == PcodeOp.INT_AND ? Sums.constant(use, 1).orElse(1) : 1;
    int below = Long.numberOfTrailingZeros(mask) / Byte.SIZE / width * width;
    boolean isBigEndian = context.program().getLanguage().isBigEndian();
    Varnode cut = use.getOpcode() == PcodeOp.SUBPIECE ? use.getOutput() : value;
    access(offset + (isBigEndian ? value.getSize() - width - below : below), cut, width);
  }
}
