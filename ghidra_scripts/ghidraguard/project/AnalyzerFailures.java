package ghidraguard.project;

import ghidra.app.plugin.core.analysis.AutoAnalysisManager;
import ghidra.app.plugin.core.analysis.AutoAnalysisManagerListener;
import ghidraguard.wire.Failure;
import ghidraguard.wire.Log;
import ghidraguard.wire.Request;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Ghidra goes on after an analyzer has failed, and only logs it. This tells the caller. */
final class AnalyzerFailures {
  private static final int MOST_SHOWN = 5;
  private static final int MOST_CHARS = 300;

  /** Only some versions of Ghidra log the title. */
  private static final Pattern CRASH =
      Pattern.compile("(?:Analyzer Error: )?Analysis Task: (.*?) - ");

  /** Most of the analyzers' log is remarks on single places, which any sound program gets. */
  private static final Pattern LOST_WORK =
      Pattern.compile("(?i)^[\\w.$]+(?:Exception|Error)\\b|\\b(?:open|opening|missing) archive\\b");

  private final Set<String> failures = new LinkedHashSet<>();

  private AnalyzerFailures() {}

  /** Runs the analyzers that are due, and warns of those that failed. */
  static void analyseAndWarn(AutoAnalysisManager manager, Request request) {
    AnalyzerFailures found = new AnalyzerFailures();
    // The log is cleared as soon as the listeners know that the analysis has ended.
    AutoAnalysisManagerListener listener = listener(() -> found.read(manager));
    manager.addListener(listener);
    try {
      Log.watchingErrors(found::hear, () -> manager.startAnalysis(request.monitor()));
    } finally {
      manager.removeListener(listener);
    }
    found.failures.stream()
        .limit(MOST_SHOWN)
        .forEach(
            failure ->
                request.warn(
                    "analyzer_failed",
                    "an analyzer failed, so names, types or references may be missing: %s",
                    failure.substring(0, Math.min(failure.length(), MOST_CHARS))));
  }

  private void hear(String message, Throwable thrown) {
    Matcher crash = CRASH.matcher(message);
    if (crash.lookingAt() && thrown != null) {
      failures.add(crash.group(1) + "> " + Failure.reason(thrown));
    }
  }

  private void read(AutoAnalysisManager manager) {
    manager
        .getMessageLog()
        .toString()
        .lines()
        .filter(LOST_WORK.asPredicate())
        .forEach(failures::add);
  }

  /** Its one method has other parameters in Ghidra 10 than in 11. */
  private static AutoAnalysisManagerListener listener(Runnable onEnd) {
    Class<AutoAnalysisManagerListener> type = AutoAnalysisManagerListener.class;
    InvocationHandler handler =
        (self, method, args) ->
            switch (method.getName()) {
              case "equals" -> self == args[0];
              case "analysisEnded" -> {
                onEnd.run();
                yield null;
              }
              default -> method.invoke(onEnd, args);
            };
    return type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, handler));
  }
}
