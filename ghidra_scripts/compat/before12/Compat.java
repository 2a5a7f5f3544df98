package ghidraguard.compat;

import ghidra.app.script.GhidraScript;
import ghidra.app.script.GhidraState;
import ghidra.app.util.importer.AutoImporter;
import ghidra.app.util.importer.LcsHintLoadSpecChooser;
import ghidra.app.util.importer.LoadSpecChooser;
import ghidra.app.util.importer.LoaderArgsOptionChooser;
import ghidra.app.util.importer.MessageLog;
import ghidra.app.util.importer.SingleLoaderFilter;
import ghidra.app.util.opinion.LoadResults;
import ghidra.app.util.opinion.Loader;
import ghidra.program.model.address.Address;
import ghidra.program.model.data.DataType;
import ghidra.program.model.data.DataTypeManager;
import ghidra.program.model.lang.CompilerSpec;
import ghidra.program.model.listing.CodeUnit;
import ghidra.program.model.listing.Listing;
import ghidra.program.model.listing.Program;
import ghidra.util.task.TaskMonitor;
import java.io.PrintWriter;
import mdemangler.MDException;
import mdemangler.MDMang;

/** What differs between Ghidra's versions, for 10.3 to 11.x. Its twin is in {@code since12}. */
public final class Compat {
  /** Whether a headless script's {@code println} skips the script's writer. */
  public static final boolean SCRIPTS_PRINT_ONLY_TO_LOG = true;

  private Compat() {}

  /** Loads a file as a program outside any project, which {@code consumer} must release. */
  public static Program load(Loadable recipe, Object consumer, TaskMonitor monitor)
      throws Exception {
    CompilerSpec target = recipe.target();
    LoadSpecChooser chooser =
        target == null
            ? LoadSpecChooser.CHOOSE_THE_FIRST_PREFERRED
            : new LcsHintLoadSpecChooser(target.getLanguage(), target);
    LoadResults<Program> results =
        AutoImporter.importFresh(
            recipe.file(),
            null,
            "/",
            consumer,
            new MessageLog(),
            monitor,
            recipe.loaders(),
            chooser,
            null,
            new LoaderArgsOptionChooser(new SingleLoaderFilter(Loader.class, recipe.options())));
    results.releaseNonPrimary(consumer);
    return results.getPrimaryDomainObject();
  }

  /** Sets the comment in a slot: {@code EOL}, {@code PRE}, {@code POST} and so on. */
  public static void setComment(Listing listing, Address address, String slot, String comment) {
    listing.setComment(address, commentType(slot), comment);
  }

  /** Returns the comment in a slot, or null. */
  public static String comment(Listing listing, Address address, String slot) {
    return listing.getComment(commentType(slot), address);
  }

  private static int commentType(String slot) {
    return switch (slot) {
      case "EOL" -> CodeUnit.EOL_COMMENT;
      case "PRE" -> CodeUnit.PRE_COMMENT;
      case "POST" -> CodeUnit.POST_COMMENT;
      case "PLATE" -> CodeUnit.PLATE_COMMENT;
      case "REPEATABLE" -> CodeUnit.REPEATABLE_COMMENT;
      default -> throw new IllegalArgumentException(slot);
    };
  }

  /** Removes a type, and tells whether it went. */
  public static boolean removeType(DataTypeManager types, DataType type) {
    return types.remove(type, TaskMonitor.DUMMY);
  }

  /** Returns what a symbol of MSVC means, or null. */
  public static String demangleMicrosoft(MDMang demangler, String symbol) {
    try {
      return demangler.demangle(symbol, false).toString();
    } catch (MDException | RuntimeException | StackOverflowError malformed) {
      return null;
    }
  }

  /** Runs a script to its end. */
  public static void execute(
      GhidraScript script, GhidraState state, TaskMonitor monitor, PrintWriter output)
      throws Exception {
    script.execute(state, monitor, output);
  }
}
