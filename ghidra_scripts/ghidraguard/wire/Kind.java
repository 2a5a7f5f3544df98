package ghidraguard.wire;

import java.util.Locale;

/** What went wrong, as the caller sorts it. */
public enum Kind {
  BAD_ARGUMENT,
  NOT_FOUND,
  GHIDRA_ERROR,
  TIMEOUT,
  DENIED,
  BUSY,
  CANCELLED,
  /** This JVM must not be used again. */
  FATAL,
  OUT_OF_MEMORY,
  ERROR;

  /** Returns a failure of this kind, with a message formatted as by {@link String#format}. */
  public Failure because(String format, Object... values) {
    return new Failure(this, String.format(format, values));
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
