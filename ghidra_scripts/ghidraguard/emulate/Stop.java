package ghidraguard.emulate;

import ghidraguard.wire.Failure;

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

  /**
   * Makes a stop of whatever Ghidra throws at odd code, so that one instruction fails no search.
   */
  static Stop from(RuntimeException thrown, String subject) {
    return thrown instanceof Stop stop
        ? stop
        : Reason.INSTRUCTION.because("%s cannot be run: %s", subject, Failure.reason(thrown));
  }

  private Stop(Reason reason, String message) {
    super(message, null, false, false);
    this.reason = reason;
  }
}
