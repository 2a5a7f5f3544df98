package ghidraguard.structs;

import ghidra.app.decompiler.DecompileResults;
import ghidra.program.model.address.Address;
import ghidra.program.model.listing.Function;
import ghidra.program.model.pcode.HighFunction;
import ghidra.program.model.pcode.Varnode;
import ghidraguard.flow.Clobbers;
import ghidraguard.project.Context;
import ghidraguard.read.CodeLines;
import ghidraguard.read.FunctionNames;
import ghidraguard.read.Thunks;
import ghidraguard.wire.Failure;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/** Finds the reads and writes of a field, by the bytes that they touch. Use one for one request. */
public final class UseFinder {
  private static final int CALL_DEPTH = 8;
  private static final int DECOMPILED_KEPT = 64;
  private static final int UNCLEAR_SHOWN = 10;

  private final Context context;
  private final Field field;
  private final FunctionNames names;
  private final Clobbers clobbers = new Clobbers();
  private final Map<Function, DecompileResults> decompiled = new LinkedHashMap<>(16, 0.75f, true);

  /** The least depth at which each was searched. */
  private final Map<Entry, Integer> entered = new HashMap<>();

  private final Map<Key, Use> uses = new TreeMap<>(Key.ORDER);
  private final Set<Key> unclear = new TreeSet<>(Key.ORDER);

  /** The functions in which a limit was met. */
  private final Set<String> cutShort = new TreeSet<>();

  /** A {@code read}, a {@code write}, or an {@code address} that is passed on or stored. */
  public record Use(String function, String address, String access, String code) {}

  private record Key(Address address, String access) {
    static final Comparator<Key> ORDER =
        Comparator.comparing(Key::address).thenComparing(Key::access);
  }

  private record Entry(Function callee, Slot slot, Location target) {}

  private UseFinder(Context context, Field field) {
    this.context = context;
    this.field = field;
    names = new FunctionNames(context.program());
  }

  /** Returns the uses by address. */
  public static Collection<Use> find(Context context, Field field) {
    UseFinder finder = new UseFinder(context, field);
    Users users = Users.of(context, field);
    List<Function> functions = new ArrayList<>(users.functions());
    functions.addAll(users.neighbours(context));
    context.monitor().initialize(functions.size());
    context.monitor().setMessage("Decompiling");
    for (Function function : functions) {
      HighFunction tree = finder.syntaxTree(function);
      if (tree != null) {
        finder.search(tree, Map.of(), 0);
      }
      context.monitor().incrementProgress(1);
    }
    if (users.functions().isEmpty() && finder.uses.isEmpty()) {
      context
          .request()
          .warn(
              "type_unused",
              "no code is known to have a `%s`; give that type to a parameter, a variable or a"
                  + " global first",
              field.owner.getName());
    }
    finder.warnOfUnclear();
    finder.warnOfPlaces(
        "there are too many pointers to follow in %s; uses there may be missing", finder.cutShort);
    return finder.uses.values();
  }

  private void warnOfUnclear() {
    unclear.removeAll(uses.keySet());
    List<String> places = unclear.stream().map(it -> it.address().toString()).distinct().toList();
    warnOfPlaces("which field is accessed cannot be told at %s; see the code there", places);
  }

  private void warnOfPlaces(String format, Collection<String> places) {
    if (!places.isEmpty()) {
      String shown = String.join(", ", places.stream().limit(UNCLEAR_SHOWN).toList());
      int rest = places.size() - UNCLEAR_SHOWN;
      context
          .request()
          .warn("search_incomplete", format, rest > 0 ? shown + " and " + rest + " more" : shown);
    }
  }

  /** Returns null, and warns, if the function does not decompile. */
  private HighFunction syntaxTree(Function function) {
    try {
      return decompiled(function).getHighFunction();
    } catch (Failure failure) {
      context.request().checkRunning();
      context.request().warn("search_incomplete", "%s", failure.getMessage());
      return null;
    }
  }

  private DecompileResults decompiled(Function function) {
    if (decompiled.size() > DECOMPILED_KEPT) {
      decompiled.remove(decompiled.keySet().iterator().next());
    }
    return decompiled.computeIfAbsent(function, context::markup);
  }

  private void search(HighFunction tree, Map<Varnode, Location> given, int depth) {
    context.request().checkRunning();
    Accesses accesses = new Accesses(tree, field, given, clobbers, context.request());
    if (accesses.isCutShort()) {
      cutShort.add(names.label(tree.getFunction()));
    }
    note(tree.getFunction(), accesses.found);
    if (depth == CALL_DEPTH) {
      return;
    }
    for (Accesses.Argument argument : accesses.arguments) {
      Address entry = argument.call().getInput(0).getAddress();
      Function called = context.program().getFunctionManager().getFunctionAt(entry);
      if (called != null && !Thunks.past(called).isExternal()) {
        enter(new Entry(Thunks.past(called), argument.slot(), argument.target()), depth + 1);
      }
    }
  }

  private void enter(Entry entry, int depth) {
    if (entered.getOrDefault(entry, Integer.MAX_VALUE) <= depth) {
      return;
    }
    entered.put(entry, depth);
    HighFunction tree = syntaxTree(entry.callee());
    Varnode parameter = tree == null ? null : entry.slot().in(tree);
    if (parameter != null) {
      search(tree, Map.of(parameter, entry.target()), depth);
    }
  }

  private void note(Function function, List<Accesses.Access> accesses) {
    List<CodeLines.Line> lines = null;
    for (Accesses.Access access : accesses) {
      Key key = new Key(access.op().getSeqnum().getTarget(), access.kind());
      Function around = context.program().getFunctionManager().getFunctionContaining(key.address());
      if (!access.isCertain()) {
        unclear.add(key);
      } else if (around != null && !uses.containsKey(key)) {
        lines = lines == null ? CodeLines.of(decompiled(function)) : lines;
        String code = CodeLines.showing(lines, access.op());
        uses.put(key, new Use(names.label(around), key.address().toString(), key.access(), code));
      }
    }
  }
}
