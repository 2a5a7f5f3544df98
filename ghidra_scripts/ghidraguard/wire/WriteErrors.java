package ghidraguard.wire;

import java.io.IOException;
import java.util.concurrent.atomic.AtomicReference;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Why the system has refused a write. Ghidra often wraps that, or only logs it and goes on, or
 * later fails with words such as "Save not allowed".
 */
public final class WriteErrors {
  private static final Pattern CAUSE =
      Pattern.compile(
          "No space left on device|Disk quota exceeded|File too large|Input/output error"
              + "|Read-only file system");

  /** How the engine words a failed write of which Ghidra tells it no cause. */
  private static final Pattern UNEXPLAINED = Pattern.compile("Ghidra could not (save|write)");

  /** The thread that copies a program's file ahead of its next save. It can spoil only that. */
  private static final String COPIER = "Pre-Save";

  private static final AtomicReference<String> OF_THE_COPIER = new AtomicReference<>();
  private static volatile Logged latest = new Logged(null);

  /** Each is another object, so that a request can tell whether one has come since it began. */
  record Logged(String cause) {}

  private WriteErrors() {}

  /** Returns the system's words among the causes of a throwable, or null. */
  public static String in(Throwable thrown) {
    for (Throwable cause = thrown; cause != null; cause = cause.getCause()) {
      Matcher words = CAUSE.matcher(String.valueOf(cause.getMessage()));
      if (cause instanceof IOException && words.find()) {
        return words.group();
      }
    }
    return null;
  }

  /** Returns why a save has failed, in the system's words if there are any. */
  public static String ofSave(Throwable thrown) {
    String own = in(thrown);
    String copiers = OF_THE_COPIER.getAndSet(null);
    return own != null ? own : copiers != null ? copiers : Failure.reason(thrown);
  }

  /** For when a copy that failed has been begun again. */
  public static void forgetTheCopiers() {
    OF_THE_COPIER.set(null);
  }

  /** Says whether a failure is, or wraps, that of a write. */
  static boolean isOne(Failure failure) {
    return CAUSE.matcher(failure.getMessage()).find()
        || UNEXPLAINED.matcher(failure.getMessage()).find();
  }

  static Logged latest() {
    return latest;
  }

  static void note(Object message, Throwable thrown) {
    String cause = in(message instanceof Throwable alone ? alone : thrown);
    if (cause == null) {
      return;
    }
    if (Thread.currentThread().getName().equals(COPIER)
        || String.valueOf(message).contains("Pre-save")) {
      OF_THE_COPIER.set(cause);
    } else {
      latest = new Logged(cause);
    }
  }
}
