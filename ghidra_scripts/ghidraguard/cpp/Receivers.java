package ghidraguard.cpp;

import ghidra.program.model.address.Address;
import ghidra.program.model.listing.Function;
import ghidra.program.model.mem.MemoryBlock;
import ghidra.program.model.symbol.Reference;
import ghidraguard.cpp.Block.Point;
import ghidraguard.cpp.Trace.Choice;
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

/**
 * Tells which vtables an object can have, from where it was built, returned or passed. Each search
 * adds what it finds to a set, and returns false if the object can also have any other.
 */
final class Receivers {
  /** How many values are looked at for one call. */
  private static final int MOST_STEPS = 200;

  /** How many calls deep a constructor is looked for. */
  private static final int CONSTRUCTOR_DEPTH = 2;

  private static final int LARGEST_OBJECT = 1 << 12;
  private static final int TRACES_KEPT = 256;

  /** Tables that name every function, and through which nothing is called. */
  private static final String UNWINDING =
      "\\.(eh_frame.*|ARM\\.ex.*|pdata|gcc_except_table)|__(eh_frame|unwind_info)";

  final Convention convention;

  private final Image image;
  private final Hierarchy hierarchy;
  private final Map<Function, Trace> traces = new LinkedHashMap<>(16, 0.75f, true);
  private final Map<Building, Set<Vtable>> built = new HashMap<>();
  private final Set<Asked> asked = new HashSet<>();

  private record Building(Function constructor, Value object, int depth) {}

  private record Asked(Address block, int index, Value object) {}

  Receivers(Image image, Hierarchy hierarchy) {
    this.image = image;
    this.hierarchy = hierarchy;
    convention = new Convention(image.program);
  }

  Trace trace(Function function) {
    if (traces.size() > TRACES_KEPT) {
      traces.remove(traces.keySet().iterator().next());
    }
    return traces.computeIfAbsent(function, it -> new Trace(it, image, convention, hierarchy));
  }

  /** Returns the vtables that an object can have at a point, or null for any. */
  Set<Vtable> of(Trace trace, Value object, Point point) {
    asked.clear();
    Set<Vtable> found = new HashSet<>();
    return search(trace, new Choice(object, point), found) && !found.isEmpty() ? found : null;
  }

  private boolean search(Trace trace, Choice choice, Set<Vtable> found) {
    Value object = choice.value();
    Block block = choice.point().block();
    Address where = block.instructions.isEmpty() ? trace.function.getEntryPoint() : block.start();
    if (!asked.add(new Asked(where, choice.point().index(), object))) {
      return true;
    }
    if (asked.size() > MOST_STEPS) {
      return false;
    }
    Term term = object.term();
    boolean isArgument = convention.arguments.contains(term);
    // Memory may hold another pointer each time that it is read.
    if (term instanceof Value.Load && !isArgument) {
      return false;
    }
    if (installed(trace, choice, CONSTRUCTOR_DEPTH, found)) {
      return true;
    }
    if (term instanceof Value.Merge) {
      return trace.incoming(object).stream()
          .allMatch(
              it ->
                  isBuiltSince(trace, it.value(), choice.point(), found)
                      || search(trace, it, found));
    }
    if (term instanceof Value.Computed sum) {
      return sum.inputs().stream()
          .anyMatch(it -> ofSameWhole(trace, new Choice(it, choice.point()), found));
    }
    if (term instanceof Value.Result result) {
      return returned(trace, result.call(), object.offset(), found);
    }
    return isArgument ? passed(trace.function, object, found) : global(object, found);
  }

  /** Code may choose between objects on the stack before it builds them. */
  private boolean isBuiltSince(Trace trace, Value object, Point point, Set<Vtable> found) {
    return convention.stack.equals(object.term())
        && installed(trace, new Choice(object, point), CONSTRUCTOR_DEPTH, found);
  }

  /** An offset from before a vtable's first slot leads to another part of the same object. */
  private boolean ofSameWhole(Trace trace, Choice offset, Set<Vtable> found) {
    Set<Vtable> known = new HashSet<>();
    boolean isKnown =
        offset.value().term() instanceof Value.Load entry
            && entry.address().offset() < 0
            && entry.address().term() instanceof Value.Load table
            && search(trace, new Choice(table.address(), offset.point()), known);
    known.forEach(it -> found.addAll(it.owner.vtables));
    return isKnown && !known.isEmpty();
  }

  private boolean global(Value object, Set<Vtable> found) {
    Vtable table = hierarchy.vtables.get(image.pointer(image.unsigned(object.offset())));
    return object.isConstant() && (object.offset() == 0 || table != null && add(table, 0, found));
  }

