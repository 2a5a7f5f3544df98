package ghidraguard.emulate;

/** What is noted of a byte, as bits. */
final class Notes {
  /** Arithmetic made it, as opposed to moving and shifting. */
  static final int COMPUTED = 1;

  // Why it is unknown.
  static final int NO_ARGUMENT = 2;
  static final int UNSET_MEMORY = 4;
  static final int UNSET_REGISTER = 8;

  // Only in memory.
  static final int WRITTEN = 16;

  /** Written since the last search for strings. */
  static final int FRESH = 32;

  /** The program may not write it. */
  static final int LOCKED = 64;

  /** A model of a library's function wrote it. */
  static final int BY_LIBRARY = 128;

  static final int OF_MEMORY = WRITTEN | FRESH | LOCKED | BY_LIBRARY;

  private Notes() {}

  /** Repeats notes for each of eight bytes. */
  static long spread(int notes) {
    return notes * 0x0101010101010101L;
  }

  /** Joins the notes of eight bytes. */
  static int gathered(long notes) {
    long joined = notes | notes >>> 32;
    joined |= joined >>> 16;
    return (int) (joined | joined >>> 8) & 0xff;
  }
}
