package ghidraguard.edit;

import ghidra.program.model.address.Address;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Program;
import ghidraguard.read.FunctionNames;
import ghidraguard.read.FunctionSummary;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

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
    boolean moves = has(changes, "symbol", "namespace");
    // A function's locals are all of it that its callers do not show.
    boolean showsInCallers = moves || has(changes, "function", "(?!(type of )?local ).*");
    boolean hasVariables = has(changes, "function", ".*");
    // Typing `this` can turn a namespace into a class, for all of its functions.
    if (!isKnown || has(changes, "function", "inline|no_return") || moves && hasVariables) {
      return null;
    }

    Set<String> code = new TreeSet<>();
    for (Address place : places) {
      Function around = program.getFunctionManager().getFunctionContaining(place);
      // Without a symbol, the C shows an address in more ways than can be listed.
      boolean isBare = program.getSymbolTable().getPrimarySymbol(place) == null;
      if (around != null && around.isInline() || renames && (isBare || place.isExternalAddress())) {
        return null;
      }
      boolean isItsName = renames && around != null && around.getEntryPoint().equals(place);
      if (around != null && (hasVariables || !isItsName)) {
        code.add(around.getEntryPoint().toString());
      }
    }

    Spellings.Respelling now = spellings.compare(renames);
    if (now == null || now.words() == null) {
      return null;
    }
    boolean isReplaceable = now.isUnambiguous() && !showsInCallers;
    Set<String> aspects = new TreeSet<>();
    changes.forEach(change -> aspects.add(aspect(change)));
    if (renames && now.names().stream().anyMatch(this::namesAnImport)) {
      aspects.add("imports");
    }
    FunctionNames names = new FunctionNames(program);
    return new Report(
        aspects,
        code,
        showsInCallers || renames && !isReplaceable ? now.words() : Set.of(),
        isReplaceable ? now.renamed() : Map.of(),
        now.showsInOtherRows()
            ? null
            : spellings.functions().stream().map(it -> FunctionSummary.of(it, names)).toList());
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
