package ghidraguard.compat;

import ghidra.app.script.GhidraScript;
import ghidra.app.script.GhidraState;
import ghidra.app.script.ScriptControls;
import ghidra.app.util.importer.ProgramLoader;
import ghidra.app.util.opinion.LoadResults;
import ghidra.program.model.address.Address;
import ghidra.program.model.data.DataType;
import ghidra.program.model.data.DataTypeManager;
import ghidra.program.model.lang.CompilerSpec;
import ghidra.program.model.listing.CommentType;
import ghidra.program.model.listing.Listing;
import ghidra.program.model.listing.Program;
import ghidra.util.task.TaskMonitor;
import java.io.PrintWriter;
import mdemangler.MDException;
import mdemangler.MDMang;

/** What differs between Ghidra's versions, for 12.x. Its twin is in {@code before12}. */
public final class Compat {
  /** Whether a headless script's {@code println} skips the script's writer. */
  public static final boolean SCRIPTS_PRINT_ONLY_TO_LOG = false;

  private Compat() {}

  /** Loads a file as a program outside any project, which {@code consumer} must release. */
  public static Program load(Loadable recipe, Object consumer, TaskMonitor monitor)
      throws Exception {
    CompilerSpec target = recipe.target();
    ProgramLoader.Builder loader =
        ProgramLoader.builder()
            .source(recipe.file())
            .loaders(recipe.loaders())
            .loaderArgs(recipe.options())
            .monitor(monitor);
    if (target != null) {
      loader.language(target.getLanguage()).compiler(target);
    }
    try (LoadResults<Program> results = loader.load()) {
      return results.getPrimaryDomainObject(consumer);
    }
  }

  /** Sets the comment in a slot: {@code EOL}, {@code PRE}, {@code POST} and so on. */
  public static void setComment(Listing listing, Address address, String slot, String comment) {
    listing.setComment(address, CommentType.valueOf(slot), comment);
  }

  /** Returns the comment in a slot, or null. */
  public static String comment(Listing listing, Address address, String slot) {
    return listing.getComment(CommentType.valueOf(slot), address);
  }

  /** Removes a type, and tells whether it went. */
  public static boolean removeType(DataTypeManager types, DataType type) {
    return types.remove(type);
  }

  /** Returns what a symbol of MSVC means, or null. */
  public static String demangleMicrosoft(MDMang demangler, String symbol) {
    try {
      demangler.setMangledSymbol(symbol);
      return demangler.demangle().toString();
    } catch (MDException | RuntimeException | StackOverflowError malformed) {
      return null;
    }
  }

  /** Runs a script to its end. */
  public static void execute(
      GhidraScript script, GhidraState state, TaskMonitor monitor, PrintWriter output)
      throws Exception {
    script.execute(state, new ScriptControls(output, output, true, monitor));
  }
}
