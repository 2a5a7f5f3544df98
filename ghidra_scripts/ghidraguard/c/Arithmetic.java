package ghidraguard.c;

import java.math.BigInteger;
import java.util.List;
import java.util.function.Supplier;

/** Works out an integer constant expression, in the types that C gives its parts. */
final class Arithmetic {
  /** From the loosest to the tightest. */
  private static final List<List<String>> OPERATORS =
      List.of(
          List.of("||"),
          List.of("&&"),
          List.of("|"),
          List.of("^"),
          List.of("&"),
          List.of("==", "!="),
          List.of("<", ">", "<=", ">="),
          List.of("<<", ">>"),
          List.of("+", "-"),
          List.of("*", "/", "%"));

  private final Tokens tokens;
  private final List<Integer> integerBits;
  private final Operands operands;

  /** False in a part whose value is not used, such as the second of {@code 0 && 1 / 0}. */
  private boolean isLive = true;

  /** What a condition of the preprocessor and a declaration read differently. */
  interface Operands {
    /** Returns the value of a name that has just been taken, and takes its arguments. */
    Constant named(Token name, boolean isLive);

    /** Takes a cast and its operand, if one comes next. Else returns null. */
    default Constant cast(Supplier<Constant> operand) {
      return null;
    }
  }

  Arithmetic(Tokens tokens, List<Integer> integerBits, Operands operands) {
    this.tokens = tokens;
    this.integerBits = integerBits;
    this.operands = operands;
  }

  static Constant ofCondition(Tokens tokens, Operands operands) {
    return new Arithmetic(tokens, List.of(Long.SIZE, Long.SIZE, Long.SIZE), operands).read();
  }

  Constant read() {
    Constant condition = binary(0);
    if (!tokens.accept("?")) {
      return condition;
    }
    Constant yes = usedIf(condition.isTrue(), this::read);
    tokens.expect(":");
    Constant no = usedIf(!condition.isTrue(), this::read);
    return condition.isTrue() ? yes.beside(no) : no.beside(yes);
  }

  private Constant binary(int level) {
    if (level == OPERATORS.size()) {
      return tokens.nested(this::unary);
    }
    Constant left = binary(level + 1);
    while (OPERATORS.get(level).contains(tokens.peek().text())) {
      Token operator = tokens.take();
      if (operator.is("&&", "||")) {
        boolean isDecided = left.isTrue() == operator.is("||");
        Constant right = usedIf(!isDecided, () -> binary(level + 1));
        left = truth((isDecided ? left : right).isTrue());
      } else if (operator.is("<<", ">>")) {
        left = shift(operator, left, binary(level + 1));
      } else {
        Constant right = binary(level + 1);
        left = apply(operator, left.beside(right), right.beside(left).value());
      }
    }
    return left;
  }

  private Constant apply(Token operator, Constant left, BigInteger right) {
    BigInteger value = left.value();
    if (operator.is("/", "%") && right.signum() == 0) {
      return undefined(operator, left, "this divides by zero");
    }
    int order = value.compareTo(right);
    return switch (operator.text()) {
      case "|" -> left.with(value.or(right));
      case "^" -> left.with(value.xor(right));
      case "&" -> left.with(value.and(right));
      case "+" -> left.with(value.add(right));
      case "-" -> left.with(value.subtract(right));
      case "*" -> left.with(value.multiply(right));
      case "/" -> left.with(value.divide(right));
      case "%" -> left.with(value.remainder(right));
      case "==" -> truth(order == 0);
      case "!=" -> truth(order != 0);
      case "<" -> truth(order < 0);
      case ">" -> truth(order > 0);
      case "<=" -> truth(order <= 0);
      default -> truth(order >= 0);
    };
  }

  private Constant shift(Token operator, Constant left, Constant right) {
    int count = right.fits(Short.SIZE, false) ? right.value().intValue() : left.bits();
    if (count >= left.bits()) {
      return undefined(operator, left, "this shifts " + left.bits() + " bits by " + right.value());
    }
    return left.with(left.value().shiftLeft(operator.is("<<") ? count : -count));
  }

  private Constant unary() {
    Supplier<Constant> operand = () -> tokens.nested(this::unary);
    Token sign = tokens.peek();
    if (!tokens.accept("+", "-", "~", "!")) {
      Constant cast = operands.cast(operand);
      return promoted(cast == null ? primary() : cast);
    }
    Constant inner = operand.get();
    return switch (sign.text()) {
      case "-" -> inner.with(inner.value().negate());
      case "~" -> inner.with(inner.value().not());
      case "!" -> truth(!inner.isTrue());
      default -> inner;
    };
  }

  private Constant primary() {
    if (tokens.accept("(")) {
      Constant inner = read();
      tokens.expect(")");
      return inner;
    }
    return switch (tokens.peek().sort()) {
      case NUMBER -> Constant.ofNumber(tokens.take(), integerBits);
      case CHARACTER -> Constant.ofCharacter(tokens.take(), intBits());
      case NAME -> operands.named(tokens.take(), isLive);
      default -> throw tokens.expected("a number");
    };
  }

  private Constant usedIf(boolean isUsed, Supplier<Constant> part) {
    boolean wasLive = isLive;
    isLive &= isUsed;
    Constant value = tokens.nested(part);
    isLive = wasLive;
    return value;
  }

  private Constant undefined(Token operator, Constant standIn, String why) {
    if (isLive) {
      throw operator.fault("%s", why);
    }
    return standIn;
  }

  private Constant promoted(Constant value) {
    return value.bits() < intBits() ? value.as(intBits(), true) : value;
  }

  private Constant truth(boolean holds) {
    return Constant.of(holds ? 1 : 0, intBits(), true);
  }

  private int intBits() {
    return integerBits.get(0);
  }
}
