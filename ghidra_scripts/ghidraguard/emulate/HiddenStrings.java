package ghidraguard.emulate;

import ghidra.program.model.listing.Function;
import ghidra.program.model.mem.MemoryAccessException;
import ghidra.program.model.mem.MemoryBlock;
import ghidraguard.read.Listings;
import ghidraguard.read.Thunks;
import ghidraguard.wire.Table;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Explores functions, and keeps the strings that the file does not show. */
public final class HiddenStrings {
  private static final long MOST_STEPS = 200_000_000;
  private static final int MOST_CHARACTERS = 8 << 20;
  private static final int MOST_DATA_BYTES = 32 << 20;
  private static final int MOST_NAMED = 5;

  private final Machine machine;
  private final String data;
  private final Map<Long, List<Harvest.Found>> byFunction = new LinkedHashMap<>();

  /** {@code decoder} is the function that the instruction at {@code address} calls, if any. */
  record Row(String value, String kind, String function, String address, String decoder) {}

  /** Reads the program's data. */
  public HiddenStrings(Machine machine) throws MemoryAccessException {
    this.machine = machine;
    StringBuilder all = new StringBuilder();
    for (MemoryBlock block : machine.program.getMemory().getBlocks()) {
      if (block.isInitialized() && block.isLoaded() && !block.isExecute()) {
        byte[] bytes = new byte[(int) Math.min(block.getSize(), MOST_DATA_BYTES - all.length())];
        block.getBytes(block.getStart(), bytes);
        all.append(new String(bytes, StandardCharsets.ISO_8859_1));
      }
    }
    data = all.toString();
  }

  /** Sends the strings of all functions. */
  public void sendAll(Table table) {
    explore(Listings.functions(machine.program));
    Map<Long, Set<String>> values = new HashMap<>();
    byFunction.forEach(
        (entry, found) ->
            values.put(
                entry, found.stream().map(Harvest.Found::value).collect(Collectors.toSet())));
    // What a function makes by itself is not listed again for its callers.
    send(
        table,
        (entry, found) ->
            entry.equals(found.callee)
                || !values.getOrDefault(found.callee, Set.of()).contains(found.value()));
  }

  /** Sends the strings that a function makes, by itself or for its callers. */
  public void sendOf(Function named, Table table) {
    Function function = Thunks.past(named);
    Stream<Function> callers =
        Thunks.entries(function).stream()
            .map(machine.program.getFunctionManager()::getFunctionAt)
            .flatMap(entry -> entry.getCallingFunctions(machine.request.monitor()).stream())
            .sorted(Comparator.comparing(Function::getEntryPoint));
    explore(Stream.concat(Stream.of(function), callers).distinct().toList());
    Long wanted = function.getEntryPoint().getOffset();
    Set<String> own = new HashSet<>();
    byFunction.getOrDefault(wanted, List.of()).forEach(found -> own.add(found.value()));
    send(
        table,
        (entry, found) ->
            entry.equals(wanted) || wanted.equals(found.callee) && !own.contains(found.value()));
  }

  private void explore(List<Function> all) {
    List<Function> functions =
        all.stream().filter(it -> !it.isThunk() && !it.isExternal()).toList();
    machine.request.monitor().initialize(functions.size());
    machine.request.monitor().setMessage("Emulating");
    List<String> unfinished = new ArrayList<>();
    long steps = 0;
    long characters = 0;
    for (Function function : functions) {
      if (steps > MOST_STEPS || characters > MOST_CHARACTERS) {
        unfinished.add(machine.names.label(function));
        continue;
      }
      Explorer explorer = new Explorer(machine, function);
      explorer.explore();
      if (explorer.isIncomplete() || explorer.harvest.isFull()) {
        unfinished.add(machine.names.label(function));
      }
      List<Harvest.Found> found = explorer.harvest.found();
      byFunction.put(function.getEntryPoint().getOffset(), found);
      steps += explorer.steps;
      characters += found.stream().mapToLong(it -> it.value().length()).sum();
      machine.request.monitor().incrementProgress(1);
    }
    if (!unfinished.isEmpty()) {
      machine.request.warn(
          "emulation_incomplete",
          "a limit on steps or memory cut %d functions short, so strings may be missing: %s",
          unfinished.size(),
          unfinished.stream().limit(MOST_NAMED).collect(Collectors.joining(", ")));
    }
  }

  private void send(Table table, BiPredicate<Long, Harvest.Found> isWanted) {
    byFunction.forEach(
        (entry, all) ->
            all.stream()
                .filter(found -> isWanted.test(entry, found) && isHidden(found))
                .sorted(Comparator.comparingLong(found -> found.site))
                .forEach(found -> table.add(row(entry, found))));
  }

  /** A mere copy of the file's data is not, unless the function sets it up on the stack to use. */
  private boolean isHidden(Harvest.Found found) {
    machine.request.checkRunning();
    return found.isComputed
        || isStackString(found) && found.isPassed
        || !data.contains(found.text.raw() + (found.hasZero && !found.isByLibrary ? "\0" : ""));
  }

  private static boolean isStackString(Harvest.Found found) {
    return found.isOnStack && !found.isComputed && !found.isByLibrary && found.callee == null;
  }

  private Row row(long function, Harvest.Found found) {
    return new Row(
        found.value(),
        isStackString(found) ? "stack" : "decoded",
        machine.nameOf(function),
        machine.image.address(found.site).toString(),
        found.callee == null ? null : machine.nameOf(found.callee));
  }
}
