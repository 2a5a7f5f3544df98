package ghidraguard.cpp;

import ghidra.program.model.address.Address;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Instruction;
import ghidra.program.model.listing.Program;
import ghidraguard.cpp.Block.Point;
import ghidraguard.cpp.Trace.Choice;
import ghidraguard.cpp.Value.Load;
import ghidraguard.read.Findings;
import ghidraguard.wire.Request;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;

/** Finds the calls that go through a vtable, and where each may lead. Use one for one request. */
public final class VirtualCalls {
  /** Of a program whose every call is looked for. */
  private static final int MOST_INSTRUCTIONS = 1_000_000;

  /** Of a function that is looked into. */
  private static final int MOST_BYTES = 1 << 17;

  private final Program program;
  private final Request request;
  private final Image image;
  private final Known known;
  private Receivers receivers;

  /**
   * A virtual call.
   *
   * @param isNarrowed false if nothing is known of the object, so that every vtable counts
   */
  public record Site(Address address, int slot, boolean isNarrowed, SortedSet<Address> targets) {}

  /** What lasts from one request to the next. */
  private record Known(
      Hierarchy hierarchy,
      Map<Address, List<Site>> sites,
      Map<Integer, SortedSet<Address>> bySlot) {}

  /** Reads the program's classes, unless an earlier request has. */
  public VirtualCalls(Program program, Request request) {
    this.program = program;
    this.request = request;
    image = new Image(program, request);
    Known kept = Findings.get(program, Known.class);
    known =
        kept != null
            ? kept
            : new Known(new Hierarchy(image), new ConcurrentHashMap<>(), new ConcurrentHashMap<>());
    Findings.put(program, known);
  }

  public Hierarchy hierarchy() {
    return known.hierarchy();
  }

  /** Returns a function's virtual calls, by address. */
  public List<Site> in(Function function) {
    if (hierarchy().vtables.isEmpty() || function == null || function.isExternal()) {
      return List.of();
    }
    List<Site> sites = known.sites().get(function.getEntryPoint());
    if (sites == null) {
      sites = mayHaveAny(function) ? find(function) : List.of();
      known.sites().put(function.getEntryPoint(), sites);
    }
    return sites;
  }

  /** Returns the virtual calls that may lead to a place. */
  public List<Site> to(Address target) {
    return hierarchy().holding(target).isEmpty()
        ? List.of()
        : all().stream().filter(site -> site.targets().contains(target)).toList();
  }

  /** Returns the virtual calls of every function. */
  public List<Site> all() {
    List<Site> sites = new ArrayList<>();
    if (hierarchy().vtables.isEmpty()) {
      return sites;
    }
    if (program.getListing().getNumInstructions() > MOST_INSTRUCTIONS) {
      request.warn(
          "virtual_calls_omitted",
          "virtual calls are not followed in a program of over %d instructions; list_xrefs_from"
              + " shows those of one function",
          MOST_INSTRUCTIONS);
      return sites;
    }
    request.monitor().initialize(program.getFunctionManager().getFunctionCount());
    request.monitor().setMessage("Finding virtual calls");
    for (Function function : program.getFunctionManager().getFunctions(true)) {
      request.checkRunning();
      sites.addAll(in(function));
      request.monitor().incrementProgress(1);
    }
    return sites;
  }

  private boolean mayHaveAny(Function function) {
    if (function.isThunk() || function.getBody().getNumAddresses() > MOST_BYTES) {
      return false;
    }
    for (Instruction instruction : program.getListing().getInstructions(function.getBody(), true)) {
      if (instruction.getFlowType().isComputed()) {
        return true;
      }
    }
    return false;
  }

  private List<Site> find(Function function) {
    receivers = receivers == null ? new Receivers(image, hierarchy()) : receivers;
    Trace trace = receivers.trace(function);
    Map<Address, Site> sites = new TreeMap<>();
    trace.each(
        Block.Call.class,
        (call, point) -> {
          for (Value target : call.targets()) {
            for (Choice slot : loadedFrom(trace, new Choice(target, point))) {
              for (Choice table : trace.choices(slot.value(), slot.point())) {
                Site site = site(trace, call, table);
                if (site != null && !site.targets().isEmpty()) {
                  sites.merge(call.site(), site, VirtualCalls::joined);
                }
              }
            }
          }
        });
    return List.copyOf(sites.values());
  }

  /** Returns the addresses from which a value may have been read. */
  private static List<Choice> loadedFrom(Trace trace, Choice loaded) {
    List<Choice> addresses = new ArrayList<>();
    for (Choice choice : trace.choices(loaded.value(), loaded.point())) {
      if (choice.value().term() instanceof Load load && choice.value().offset() == 0) {
        addresses.add(new Choice(load.address(), choice.point()));
      }
    }
    return addresses;
  }

  /** A call is virtual if its slot lies in a table that its {@code this} points to. Else null. */
  private Site site(Trace trace, Block.Call call, Choice slotAddress) {
    long offset = slotAddress.value().offset();
    if (!(slotAddress.value().term() instanceof Load table)
        || offset < 0
        || offset > Integer.MAX_VALUE
        || offset % image.word != 0
        || !isPassed(trace, call, table.address(), slotAddress.point())) {
      return null;
    }
    int slot = (int) offset / image.word;
    Set<Vtable> tables = receivers.of(trace, table.address(), slotAddress.point());
    SortedSet<Address> targets = tables == null ? new TreeSet<>() : targets(tables, slot);
    // A cast may have made it an object of a class with more slots than those that were found.
    return targets.isEmpty()
        ? new Site(
            call.site(),
            slot,
            false,
            known.bySlot().computeIfAbsent(slot, it -> targets(hierarchy().vtables.values(), it)))
        : new Site(call.site(), slot, true, targets);
  }

  private boolean isPassed(Trace trace, Block.Call call, Value object, Point point) {
    Set<Value> objects = new HashSet<>();
    trace.choices(object, point).forEach(it -> objects.add(it.value()));
    return receivers.convention.selves.stream()
        .flatMap(place -> trace.choices(call.arguments().get(place), point).stream())
        .anyMatch(it -> objects.contains(it.value()));
  }

  private SortedSet<Address> targets(Collection<Vtable> tables, int slot) {
    return tables.stream()
        .filter(table -> slot < table.slots.size())
        .map(table -> table.slots.get(slot))
        .filter(target -> target != null && !hierarchy().isPure(target))
        .collect(Collectors.toCollection(TreeSet::new));
  }

  private static Site joined(Site one, Site other) {
    SortedSet<Address> targets = new TreeSet<>(one.targets());
    targets.addAll(other.targets());
    return new Site(one.address(), one.slot(), one.isNarrowed() && other.isNarrowed(), targets);
  }
}
