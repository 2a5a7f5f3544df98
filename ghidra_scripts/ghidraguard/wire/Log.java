package ghidraguard.wire;

import ghidra.app.script.ScriptMessage;
import ghidra.util.ErrorLogger;
import ghidraguard.compat.Compat;
import java.util.function.BiConsumer;

/** Ghidra's log, written to {@link System#err} so that a script's run can capture it. */
public final class Log implements ErrorLogger {
  public static final Log INSTANCE = new Log();

  private static final ThreadLocal<BiConsumer<String, Throwable>> WATCHER = new ThreadLocal<>();

  private Log() {}

  /** Runs {@code work}, and shows {@code watcher} the exceptions that it logs on this thread. */
  public static void watchingErrors(BiConsumer<String, Throwable> watcher, Runnable work) {
    WATCHER.set(watcher);
    try {
      work.run();
    } finally {
      WATCHER.remove();
    }
  }

  @Override
  public void trace(Object source, Object message) {}

  @Override
  public void trace(Object source, Object message, Throwable thrown) {}

  @Override
  public void debug(Object source, Object message) {}

  @Override
  public void debug(Object source, Object message, Throwable thrown) {}

  @Override
  public void info(Object source, Object message) {
    write("INFO", message, null);
  }

  @Override
  public void info(Object source, Object message, Throwable thrown) {
    write("INFO", message, thrown);
  }

  @Override
  public void warn(Object source, Object message) {
    write("WARN", message, null);
  }

  @Override
  public void warn(Object source, Object message, Throwable thrown) {
    write("WARN", message, thrown);
  }

  @Override
  public void error(Object source, Object message) {
    write("ERROR", message, null);
  }

  @Override
  public void error(Object source, Object message, Throwable thrown) {
    write("ERROR", message, thrown);
    if (WATCHER.get() != null) {
      WATCHER.get().accept(String.valueOf(message), thrown);
    }
  }

  private static void write(String level, Object message, Throwable thrown) {
    // Analyzers catch everything and log it, so this may be the only sign of a full heap.
    Exit.ifOutOfMemory(thrown);
    WriteErrors.note(message, thrown);
    if (message instanceof ScriptMessage printed) {
      if (Compat.SCRIPTS_PRINT_ONLY_TO_LOG) {
        System.err.println(printed.getFormattedMessage());
      }
    } else {
      System.err.println(level + " " + message);
    }
    if (thrown != null) {
      thrown.printStackTrace();
    }
  }
}
