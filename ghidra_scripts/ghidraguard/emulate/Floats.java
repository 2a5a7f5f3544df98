package ghidraguard.emulate;

import ghidra.pcode.opbehavior.OpBehavior;
import ghidra.pcode.opbehavior.OpBehaviorFactory;
import ghidra.pcode.opbehavior.UnaryOpBehavior;
import ghidra.program.model.pcode.PcodeOp;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.List;
import java.util.function.Supplier;

/** Floating point, where p-code does not round as a processor does. */
final class Floats {
  /** The rounding of x87 for each value of two bits of its control word. */
  private static final String X87_MODES = "nmpz";

  private static final int X87_MODE_SHIFT = 10;

  private Floats() {}

  /** Converts between floating-point numbers of two sizes. */
  private static BigInteger resized(BigInteger number, int from, int to) {
    OpBehavior resize = OpBehaviorFactory.getOpBehavior(PcodeOp.FLOAT_FLOAT2FLOAT);
    return from == to ? number : ((UnaryOpBehavior) resize).evaluateUnary(to, from, number);
  }

  static double get(Operand number) {
    return Double.longBitsToDouble(
        resized(number.wideBits(), number.size, Double.BYTES).longValue());
  }

  static BigInteger bits(double number, int size) {
    BigInteger bits = Operand.constant(Double.doubleToLongBits(number), Double.BYTES).wideBits();
    return resized(bits, Double.BYTES, size);
  }

  /** Returns an operation that needs all of its inputs known. */
  static Runnable of(Operand out, List<Operand> in, Supplier<BigInteger> value) {
    return () -> {
      if (in.stream().allMatch(Operand::isKnown)) {
        out.set(value.get(), 0);
      } else {
        out.forget(in.stream().mapToInt(Operand::notes).reduce(0, (a, b) -> a | b));
      }
    };
  }

  /** The mode is a letter of AArch64: to zero, minus, plus, away from zero, or else the nearest. */
  static double rounded(double number, char mode) {
    return switch (mode) {
      case 'z' -> number < 0 ? Math.ceil(number) : Math.floor(number);
      case 'm' -> Math.floor(number);
      case 'p' -> Math.ceil(number);
      case 'a' -> Math.abs(number % 1) == 0.5 ? number + number % 1 : Math.rint(number);
      default -> Math.rint(number);
    };
  }

  /** Rounds as x86 does. Only x87 has a {@code control} word, as SSE's mode cannot be changed. */
  static Runnable roundForX86(Operand out, Operand in, Operand control) {
    return of(
        out,
        List.of(in, control),
        () -> {
          double number = get(in);
          if (Math.abs(number % 0.5) == 0 && !bits(number, in.size).equals(in.wideBits())) {
            throw Stop.Reason.INSTRUCTION.because("a number near %s is too exact to round", number);
          }
          return bits(
              rounded(number, X87_MODES.charAt((int) control.bits() >> X87_MODE_SHIFT & 3)),
              out.size);
        });
  }

  /** Converts to an integer as ARM does, which saturates. */
  static BigInteger saturated(double whole, int size, boolean isSigned) {
    BigInteger most =
        BigInteger.ONE.shiftLeft(Byte.SIZE * size - (isSigned ? 1 : 0)).subtract(BigInteger.ONE);
    if (Double.isNaN(whole)) {
      return BigInteger.ZERO;
    }
    BigInteger value =
        new BigDecimal(Math.max(-Float.MAX_VALUE, Math.min(Float.MAX_VALUE, whole))).toBigInteger();
    return value.min(most).max(isSigned ? most.not() : BigInteger.ZERO);
  }

  /** Processors differ in what they make of a number that does not fit. */
  static void checkFits(Operand number, int size) {
    if (number.isKnown() && !(Math.abs(get(number)) < Math.scalb(1.0, Byte.SIZE * size - 1))) {
      throw Stop.Reason.INSTRUCTION.because("%s does not fit a signed integer", get(number));
    }
  }
}
