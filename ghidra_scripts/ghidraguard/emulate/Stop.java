package ghidraguard.emulate;

/** Why emulation cannot go on. */
final class Stop extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** The reasons, as a result spells them in lower case. */
  enum Reason {
    IMPORT,
    INSTRUCTION,
    UNDEFINED,
    FAULT,
    STEPS,
    MEMORY;

    Stop because(String format, Object... values) {
      return new Stop(this, String.format(format, values));
    }
  }

  final Reason reason;

  private Stop(Reason reason, String message) {
    super(message, null, false, false);
    this.reason = reason;
  }
}
