package ghidraguard.edit;

import ghidra.program.model.address.Address;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Program;
import ghidraguard.read.FunctionNames;
import ghidraguard.read.FunctionSummary;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Works out which answers about a program one change can have altered. */
final class Reach {
  private final Program program;
  private final Spellings spellings;
  private final List<Address> places = new ArrayList<>();
  private boolean isKnown = true;

  /**
   * All that a change can have altered.
   *
   * @param aspects which of names, comments, signatures, operands and imports it touched
   * @param code the functions whose own C is outdated
   * @param mentions words that outdate the C of any function that has them
   * @param renamed words that only have to be replaced, where they stand for a symbol
   * @param functions the rows of the table of functions as they are now; null if others changed too
   */
  record Report(
      Set<String> aspects,
      Set<String> code,
      Set<String> mentions,
      Map<String, String> renamed,
      List<FunctionSummary> functions) {}

  Reach(Program program) {
    this.program = program;
    spellings = new Spellings(program);
  }

  /** Looks at a place before its facts are changed. */
  void watch(String subject, Address address) {
    places.add(address);
    if (subject.equals("symbol") || subject.equals("function")) {
      spellings.watch(address);
    }
  }

  /** Says that the change can show anywhere. */
  void giveUp() {
    isKnown = false;
  }

  /** Returns null if the changes can show anywhere. */
  Report after(List<Step.Change> all) {
    List<Step.Change> changes = all.stream().filter(Step.Change::isReal).toList();
    boolean renames = has(changes, "symbol", ".*");
    Spellings.Respelling now = showsAnywhere(changes) ? null : spellings.compare(renames);
    if (now == null || now.words() == null) {
      return null;
    }
    // A function's locals are all of it that its callers do not show.
    boolean showsInCallers =
        has(changes, "symbol", "namespace")
            || has(changes, "function", "(?!(type of |comment on )?local ).*");
    boolean outdatesUsers = showsInCallers || renames && !now.isUnambiguous();
    FunctionNames names = new FunctionNames(program);
    return new Report(
        aspects(changes, now.names()),
        outdatedCode(renames && !has(changes, "function", ".*")),
        outdatesUsers ? now.words() : Set.of(),
        outdatesUsers ? Map.of() : now.renamed(),
        now.showsInOtherRows()
            ? null
            : spellings.functions().stream().map(it -> FunctionSummary.of(it, names)).toList());
  }

  private boolean showsAnywhere(List<Step.Change> changes) {
    return !isKnown
        || has(changes, "function", "inline|no_return")
        // Typing `this` can turn a namespace into a class, for all of its functions.
        || has(changes, "symbol", "namespace") && has(changes, "function", ".*")
        || functionsAround().anyMatch(Function::isInline)
        || has(changes, "symbol", ".*") && places.stream().anyMatch(this::hasNoOwnName);
  }

  /** The C shows such a place in more ways than can be listed. */
  private boolean hasNoOwnName(Address place) {
    return place.isExternalAddress() || program.getSymbolTable().getPrimarySymbol(place) == null;
  }

  private Stream<Function> functionsAround() {
    return places.stream()
        .map(program.getFunctionManager()::getFunctionContaining)
        .filter(Objects::nonNull);
  }

  /** A function's own name is replaced in its C, as it is in any other. */
  private Set<String> outdatedCode(boolean onlyRenames) {
    return functionsAround()
        .map(Function::getEntryPoint)
        .filter(entry -> !onlyRenames || !places.contains(entry))
        .map(Address::toString)
        .collect(Collectors.toSet());
  }

  private Set<String> aspects(List<Step.Change> changes, Set<String> names) {
    Set<String> aspects = new TreeSet<>();
    changes.forEach(change -> aspects.add(aspect(change)));
    if (aspects.contains("names") && names.stream().anyMatch(this::namesAnImport)) {
      aspects.add("imports");
    }
    return aspects;
  }

  /** What counts as a stub of an import goes by its name. */
  private boolean namesAnImport(String name) {
    return program.getSymbolTable().getExternalSymbols(name).hasNext();
  }

  private static boolean has(List<Step.Change> changes, String subject, String field) {
    return changes.stream()
        .anyMatch(it -> it.subject().equals(subject) && it.field().matches(field));
  }

  private static String aspect(Step.Change change) {
    return switch (change.subject()) {
      case "symbol" -> "names";
      case "comment" -> "comments";
      case "function" -> "signatures";
      default -> "operands";
    };
  }
}
