package ghidraguard.text;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.function.Consumer;

/**
 * Printable characters, some beyond ASCII, and a NUL. {@code end} lies after the NUL, and {@code
 * followsNul} tells that the start is no guess.
 */
record Run(int start, int end, boolean followsNul) {
  /** Finds the runs from the position of {@code bytes} on. */
  static void find(ByteBuffer bytes, Encoding encoding, Consumer<Run> take) {
    int start = bytes.position();
    boolean followsNul = true;
    boolean isAscii = true;
    while (bytes.remaining() >= encoding.unit) {
      int character = encoding.next(bytes);
      if (isPrintable(character)) {
        isAscii &= character < 0x80;
        continue;
      }
      if (character == 0 && !isAscii) {
        take.accept(new Run(start, bytes.position(), followsNul));
      }
      start = bytes.position();
      followsNul = character == 0;
      isAscii = true;
    }
  }

  private static boolean isPrintable(int character) {
    if (character < 0x80) {
      return character >= ' ' ? character != 0x7f : "\t\n\r\u001b".indexOf(character) >= 0;
    }
    return switch (Character.getType(character)) {
      case Character.CONTROL, Character.SURROGATE, Character.PRIVATE_USE, Character.UNASSIGNED ->
          false;
      default -> true;
    };
  }

  /** Returns the characters, without the NUL. */
  int[] text(ByteBuffer bytes, Encoding encoding) {
    ByteBuffer own = bytes.slice(start, end - start - encoding.unit).order(bytes.order());
    int[] text = new int[own.remaining()];
    int length = 0;
    while (own.hasRemaining()) {
      text[length++] = encoding.next(own);
    }
    return Arrays.copyOf(text, length);
  }
}
