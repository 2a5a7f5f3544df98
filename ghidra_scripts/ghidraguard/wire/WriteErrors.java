package ghidraguard.wire;

import java.io.IOException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Why the system has refused a write. Ghidra often wraps that, or only logs it in another thread
 * and later fails with words such as "Save not allowed".
 */
public final class WriteErrors {
  private static final Pattern CAUSE =
      Pattern.compile(
          "No space left on device|Disk quota exceeded|File too large|Input/output error"
              + "|Read-only file system");

  private static volatile String lastLogged;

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

  /** Returns why a save has failed, by the system's words if it or the log has any. */
  public static String explain(Throwable thrown) {
    String cause = in(thrown);
    String logged = lastLogged;
    forget();
    return cause != null ? cause : logged != null ? logged : Failure.reason(thrown);
  }

  /** For when what was logged has been dealt with. */
  public static void forget() {
    lastLogged = null;
  }

  static void note(Object message, Throwable thrown) {
    String cause = in(message instanceof Throwable alone ? alone : thrown);
    if (cause != null) {
      lastLogged = cause;
    }
  }
}
