package ghidraguard.c;

import java.math.BigInteger;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** An integer with its C type. */
record Constant(BigInteger value, int bits, boolean isSigned) {
  private static final Pattern NUMBER =
      Pattern.compile(
          "(?:0x(\\p{XDigit}{1,99})|0b([01]{1,99})|(0[0-7]{0,99})|([1-9]\\d{0,99}))"
              + "(u?(?:l{0,2}|i32|i64)|l{1,2}u)");
  private static final List<Integer> RADIXES = List.of(16, 2, 8, 10);
  private static final Pattern CHARACTER =
      Pattern.compile("\\\\(?:x(\\p{XDigit}{1,2})|([0-7]{1,3})|([abtnvfr\\\\'\"?]))|(.)");

  static Constant of(long value, int bits, boolean isSigned) {
    return new Constant(BigInteger.valueOf(value), bits, isSigned);
  }

  /** Reads a number, which has the first of the three integer types that can hold it. */
  static Constant ofNumber(Token token, List<Integer> integerBits) {
    Matcher number = NUMBER.matcher(token.text().toLowerCase(Locale.ROOT).replace("'", ""));
    if (!number.matches()) {
      throw token.fault("%s is no integer", token);
    }
    int form = 0;
    while (number.group(form + 1) == null) {
      form++;
    }
    BigInteger value = new BigInteger(number.group(form + 1), RADIXES.get(form));
    String suffix = number.group(5).replace("i64", "ll");
    boolean isUnsigned = suffix.contains("u");
    int longs = suffix.length() - suffix.replace("l", "").length();
    for (int bits : integerBits.subList(longs, integerBits.size())) {
      if (!isUnsigned && value.bitLength() < bits) {
        return new Constant(value, bits, true);
      } else if ((isUnsigned || RADIXES.get(form) != 10) && value.bitLength() <= bits) {
        return new Constant(value, bits, false);
      }
    }
    throw token.fault("%s is too large for its type", token);
  }

  /** Reads a character, or several as in {@code 'RIFF'}. */
  static Constant ofCharacter(Token token, int intBits) {
    Matcher each = CHARACTER.matcher(token.text().substring(1, token.text().length() - 1));
    BigInteger value = BigInteger.ZERO;
    while (each.find()) {
      int code = code(each);
      if (code < 0 || code > Byte.MAX_VALUE || value.bitLength() > intBits - Byte.SIZE) {
        throw token.fault("compilers differ on the value of %s; write a number", token);
      }
      value = value.shiftLeft(Byte.SIZE).add(BigInteger.valueOf(code));
    }
    return new Constant(value, intBits, true);
  }

  private static int code(Matcher character) {
    if (character.group(1) != null) {
      return Integer.parseInt(character.group(1), 16);
    } else if (character.group(2) != null) {
      return Integer.parseInt(character.group(2), 8);
    } else if (character.group(3) != null) {
      int control = "abtnvfr".indexOf(character.group(3));
      return control < 0 ? character.group(3).charAt(0) : '\7' + control;
    }
    return character.group(4).equals("\\") ? -1 : character.group(4).charAt(0);
  }

  boolean isTrue() {
    return value.signum() != 0;
  }

  boolean fits(int width, boolean signed) {
    return as(width, signed).value.equals(value);
  }

  /** Converts it, and wraps what does not fit. */
  Constant as(int width, boolean signed) {
    BigInteger range = BigInteger.ONE.shiftLeft(width);
    BigInteger low = value.mod(range);
    return new Constant(
        signed && low.testBit(width - 1) ? low.subtract(range) : low, width, signed);
  }

  /** Converts it to the type in which C would add it to {@code other}. */
  Constant beside(Constant other) {
    int width = Math.max(bits, other.bits);
    return as(width, (isSigned || bits < width) && (other.isSigned || other.bits < width));
  }

  /** Returns another value of this type. */
  Constant with(BigInteger other) {
    return new Constant(other, bits, isSigned).as(bits, isSigned);
  }

  /** Returns it as a number of things, of which there can be up to {@code most}. */
  int count(Token at, String what, int most) {
    if (value.signum() < 0 || value.compareTo(BigInteger.valueOf(most)) > 0) {
      throw at.fault("%s is %d, but must be from 0 to %d", what, value, most);
    }
    return value.intValue();
  }
}
