package ghidraguard.read;

import ghidra.program.model.address.Address;
import ghidra.program.model.address.AddressSpace;
import ghidraguard.wire.Failure;
import ghidraguard.wire.Kind;
import java.math.BigInteger;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Arithmetic on addresses and numbers, such as {@code table+4*8}; see docs/firmware.md. */
final class Expression {
  private static final Pattern SIGNS = Pattern.compile("[-+*/%&|~()\"$]|<<|>>");
  private static final Pattern WORD = Pattern.compile("[^-+*/%&|~()\"<>\\s]+");
  private static final List<List<String>> BY_PRECEDENCE =
      List.of(
          List.of("|"),
          List.of("&"),
          List.of("<<", ">>"),
          List.of("+", "-"),
          List.of("*", "/", "%"));
  private static final int MAX_LENGTH = 1000;

  /** Fewer digits than this are a number even where they could be an address. */
  private static final int ADDRESS_DIGITS = 4;

  private final String text;
  private final Lookup lookup;

  /** What {@code $here} stands for, or null. */
  private final Address here;

  private final boolean wantsAddress;
  private int position;

  /** A number, or with a space an address, counted in that space's own units. */
  private record Value(BigInteger number, AddressSpace space) {
    static Value of(Address address) {
      String offset = Long.toUnsignedString(address.getAddressableWordOffset());
      return new Value(new BigInteger(offset), address.getAddressSpace());
    }
  }

  private Expression(String text, Lookup lookup, Address here, boolean wantsAddress) {
    this.wantsAddress = wantsAddress;
    this.text = text;
    this.lookup = lookup;
    this.here = here;
  }

  /** Tells whether text that is no plain address or name is worth reading as arithmetic. */
  static boolean looksLikeOne(String text) {
    return text.length() <= MAX_LENGTH && SIGNS.matcher(text).find();
  }

  /** Evaluates an address. A plain number is one in the {@code usual} space. */
  static Address address(String text, Lookup lookup, Address here, AddressSpace usual) {
    Value value = new Expression(text, lookup, here, true).whole();
    AddressSpace space = value.space() == null ? usual : value.space();
    BigInteger offset = value.number();
    if (offset.signum() < 0 || offset.compareTo(Value.of(space.getMaxAddress()).number()) > 0) {
      throw Kind.BAD_ARGUMENT.because(
          "`%s` is %#x, which is no address in `%s`", text, offset, space.getName());
    }
    return space.getAddress(offset.longValue(), true);
  }

  /** Evaluates a size. Leading digits are decimal here, as they would be alone. */
  static BigInteger size(String text, Lookup lookup, Address here) {
    Value value = new Expression(text, lookup, here, false).whole();
    if (value.space() != null) {
      throw Kind.BAD_ARGUMENT.because(
          "`%s` is an address, not a size; subtract `$here` from it", text);
    }
    return value.number();
  }

  private Value whole() {
    if (text.length() > MAX_LENGTH) {
      throw Kind.BAD_ARGUMENT.because("an expression has at most %d characters", MAX_LENGTH);
    }
    Value value = operation(0);
    if (skipSpaces() < text.length()) {
      throw fault(Kind.BAD_ARGUMENT, position, "expected an operator");
    }
    return value;
  }

  private Value operation(int level) {
    if (level == BY_PRECEDENCE.size()) {
      return operand();
    }
    Value left = operation(level + 1);
    while (true) {
      int at = skipSpaces();
      Optional<String> sign = BY_PRECEDENCE.get(level).stream().filter(this::take).findFirst();
      if (sign.isEmpty()) {
        return left;
      }
      Value right = operation(level + 1);
      left =
          new Value(
              compute(left.number(), sign.get(), right.number(), at),
              spaceOf(left, sign.get(), right, at));
    }
  }