  private boolean add(Vtable table, long shift, Set<Vtable> found) {
    Set<Vtable> tables = hierarchy.inPlaceOf(table, shift);
    if (tables != null) {
      found.addAll(tables);
    }
    return tables != null;
  }

  /** Walks back to where the object was last given a vtable, on every path. */
  private boolean installed(Trace trace, Choice choice, int depth, Set<Vtable> found) {
    Set<Block> seen = new HashSet<>();
    Deque<Point> pending = new ArrayDeque<>(List.of(choice.point()));
    while (!pending.isEmpty()) {
      Point point = pending.removeFirst();
      Block block = point.block();
      Set<Vtable> tables = null;
      for (int index = point.index() - 1; index >= 0 && tables == null; index--) {
        tables = installedBy(block.events.get(index), choice.value(), depth);
      }
      if (tables != null) {
        found.addAll(tables);
      } else if (block.predecessors.isEmpty() || block == trace.blocks.get(0)) {
        return false;
      } else {
        block.predecessors.stream().filter(seen::add).map(Block::end).forEach(pending::add);
      }
    }
    return true;
  }

  /** Returns the tables that an event leaves an object with, or null if it gives it none. */
  private Set<Vtable> installedBy(Block.Event event, Value object, int depth) {
    if (event instanceof Block.Install install && install.object().equals(object)) {
      return hierarchy.inPlaceOf(install.table(), 0);
    }
    if (!(event instanceof Block.Call call) || !hasCode(call.callee()) || depth == 0) {
      return null;
    }
    Value self = call.arguments().get(convention.self);
    long within = object.offset() - self.offset();
    if (!self.plus(within).equals(object) || within < 0 || within > LARGEST_OBJECT) {
      return null;
    }
    Building building = new Building(call.callee(), new Value(convention.self, within), depth - 1);
    if (!built.containsKey(building)) {
      Trace trace = trace(call.callee());
      Set<Vtable> tables = new HashSet<>();
      boolean always =
          returns(trace).stream()
              .allMatch(
                  it ->
                      installed(
                          trace, new Choice(building.object(), it.point()), depth - 1, tables));
      built.put(building, always && !tables.isEmpty() ? tables : null);
    }
    return built.get(building);
  }

  private boolean returned(Trace caller, Address site, long offset, Set<Vtable> found) {
    List<Function> callees = new ArrayList<>();
    caller.each(
        Block.Call.class,
        (call, point) -> callees.add(call.site().equals(site) ? call.callee() : null));
    Function callee = callees.stream().filter(Receivers::hasCode).findFirst().orElse(null);
    if (callee == null) {
      return false;
    }
    Trace trace = trace(callee);
    return returns(trace).stream()
        .allMatch(it -> search(trace, new Choice(it.value().plus(offset), it.point()), found));
  }

  /**
   * A virtual function's {@code this} has a table that holds it. Others depend on their callers.
   */
  private boolean passed(Function function, Value object, Set<Vtable> found) {
    List<Vtable> holders = hierarchy.holding(function.getEntryPoint());
    boolean isThis = !holders.isEmpty() && object.term().equals(convention.self);
    if (isThis && !holders.stream().allMatch(table -> add(table, object.offset(), found))) {
      return false;
    }
    boolean isCalled = false;
    for (Reference use :
        image.program.getReferenceManager().getReferencesTo(function.getEntryPoint())) {
      MemoryBlock block = image.program.getMemory().getBlock(use.getFromAddress());
      if (block == null || !block.getName().matches(UNWINDING)) {
        // A method is also called directly by the one that overrides it.
        if (!passedAt(use, object, found) && !isThis) {
          return false;
        }
        isCalled = true;
      }
    }
    return isThis || isCalled;
  }

  private boolean passedAt(Reference use, Value object, Set<Vtable> found) {
    Function caller =
        image.program.getFunctionManager().getFunctionContaining(use.getFromAddress());
    if (caller == null || !use.getReferenceType().isFlow() || asked.size() > MOST_STEPS) {
      return false;
    }
    Trace trace = trace(caller);
    List<Choice> given = new ArrayList<>();
    trace.each(
        Block.Call.class,
        (call, point) -> {
          if (call.site().equals(use.getFromAddress())) {
            given.add(new Choice(call.arguments().get(object.term()).plus(object.offset()), point));
          }
        });
    return !given.isEmpty() && search(trace, given.get(0), found);
  }

  private static List<Choice> returns(Trace trace) {
    List<Choice> returns = new ArrayList<>();
    trace.each(Block.Return.class, (it, point) -> returns.add(new Choice(it.value(), point)));
    return returns;
  }

  private static boolean hasCode(Function function) {
    return function != null
        && !(function.isThunk() && function.getThunkedFunction(true).isExternal());
  }
}
