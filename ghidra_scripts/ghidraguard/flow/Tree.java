package ghidraguard.flow;

import ghidra.program.model.address.Address;
import ghidra.program.model.listing.Function;
import ghidra.program.model.pcode.HighFunction;
import ghidra.program.model.pcode.HighVariable;
import ghidra.program.model.pcode.PcodeBlockBasic;
import ghidra.program.model.pcode.PcodeOp;
import ghidra.program.model.pcode.Varnode;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A function's operations in order. Each is at a numbered point, and point 0 is the entry. */
final class Tree {
  /** The most values that a question about one value looks at. */
  private static final int MOST_ANCESTORS = 200;

  final HighFunction high;
  final List<PcodeOp> ops = new ArrayList<>();

  /** For each block, its first point and the blocks that may follow it. */
  final List<List<Object>> blocks = new ArrayList<>();

  private final Map<PcodeOp, Integer> points = new IdentityHashMap<>();
  private final Map<Address, List<PcodeOp>> byAddress = new HashMap<>();
  private final Map<PcodeOp, List<Function>> callees = new IdentityHashMap<>();
  private final Map<HighVariable, Optional<Varnode>> homes = new IdentityHashMap<>();

  Tree(HighFunction high) {
    this.high = high;
    for (PcodeBlockBasic block : high.getBasicBlocks()) {
      IntStream next = IntStream.range(0, block.getOutSize()).map(i -> block.getOut(i).getIndex());
      blocks.add(List.of(blocks.isEmpty() ? 0 : ops.size() + 1, next.boxed().toList()));
      block.getIterator().forEachRemaining(this::add);
    }
  }

  private void add(PcodeOp op) {
    ops.add(op);
    points.put(op, ops.size());
    byAddress.computeIfAbsent(address(op), unused -> new ArrayList<>()).add(op);
  }

  int point(PcodeOp op) {
    return points.getOrDefault(op, 0);
  }

  List<PcodeOp> at(Address address) {
    return byAddress.getOrDefault(address, List.of());
  }

  /** Returns the call that an instruction makes, or null. */
  PcodeOp callAt(Address address) {
    return at(address).stream().filter(Tree::isCall).findFirst().orElse(null);
  }

  /**
   * Returns the memory that is given a value as it is defined, or null. The decompiler sometimes
   * defines a temporary, and only its variable says where that is stored.
   */
  Varnode home(Varnode value) {
    if (isInMemory(value) || value.getHigh() == null) {
      return isInMemory(value) ? value : null;
    }
    return homes
        .computeIfAbsent(
            value.getHigh(),
            it -> Stream.of(it.getInstances()).filter(Tree::isInMemory).findFirst())
        .orElse(null);
  }

  List<Function> callees(PcodeOp call) {
    return callees.computeIfAbsent(call, it -> Callees.of(it, high.getFunction().getProgram()));
  }

  static Address address(PcodeOp op) {
    return op.getSeqnum().getTarget();
  }

  static boolean isCall(PcodeOp op) {
    return op.getOpcode() == PcodeOp.CALL || op.getOpcode() == PcodeOp.CALLIND;
  }

  static boolean isDefinedBy(Varnode value, int opcode) {
    return value.getDef() != null && value.getDef().getOpcode() == opcode;
  }

  static boolean isInMemory(Varnode value) {
    return value.getAddress().isStackAddress() || value.getAddress().isMemoryAddress();
  }

  /** Returns the value that this is a plain copy of. */
  static Varnode original(Varnode value) {
    Varnode found = value;
    while (isDefinedBy(found, PcodeOp.COPY) || isDefinedBy(found, PcodeOp.CAST)) {
      found = found.getDef().getInput(0);
    }
    return found;
  }

  /** Tells whether a value, or one that {@code inputs} leads back to from it, is wanted. */
  static boolean hasAncestor(
      Varnode value,
      java.util.function.Function<PcodeOp, List<Varnode>> inputs,
      Predicate<Varnode> isWanted) {
    Set<Varnode> seen = new HashSet<>(Set.of(value));
    Deque<Varnode> pending = new ArrayDeque<>(seen);
    while (!pending.isEmpty() && seen.size() < MOST_ANCESTORS) {
      Varnode next = pending.removeFirst();
      if (isWanted.test(next)) {
        return true;
      }
      if (next.getDef() != null) {
        inputs.apply(next.getDef()).stream().filter(seen::add).forEach(pending::add);
      }
    }
    return false;
  }
}
