package ghidraguard.text;

import java.nio.charset.Charset;
import java.util.BitSet;
import java.util.stream.IntStream;

/**
 * The characters in everyday use in a language of East Asia: the first level of its national
 * character set. A third of all 16-bit numbers are Han or Hangul, but few are among these.
 */
enum Repertoire {
  SIMPLIFIED_CHINESE("GB2312", 0xb0, 0xd7),
  TRADITIONAL_CHINESE("Big5", 0xa4, 0xc6),
  JAPANESE("EUC-JP", 0xb0, 0xcf, 0xa4, 0xa5),
  KOREAN("EUC-KR", 0xb0, 0xc8);

  private final BitSet characters = new BitSet();

  /** {@code rows} are pairs of a first and a last leading byte. */
  Repertoire(String name, int... rows) {
    Charset charset = Charset.forName(name);
    for (int pair = 0; pair < rows.length; pair += 2) {
      for (int code = rows[pair] << 8; code < rows[pair + 1] + 1 << 8; code++) {
        String decoded = new String(new byte[] {(byte) (code >> 8), (byte) code}, charset);
        characters.set(decoded.charAt(0));
      }
    }
  }

  /** Whether it has all of the letters, but for one in eight. */
  boolean covers(int[] letters) {
    return IntStream.of(letters).filter(it -> !characters.get(it)).count() <= letters.length / 8;
  }
}
