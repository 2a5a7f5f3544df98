package ghidraguard.text;

import ghidraguard.Bench;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.Charset;
import java.util.Arrays;

/** Whatever is found as a string is that string to Java too. */
public final class TextCheck {
  private TextCheck() {}

  /** Searches the input in each encoding. */
  public static void check(byte[] input) {
    for (Encoding encoding : Encoding.values()) {
      Charset charset =
          Charset.forName(encoding.name().replace('_', '-') + (encoding.unit > 1 ? "LE" : ""));
      ByteBuffer bytes = ByteBuffer.wrap(input).order(ByteOrder.LITTLE_ENDIAN);
      Run.find(
          bytes,
          encoding,
          run -> {
            int[] text = run.text(bytes, encoding);
            byte[] again = (new String(text, 0, text.length) + '\0').getBytes(charset);
            Bench.check(
                Arrays.equals(again, Arrays.copyOfRange(input, run.start(), run.end())),
                "misread as " + encoding);
            new Prose(text, input.length % 2 == 0).isLikely(encoding);
          });
    }
  }
}
