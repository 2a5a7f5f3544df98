package ghidraguard.wire;

/** Whether this JVM must not be used again, for a reason that is not to hide a request's own. */
public final class Unsound {
  private static volatile String why;

  private Unsound() {}

  /** Makes the next failure fatal, or else the next request. */
  public static void because(String reason) {
    why = reason;
  }

  static void check() {
    if (why != null) {
      throw Kind.FATAL.because("%s", why);
    }
  }

  static Failure fatalIfSo(Failure failure) {
    return why == null ? failure : Kind.FATAL.because("%s", failure.getMessage());
  }
}
