package ghidraguard.wire;

/** An error with a message for the caller. */
public final class Failure extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final Kind kind;

  Failure(Kind kind, String message) {
    super(message, null, false, false);
    this.kind = kind;
  }

  /** Returns the kind as the protocol spells it. */
  public String kind() {
    return kind.toString();
  }

  /** Returns what a throwable has to say, on one line. */
  public static String reason(Throwable cause) {
    String message = cause.getMessage();
    String said =
        message == null || message.isBlank()
            ? cause.getClass().getSimpleName()
            : message.strip().replaceAll("\\s+", " ");
    String refusal = WriteErrors.in(cause);
    return refusal == null || said.contains(refusal) ? said : said + ": " + refusal;
  }
}
