package ghidraguard.read;

import ghidra.program.model.address.Address;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Program;
import ghidra.program.model.symbol.Reference;
import ghidra.program.model.symbol.ReferenceManager;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** What several ops go through. */
public final class Listings {
  /** The places beside an address where a comment can stand. */
  public static final List<String> COMMENT_SLOTS =
      List.of("PLATE", "PRE", "EOL", "POST", "REPEATABLE");

  private Listings() {}

  /** Returns the functions in memory by address, then the imported ones. */
  public static List<Function> functions(Program program) {
    List<Function> functions = new ArrayList<>();
    program.getFunctionManager().getFunctions(true).forEach(functions::add);
    program.getFunctionManager().getExternalFunctions().forEach(functions::add);
    return functions;
  }

  /** Returns the references that leave a function's whole body. */
  public static List<Reference> referencesFrom(Function function) {
    ReferenceManager manager = function.getProgram().getReferenceManager();
    List<Reference> references = new ArrayList<>();
    if (!function.isExternal()) {
      for (Address source : manager.getReferenceSourceIterator(function.getBody(), true)) {
        Collections.addAll(references, manager.getReferencesFrom(source));
      }
    }
    return references;
  }
}
