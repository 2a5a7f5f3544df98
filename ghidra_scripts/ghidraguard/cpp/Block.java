package ghidraguard.cpp;

import ghidra.program.model.address.Address;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Instruction;
import ghidraguard.cpp.Value.Term;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Instructions that run one after another, and what they do that bears on virtual calls. */
final class Block {
  final List<Instruction> instructions = new ArrayList<>();
  final List<Block> predecessors = new ArrayList<>();
  final List<Event> events = new ArrayList<>();
  private final List<Block> successors = new ArrayList<>();

  /** The place before an event, or after the last. */
  record Point(Block block, int index) {}

  sealed interface Event {}

  /** An object is given a vtable. */
  record Install(Value object, Vtable table) implements Event {}

  /** A call, or a jump out of the function. Its arguments go by the callee's terms for them. */
  record Call(Address site, Function callee, List<Value> targets, Map<Term, Value> arguments)
      implements Event {}

  record Return(Value value) implements Event {}

  Address start() {
    return instructions.get(0).getAddress();
  }

  Point end() {
    return new Point(this, events.size());
  }

  /** Returns a function's blocks, each after those that lead to it, but for loops. */
  static List<Block> of(Function function) {
    List<Instruction> code = new ArrayList<>();
    function.getProgram().getListing().getInstructions(function.getBody(), true).forEach(code::add);
    code.removeIf(Instruction::isInDelaySlot);
    Set<Address> starts = new HashSet<>(List.of(function.getEntryPoint()));
    code.forEach(instruction -> starts.addAll(jumps(instruction)));

    Map<Address, Block> blocks = new LinkedHashMap<>();
    Block current = null;
    Address follows = null;
    for (Instruction instruction : code) {
      Address address = instruction.getAddress();
      if (!address.equals(follows) || starts.contains(address)) {
        current = new Block();
        blocks.put(address, current);
      }
      current.instructions.add(instruction);
      follows = jumps(instruction).isEmpty() ? instruction.getFallThrough() : null;
    }
    blocks.values().forEach(block -> block.link(blocks));

    Set<Block> seen = new HashSet<>();
    List<Block> ordered = new ArrayList<>(reached(blocks.get(function.getEntryPoint()), seen));
    blocks.values().forEach(block -> ordered.addAll(reached(block, seen)));
    return ordered;
  }

  private static List<Address> jumps(Instruction instruction) {
    return instruction.getFlowType().isJump() ? List.of(instruction.getFlows()) : List.of();
  }

  private void link(Map<Address, Block> blocks) {
    Instruction last = instructions.get(instructions.size() - 1);
    List<Address> next = new ArrayList<>(jumps(last));
    next.add(last.getFallThrough());
    for (Address address : next) {
      if (blocks.containsKey(address)) {
        successors.add(blocks.get(address));
        blocks.get(address).predecessors.add(this);
      }
    }
  }

  /** Returns the blocks that are first seen from {@code root}, in reverse postorder. */
  private static List<Block> reached(Block root, Set<Block> seen) {
    List<Block> finished = new ArrayList<>();
    Deque<Map.Entry<Block, Iterator<Block>>> path = new ArrayDeque<>();
    if (root != null && seen.add(root)) {
      path.push(Map.entry(root, root.successors.iterator()));
    }
    while (!path.isEmpty()) {
      Iterator<Block> rest = path.peek().getValue();
      Block next = rest.hasNext() ? rest.next() : null;
      if (next == null) {
        finished.add(path.pop().getKey());
      } else if (seen.add(next)) {
        path.push(Map.entry(next, next.successors.iterator()));
      }
    }
    Collections.reverse(finished);
    return finished;
  }
}
