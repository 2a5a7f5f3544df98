package ghidraguard.wire;

/** Whether this JVM must not be used again, for a reason that is not to hide a request's own. */
public final class Unsound {
  private static volatile Finding finding;

  private record Finding(String why, Thread finder) {}

  private Unsound() {}

  /** Makes the failure of this thread's request fatal, or else the next request. */
  public static void because(String reason) {
    finding = new Finding(reason, Thread.currentThread());
  }

  static void check() {
    if (finding != null) {
      throw Kind.FATAL.because("%s", finding.why());
    }
  }

  /** All callers get the words of a fatal failure, so that of another request stays as it is. */
  static Failure fatalIfSo(Failure failure) {
    boolean isOwn = finding != null && finding.finder().equals(Thread.currentThread());
    return isOwn ? Kind.FATAL.because("%s", failure.getMessage()) : failure;
  }
}
