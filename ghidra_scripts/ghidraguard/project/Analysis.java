package ghidraguard.project;

import ghidra.app.plugin.core.analysis.AutoAnalysisManager;
import ghidra.app.plugin.core.string.NGramUtils;
import ghidra.app.script.GhidraScriptUtil;
import ghidra.framework.options.Options;
import ghidra.program.model.listing.Program;
import ghidra.util.SystemUtilities;
import ghidraguard.read.Findings;
import ghidraguard.text.UnicodeStrings;
import ghidraguard.wire.Args;
import ghidraguard.wire.Request;
import java.io.IOException;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Consumer;

/** Ghidra's auto-analysis. */
final class Analysis {
  private static final String RESOURCE_ANALYZER = "WindowsResourceReference";
  private static final String STRING_ANALYZER = "ASCII Strings";

  /** The {@code max_cpu} of each running analysis. They share one pool, so the lowest holds. */
  private static final List<Integer> THREAD_LIMITS = new ArrayList<>();

  private Analysis() {}

  /**
   * Analyses with the request's options. At the deadline it stops and marks the program; on any
   * failure the caller must throw the program away.
   */
  static void run(Program program, Request request) throws Exception {
    Args args = request.args();
    long maxCpu = args.has("max_cpu") ? args.integer("max_cpu") : 0;
    int usual = SystemUtilities.getDefaultThreadPoolSize();
    Integer threads = maxCpu > 0 ? (int) Math.min(maxCpu, usual) : usual;

    Findings.forget(program);
    int transaction = program.startTransaction("Analysis");
    try {
      changeThreadLimits(limits -> limits.add(threads));
      AutoAnalysisManager manager = AutoAnalysisManager.getAnalysisManager(program);
      AnalysisOptions.apply(program, args.object("analyzer_options"));
      prepareAnalyzers(program, manager);
      loadStringModel();
      manager.reAnalyzeAll(null);
      AnalyzerFailures.analyseAndWarn(manager, request);
      if (program.getOptions(Program.ANALYSIS_PROPERTIES).getBoolean(STRING_ANALYZER, true)) {
        UnicodeStrings.define(program, request.monitor());
      }

      request.checkWrites();
      boolean complete = !request.monitor().isCancelled();
      if (!request.timedOut()) {
        request.checkRunning();
      }
      Provenance.recordAnalysis(program, complete);
      Provenance.warnIfIncomplete(program, request);
    } finally {
      program.endTransaction(transaction, true);
      changeThreadLimits(limits -> limits.remove(threads));
    }
  }

  /**
   * One analyzer is a script. Starting the script framework and building it takes seconds, so it
   * runs only for a program that has resources for it to find.
   */
  private static void prepareAnalyzers(Program program, AutoAnalysisManager manager) {
    Options options = program.getOptions(Program.ANALYSIS_PROPERTIES);
    if (!options.contains(RESOURCE_ANALYZER) || !options.getBoolean(RESOURCE_ANALYZER, false)) {
      manager.initializeOptions();
    } else if (program.getSymbolTable().getSymbolIterator("Rsrc_*", true).hasNext()) {
      startScriptFramework();
      manager.initializeOptions();
    } else {
      options.setBoolean(RESOURCE_ANALYZER, false);
      manager.initializeOptions();
      options.setBoolean(RESOURCE_ANALYZER, true);
    }
  }

  /**
   * Ghidra keeps the model in static fields, without a lock. An analysis that scores strings while
   * another loads it takes any bytes for text. Once it is loaded, this does nothing.
   */
  private static synchronized void loadStringModel() {
    try {
      NGramUtils.startNewSession("StringModel.sng", false);
    } catch (IOException missing) {
      // The analyzer finds the same, and its failure becomes a warning.
    }
  }

  /** Only the first call starts it, and the others have to wait for that. */
  private static synchronized void startScriptFramework() {
    GhidraScriptUtil.acquireBundleHostReference();
  }

  /** Ghidra reads its own setting only once for each JVM, so the pool's size is set directly. */
  private static synchronized void changeThreadLimits(Consumer<List<Integer>> change)
      throws ReflectiveOperationException {
    change.accept(THREAD_LIMITS);
    if (!THREAD_LIMITS.isEmpty()) {
      Field size = AutoAnalysisManager.class.getDeclaredField("analysisSharedThreadPoolSize");
      size.setAccessible(true);
      size.setInt(null, Collections.min(THREAD_LIMITS));
    }
  }
}
