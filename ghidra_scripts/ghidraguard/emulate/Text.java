package ghidraguard.emulate;

import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;

/** Text in emulated memory, from {@code start} to before {@code end}, in units of 1 or 2 bytes. */
record Text(String value, long start, long end, int unit) {
  static final int MOST_BYTES = 64 << 10;

  /** Returns the UTF-8 or UTF-16 that starts here and ends in a zero or in nothing, or null. */
  static Text at(Memory memory, long start) {
    boolean isWide = isCharacter(memory, start, 2) && isCharacter(memory, start + 2, 2);
    int unit = isWide ? 2 : 1;
    long end = start;
    while (end - start < MOST_BYTES
        && (isCharacter(memory, end, unit) || !isWide && memory.peek(end) >= 0x80)) {
      end += unit;
    }
    return end == start || memory.peek(end) > 0 ? null : between(memory, start, end, unit);
  }

  /** Returns the size of the characters in the text around one. */
  static int unitAround(Memory memory, long at) {
    boolean hasWideNeighbour = isCharacter(memory, at + 2, 2) || isCharacter(memory, at - 2, 2);
    return hasWideNeighbour && isCharacter(memory, at, 2) && !isCharacter(memory, at - 1, 1)
        ? 2
        : 1;
  }

  /** Returns null if the bytes are not well formed. */
  static Text between(Memory memory, long start, long end, int unit) {
    byte[] bytes = new byte[(int) (end - start)];
    for (int i = 0; i < bytes.length; i++) {
      bytes[i] = (byte) memory.peek(start + i);
    }
    String value = new String(bytes, charset(unit));
    return value.indexOf(0xfffd) < 0 ? new Text(value, start, end, unit) : null;
  }

  /** Tells whether a printable character of ASCII lies here. */
  static boolean isCharacter(Memory memory, long at, int unit) {
    int value = memory.peek(at);
    return (value >= ' ' && value <= '~' || value == '\t' || value == '\n' || value == '\r')
        && (unit == 1 || memory.peek(at + 1) == 0);
  }

  private static Charset charset(int unit) {
    return unit == 1 ? StandardCharsets.UTF_8 : StandardCharsets.UTF_16LE;
  }

  /** Returns its bytes, each as one character. */
  String raw() {
    return new String(value.getBytes(charset(unit)), StandardCharsets.ISO_8859_1);
  }

  /** Counts the bytes that have a note. */
  int count(Memory memory, int note) {
    int count = 0;
    for (long at = start; at < end; at++) {
      count += (memory.notes(at) & note) == 0 ? 0 : 1;
    }
    return count;
  }
}