  private BigInteger compute(BigInteger left, String sign, BigInteger right, int at) {
    if ("/%".contains(sign) && right.signum() == 0) {
      throw fault(Kind.BAD_ARGUMENT, at, "division by zero");
    }
    if (sign.length() == 2
        && (right.signum() < 0 || right.compareTo(BigInteger.valueOf(Long.SIZE)) > 0)) {
      throw fault(Kind.BAD_ARGUMENT, at, "a shift is by 0 to 64 bits");
    }
    return switch (sign) {
      case "|" -> left.or(right);
      case "&" -> left.and(right);
      case "<<" -> left.shiftLeft(right.intValue());
      case ">>" -> left.shiftRight(right.intValue());
      case "+" -> left.add(right);
      case "-" -> left.subtract(right);
      case "*" -> left.multiply(right);
      case "/" -> left.divide(right);
      default -> left.remainder(right);
    };
  }

  /** The distance between two addresses is a number; anything else keeps its address's space. */
  private AddressSpace spaceOf(Value left, String sign, Value right, int at) {
    if (left.space() == null || right.space() == null) {
      return left.space() != null || sign.equals("-") ? left.space() : right.space();
    }
    if (!sign.equals("-") || !left.space().equals(right.space())) {
      throw fault(Kind.BAD_ARGUMENT, at, "two addresses can only be subtracted, within one space");
    }
    return null;
  }

  private Value operand() {
    int at = skipSpaces();
    if (take("(")) {
      Value inner = operation(0);
      skipSpaces();
      if (!take(")")) {
        throw fault(Kind.BAD_ARGUMENT, at, "this `(` is never closed");
      }
      return inner;
    }
    if (take("-")) {
      return new Value(operand().number().negate(), null);
    }
    if (take("~")) {
      return new Value(operand().number().not(), null);
    }
    if (take("\"")) {
      position = text.indexOf('"', position) + 1;
      if (position == 0) {
        throw fault(Kind.BAD_ARGUMENT, at, "this `\"` is never closed");
      }
      return place(text.substring(at + 1, position - 1), at);
    }
    Matcher word = WORD.matcher(text).region(at, text.length());
    if (!word.lookingAt()) {
      throw fault(Kind.BAD_ARGUMENT, at, "expected a number, an address or a name");
    }
    position = word.end();
    return word(word.group(), at);
  }

  private Value word(String word, int at) {
    if (word.equals("$here")) {
      if (here == null) {
        throw fault(Kind.BAD_ARGUMENT, at, "`$here` is only for a size or an end that has a start");
      }
      return Value.of(here);
    }
    if (word.matches("0[xX]\\p{XDigit}+")) {
      return new Value(new BigInteger(word.substring(2), 16), null);
    }
    if (word.matches("\\d+") && !isAddress(word, at)) {
      return new Value(new BigInteger(word), null);
    }
    return word.matches("\\d+") ? Value.of(lookup.parseAddress(word)) : place(word, at);
  }

  /** Digits are decimal, unless they are an address as results print it, or lead with one. */
  private boolean isAddress(String digits, int at) {
    Address address = digits.length() < ADDRESS_DIGITS ? null : lookup.parseAddress(digits);
    boolean leads = wantsAddress && text.substring(0, at).matches("[\\s(]*");
    return address != null
        && (digits.startsWith("0")
            || lookup.isMapped(address) && (leads || address.toString().equals(digits)));
  }

  private Value place(String name, int at) {
    Lookup.Target target = lookup.plainTarget(name);
    Address address = target == null ? lookup.parseAddress(name) : target.address();
    if (address == null) {
      throw fault(
          Kind.NOT_FOUND,
          at,
          "`" + name + "` is no address, function or symbol" + lookup.nearestSymbols(name));
    }
    if (!address.isMemoryAddress()) {
      throw fault(Kind.BAD_ARGUMENT, at, "`" + name + "` is not in memory");
    }
    return Value.of(address);
  }

  private boolean take(String sign) {
    boolean found = text.startsWith(sign, position);
    position += found ? sign.length() : 0;
    return found;
  }

  private int skipSpaces() {
    while (position < text.length() && Character.isWhitespace(text.charAt(position))) {
      position++;
    }
    return position;
  }

  private Failure fault(Kind kind, int at, String problem) {
    return kind.because(
        "cannot resolve the expression at column %d: %s\n  %s\n  %s^",
        at + 1, problem, text.replaceAll("\\s", " "), " ".repeat(at));
  }
}
