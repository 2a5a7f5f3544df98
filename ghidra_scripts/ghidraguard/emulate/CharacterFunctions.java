package ghidraguard.emulate;

import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.Locale;
import java.util.function.IntUnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** Models of classifying characters and reading numbers, in the locale "C". */
final class CharacterFunctions {
  /** The tables of glibc start here, for signed characters. */
  private static final int LOWEST = -128;

  private static final int ENTRIES = 384;
  private static final Pattern PREFIX = Pattern.compile("\\s*([-+]?)(0[xX](?=\\p{XDigit}))?");

  /** A class, with its bit in the table of glibc. */
  private record Group(String name, int glibc) {
    boolean has(int letter) {
      return letter >= 0
          && letter <= Byte.MAX_VALUE
          && Character.toString(letter).matches("\\p{" + name + "}");
    }
  }

  private static final List<Group> GROUPS =
      List.of(
          new Group("Upper", 0x100),
          new Group("Lower", 0x200),
          new Group("Alpha", 0x400),
          new Group("Digit", 0x800),
          new Group("XDigit", 0x1000),
          new Group("Space", 0x2000),
          new Group("Print", 0x4000),
          new Group("Graph", 0x8000),
          new Group("Blank", 1),
          new Group("Cntrl", 2),
          new Group("Punct", 4),
          new Group("Alnum", 8));

  private static final int[] CLASSES =
      IntStream.range(LOWEST, LOWEST + ENTRIES)
          .map(letter -> GROUPS.stream().filter(it -> it.has(letter)).mapToInt(Group::glibc).sum())
          .toArray();

  private CharacterFunctions() {}

  static void define() {
    for (Group group : GROUPS) {
      Library.define("is" + group.name.toLowerCase(Locale.ROOT), c -> classify(c, group));
    }
    Library.define("toupper", c -> upper(c.integer(0)));
    Library.define("tolower", c -> lower(c.integer(0)));
    Library.define("ctype_b_loc", c -> table(c, 2, letter -> CLASSES[letter - LOWEST]));
    Library.define("ctype_toupper_loc", c -> table(c, 4, letter -> upper(unsigned(letter))));
    Library.define("ctype_tolower_loc", c -> table(c, 4, letter -> lower(unsigned(letter))));
    Library.define("abs", c -> Math.abs(c.integer(0)));
    Library.define("atoi atol", c -> parse(c, 0, 10, true));
    Library.define("strtol", c -> parse(c, c.word(1), c.integer(2), true));
    Library.define("strtoul", c -> parse(c, c.word(1), c.integer(2), false));
  }

  private static int unsigned(int letter) {
    return letter < -1 ? letter & 0xff : letter;
  }

  private static int upper(int letter) {
    return letter >= 'a' && letter <= 'z' ? letter - 'a' + 'A' : letter;
  }

  private static int lower(int letter) {
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
  }

  private static long classify(Call call, Group group) {
    int letter = call.integer(0);
    return letter < 0 || letter > Byte.MAX_VALUE ? 0 : CLASSES[letter - LOWEST] & group.glibc;
  }

  /** Returns the address of a pointer into a table, which is made once for each path. */
  private static long table(Call call, int size, IntUnaryOperator entry) {
    return call.memory.once(
        call.name,
        () -> {
          ByteBuffer entries =
              ByteBuffer.allocate(ENTRIES * size + Integer.BYTES).order(ByteOrder.LITTLE_ENDIAN);
          for (int i = 0; i < ENTRIES; i++) {
            entries.putInt(i * size, entry.applyAsInt(LOWEST + i));
          }
          long pointer = call.memory.allocate(call.wordSize);
          call.put(pointer, call.memory.allocate(entries.array()) - LOWEST * size, call.wordSize);
          return pointer;
        });
  }

  private static long parse(Call call, long endPointer, int givenBase, boolean isSigned) {
    String text = call.text(0);
    Matcher prefix = PREFIX.matcher(text);
    prefix.lookingAt();
    boolean isHex = prefix.group(2) != null && givenBase % 16 == 0 && givenBase <= 16;
    int start = isHex ? prefix.end() : prefix.end(1);
    int base = isHex ? 16 : givenBase != 0 ? givenBase : text.startsWith("0", start) ? 8 : 10;
    int end =
        start
            + (int)
                text.chars().skip(start).takeWhile(it -> Character.digit(it, base) >= 0).count();
    if (endPointer != 0) {
      call.put(endPointer, call.word(0) + (end == start ? 0 : end), call.wordSize);
    }
    return end == start
        ? 0
        : fitted(call, prefix.group(1) + text.substring(start, end), base, isSigned);
  }

  private static long fitted(Call call, String digits, int base, boolean isSigned) {
    int bits = Byte.SIZE * (call.isWindows() ? Integer.BYTES : call.wordSize) - (isSigned ? 1 : 0);
    BigInteger value = digits.length() > 2 * Long.SIZE ? null : new BigInteger(digits, base);
    if (value == null || (isSigned ? value : value.abs()).bitLength() > bits) {
      throw call.unmodelled("a number that is out of range");
    }
    return value.longValue();
  }
}
