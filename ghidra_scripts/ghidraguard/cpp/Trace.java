package ghidraguard.cpp;

import ghidra.program.model.listing.Function;
import ghidraguard.cpp.Block.Point;
import ghidraguard.cpp.Value.Merge;
import ghidraguard.cpp.Value.Term;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiConsumer;

/**
 * The values in one function. It works on the instructions' own p-code, which is many times faster
 * than decompiling, and does not depend on the types that anyone has given.
 */
final class Trace {
  /** Loops settle in about as many passes as they are deep. */
  private static final int MOST_PASSES = 8;

  final Function function;
  final List<Block> blocks;

  private final Map<Merge, List<Choice>> merges = new HashMap<>();

  /** A value, and a point at which it is the one. */
  record Choice(Value value, Point point) {}

  Trace(Function function, Image image, Convention convention, Hierarchy hierarchy) {
    this.function = function;
    blocks = Block.of(function);
    Machine machine = new Machine(function, image, convention, hierarchy, merges);
    Map<Block, Map<Term, Value>> ends = new HashMap<>();
    boolean isSettled = false;
    for (int pass = 0; pass < MOST_PASSES && !isSettled; pass++) {
      isSettled = true;
      for (Block block : blocks) {
        image.checkRunning();
        Map<Term, Value> end = machine.run(block, enter(block, ends));
        isSettled &= end.equals(ends.put(block, end));
      }
    }
  }

  /** Visits each event of a kind, with the point before it. */
  <E extends Block.Event> void each(Class<E> kind, BiConsumer<E, Point> visit) {
    for (Block block : blocks) {
      for (int index = 0; index < block.events.size(); index++) {
        if (kind.isInstance(block.events.get(index))) {
          visit.accept(kind.cast(block.events.get(index)), new Point(block, index));
        }
      }
    }
  }

  /** Returns what comes in where paths meet, or nothing if the value is no merge. */
  List<Choice> incoming(Value value) {
    return merges.getOrDefault(value.term(), List.of()).stream()
        .map(choice -> new Choice(choice.value().plus(value.offset()), choice.point()))
        .toList();
  }

  /**
   * Returns the values that one can be, none of them a merge. A loop counts for its first round.
   */
  List<Choice> choices(Value value, Point point) {
    List<Choice> found = new ArrayList<>();
    Set<Term> seen = new HashSet<>();
    Deque<Choice> pending = new ArrayDeque<>(List.of(new Choice(value, point)));
    while (!pending.isEmpty()) {
      Choice next = pending.removeFirst();
      if (!(next.value().term() instanceof Merge)) {
        found.add(next);
      } else if (seen.add(next.value().term())) {
        pending.addAll(incoming(next.value()));
      }
    }
    return found;
  }

  /** Returns what each place holds as a block starts. A place that is absent holds its own term. */
  private Map<Term, Value> enter(Block block, Map<Block, Map<Term, Value>> ends) {
    Map<Point, Map<Term, Value>> sources = new LinkedHashMap<>();
    if (block.start().equals(function.getEntryPoint())) {
      sources.put(new Point(new Block(), 0), Map.of());
    }
    block.predecessors.stream()
        .filter(ends::containsKey)
        .forEach(before -> sources.put(before.end(), ends.get(before)));
    Map<Term, Value> start = new HashMap<>();
    sources.values().forEach(start::putAll);
    if (sources.size() > 1) {
      start.replaceAll((place, one) -> meet(new Merge(block.start(), place), one, sources));
    }
    return start;
  }

  private Value meet(Merge merge, Value one, Map<Point, Map<Term, Value>> sources) {
    Value untouched = Value.of(merge.place());
    // Once a merge, always one: else a loop would never settle.
    if (!merges.containsKey(merge)
        && sources.values().stream()
            .allMatch(it -> it.getOrDefault(merge.place(), untouched).equals(one))) {
      return one;
    }
    List<Choice> choices = new ArrayList<>();
    sources.forEach(
        (point, it) -> choices.add(new Choice(it.getOrDefault(merge.place(), untouched), point)));
    merges.put(merge, choices);
    return Value.of(merge);
  }
}
