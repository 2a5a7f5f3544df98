package ghidraguard.emulate;

import java.nio.charset.StandardCharsets;
import java.util.Locale;
import java.util.Objects;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Models of {@code sprintf} and its kin, for integers, characters and strings. */
final class Format {
  private static final Pattern CONVERSION =
      Pattern.compile(
          "%([-0]{0,2})(\\d{1,4}|\\*)?(?:\\.(\\d{1,4}|\\*))?(hh|h|ll|l|z)?([diuxXocs])|%%?");

  private final Call call;
  private int next;
  private long printed;

  private Format(Call call, int format) {
    this.call = call;
    next = format;
  }

  static void define() {
    Library.define("sprintf wsprintfA", c -> print(c, 1, Long.MAX_VALUE, Long.MAX_VALUE));
    Library.define("snprintf", c -> print(c, 2, c.size(1), Long.MAX_VALUE));
    Library.define("sprintf_chk", c -> print(c, 3, Long.MAX_VALUE, c.size(2)));
    Library.define("snprintf_chk", c -> print(c, 4, c.size(1), c.size(3)));
  }

  private static long print(Call call, int format, long most, long room) {
    if (Platform.isApple(call.walk.machine.program)
        && call.walk.machine.platform == Platform.AARCH64) {
      throw call.unmodelled("Apple's way to pass further arguments");
    }
    String text = new Format(call, format).text();
    if (text.length() >= most && call.name.equals("_snprintf") && call.isWindows()) {
      throw call.unmodelled("a buffer that is too small");
    }
    if (most > 0) {
      String kept = text.substring(0, (int) Math.min(text.length(), most - 1)) + '\0';
      MemoryFunctions.checkRoom(kept.length(), room);
      call.write(call.word(0), Cells.of(kept.getBytes(StandardCharsets.ISO_8859_1)).all());
    }
    return text.length();
  }

  private String text() {
    return CONVERSION
        .matcher(call.text(next++))
        .replaceAll(it -> Matcher.quoteReplacement(converted(it)));
  }

  private String converted(MatchResult conversion) {
    if (conversion.group().equals("%%")) {
      return "%";
    } else if (conversion.group(5) == null) {
      throw call.unmodelled("this format");
    }
    int width = amount(conversion.group(2), 0);
    int precision = amount(conversion.group(3), -1);
    boolean isLeft = conversion.group(1).contains("-");
    String length = Objects.requireNonNullElse(conversion.group(4), "");
    char letter = conversion.group(5).charAt(0);
    boolean hasZeros = conversion.group(1).contains("0") && !isLeft && precision < 0;
    String text =
        switch (length.isEmpty() ? letter : 'd') {
          case 'c' -> Character.toString(call.integer(next++) & 0xff);
          case 's' -> call.text(call.word(next++), precision < 0 ? Long.MAX_VALUE : precision);
          default -> number(letter, size(length), precision, hasZeros ? width : 0);
        };
    String padding = " ".repeat(Math.max(0, width - text.length()));
    printed += padding.length() + text.length();
    call.checkFits(printed);
    return isLeft ? text + padding : padding + text;
  }

  private int amount(String given, int absent) {
    int amount =
        given == null ? absent : given.equals("*") ? call.integer(next++) : Integer.parseInt(given);
    if (given != null && (amount < 0 || amount > Text.MOST_BYTES)) {
      throw call.unmodelled("this width");
    }
    return amount;
  }

  private int size(String length) {
    return switch (length) {
      case "hh" -> 1;
      case "h" -> 2;
      case "l" -> call.isWindows() ? Integer.BYTES : call.wordSize;
      case "ll" -> Long.BYTES;
      case "z" -> call.wordSize;
      default -> Integer.BYTES;
    };
  }

  private String number(char letter, int size, int precision, int width) {
    if (size > call.wordSize || precision == 0 || "cs".indexOf(letter) >= 0) {
      throw call.unmodelled("this format");
    }
    Operand value = call.argument(next++, size);
    boolean isNegative = "di".indexOf(letter) >= 0 && value.signed() < 0;
    int base = letter == 'o' ? 8 : "xX".indexOf(letter) >= 0 ? 16 : 10;
    String sign = isNegative ? "-" : "";
    String digits = Long.toUnsignedString(isNegative ? -value.signed() : value.bits(), base);
    int zeros = Math.max(precision, width - sign.length()) - digits.length();
    String text = sign + "0".repeat(Math.max(0, zeros)) + digits;
    return letter == 'X' ? text.toUpperCase(Locale.ROOT) : text;
  }
}
