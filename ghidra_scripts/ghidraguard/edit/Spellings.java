package ghidraguard.edit;

import ghidra.program.model.address.Address;
import ghidra.program.model.address.AddressSet;
import ghidra.program.model.listing.Data;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Program;
import ghidra.program.model.symbol.Reference;
import ghidra.program.model.symbol.Symbol;
import ghidra.program.model.symbol.SymbolType;
import ghidra.program.model.symbol.SymbolUtilities;
import ghidraguard.read.Names;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The names that follow from the symbols at some places: their own, and those that Ghidra makes up
 * for their thunks and for pointers to them.
 */
final class Spellings {
  /** The decompiler prints such a name as it is. */
  private static final Pattern PLAIN = Pattern.compile("\\w{1,100}");

  private static final int MOST_NAMES = 1000;

  private final Program program;
  private final Map<Address, String> before = new TreeMap<>();

  /**
   * The names, before and after a change.
   *
   * @param names all of them, old and new
   * @param words the C of a function that shows one of the names has one of these; null if unknown
   * @param renamed each name that has changed, with what it has become
   * @param isUnambiguous whether each of those names stands for nothing else
   * @param showsInOtherRows whether other functions are now called differently in a listing
   */
  record Respelling(
      Set<String> names,
      Set<String> words,
      Map<String, String> renamed,
      boolean isUnambiguous,
      boolean showsInOtherRows) {}

  Spellings(Program program) {
    this.program = program;
  }

  void watch(Address place) {
    Deque<Address> waiting = new ArrayDeque<>(List.of(place));
    while (!waiting.isEmpty() && before.size() <= MOST_NAMES) {
      Address address = waiting.removeFirst();
      if (!before.containsKey(address)) {
        before.put(address, name(address));
        waiting.addAll(namedAfter(address));
      }
    }
    if (program.getSymbolTable().getPrimarySymbol(place) == null) {
      before.put(place, null);
    }
  }

  List<Function> functions() {
    return before.keySet().stream()
        .map(program.getFunctionManager()::getFunctionAt)
        .filter(Objects::nonNull)
        .toList();
  }

  /**
   * Returns null if the names are not all known. Only with {@code renames} may any have changed.
   */
  Respelling compare(boolean renames) {
    if (before.size() > MOST_NAMES || before.containsValue(null)) {
      return null;
    }
    Map<String, String> renamed = new HashMap<>();
    Set<String> names = new TreeSet<>();
    boolean isUnambiguous = true;
    for (Map.Entry<Address, String> old : before.entrySet()) {
      String now = renames ? name(old.getKey()) : old.getValue();
      names.addAll(List.of(old.getValue(), now));
      isUnambiguous &= now.equals(renamed.computeIfAbsent(old.getValue(), unused -> now));
    }
    renamed.entrySet().removeIf(name -> name.getKey().equals(name.getValue()));
    List<Symbol> namesakes = renames ? namesakes(names) : List.of();
    return new Respelling(
        names,
        words(names),
        renamed,
        isUnambiguous && namesakes.isEmpty() && names.stream().allMatch(PLAIN.asMatchPredicate()),
        namesakes.stream().anyMatch(symbol -> symbol.getSymbolType() == SymbolType.FUNCTION)
            || renames && functions().stream().anyMatch(this::holdsOthers));
  }

  private String name(Address address) {
    Symbol symbol = program.getSymbolTable().getPrimarySymbol(address);
    String name =
        symbol == null ? SymbolUtilities.getDynamicName(program, address) : symbol.getName();
    return Objects.requireNonNullElse(name, address.toString());
  }

  /** Returns a function's thunks or what it is a thunk of, and pointers to it or into the data. */
  private List<Address> namedAfter(Address address) {
    List<Address> found = new ArrayList<>();
    Function function = program.getFunctionManager().getFunctionAt(address);
    if (function != null) {
      Address[] thunks = function.getFunctionThunkAddresses(false);
      found.addAll(thunks == null ? List.of() : List.of(thunks));
      if (function.isThunk()) {
        found.add(function.getThunkedFunction(false).getEntryPoint());
      }
    }
    Data data = program.getListing().getDefinedDataAt(address);
    if (data != null) {
      AddressSet inside = new AddressSet(address, data.getMaxAddress());
      program
          .getReferenceManager()
          .getReferenceDestinationIterator(inside, true)
          .forEach(found::add);
    }
    for (Reference reference : program.getReferenceManager().getReferencesTo(address)) {
      Address from = reference.getFromAddress();
      Data pointer =
          reference.getReferenceType().isData() && from.isMemoryAddress()
              ? program.getListing().getDefinedDataAt(from)
              : null;
      if (pointer != null && pointer.isPointer()) {
        found.add(from);
      }
    }
    return found;
  }

  /** Returns the other symbols that have one of the names. */
  private List<Symbol> namesakes(Set<String> names) {
    List<Symbol> found = new ArrayList<>();
    for (String name : names) {
      for (Symbol symbol : Names.related(program, name)) {
        if (symbol.getName().equals(name) && !before.containsKey(symbol.getAddress())) {
          found.add(symbol);
        }
      }
    }
    return found;
  }

  /** A function can be the namespace of a class or of a lambda. */
  private boolean holdsOthers(Function function) {
    for (Symbol symbol : program.getSymbolTable().getSymbols(function)) {
      if (symbol.getSymbolType().isNamespace()) {
        return true;
      }
    }
    return false;
  }

  /** The decompiler replaces the odd characters of a name, but keeps its letters and digits. */
  private static Set<String> words(Set<String> names) {
    Set<String> words = new TreeSet<>();
    for (String name : names) {
      String word =
          PLAIN.matcher(name).matches()
              ? name
              : Stream.of(name.split("<", 2)[0].split("\\P{Alnum}+"))
                  .max(Comparator.comparingInt(String::length))
                  .orElse("");
      if (word.isEmpty()) {
        return null;
      }
      words.add(word);
    }
    return words;
  }
}
