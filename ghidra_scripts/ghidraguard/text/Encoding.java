package ghidraguard.text;

import java.nio.ByteBuffer;

/** A form of Unicode in memory. */
enum Encoding {
  UTF_8(1),
  UTF_32(4),
  UTF_16(2);

  static final int INVALID = -1;

  /** The least code point that may take 2, 3 and 4 bytes of UTF-8. */
  private static final int[] LEAST = {0x80, 0x800, 0x10000};

  final int unit;

  Encoding(int unit) {
    this.unit = unit;
  }

  /** Takes a code point from {@code bytes}, or one unit that is {@link #INVALID}. */
  int next(ByteBuffer bytes) {
    return switch (this) {
      case UTF_8 -> nextOfBytes(bytes);
      case UTF_16 -> nextOfChars(bytes);
      case UTF_32 -> bytes.getInt();
    };
  }

  private static int nextOfChars(ByteBuffer bytes) {
    char first = bytes.getChar();
    boolean isPair =
        bytes.remaining() >= 2 && Character.isSurrogatePair(first, bytes.getChar(bytes.position()));
    return isPair ? Character.toCodePoint(first, bytes.getChar()) : first;
  }

  private static int nextOfBytes(ByteBuffer bytes) {
    int first = bytes.get();
    if (first >= 0) {
      return first;
    }
    int further = Integer.numberOfLeadingZeros(~first << 24) - 1;
    if (further < 1 || further > LEAST.length || further > bytes.remaining()) {
      return INVALID;
    }
    int codePoint = first & (0x3f >> further);
    for (int i = 0; i < further; i++) {
      int next = bytes.get(bytes.position() + i);
      if ((next & 0xc0) != 0x80) {
        return INVALID;
      }
      codePoint = codePoint << 6 | next & 0x3f;
    }
    if (codePoint < LEAST[further - 1]) {
      return INVALID;
    }
    bytes.position(bytes.position() + further);
    return codePoint;
  }
}
