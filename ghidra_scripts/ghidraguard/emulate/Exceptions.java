package ghidraguard.emulate;

import ghidra.pcode.opbehavior.OpBehavior;
import ghidra.pcode.opbehavior.OpBehaviorFactory;
import ghidra.pcode.opbehavior.UnaryOpBehavior;
import ghidra.program.model.pcode.PcodeOp;
import java.math.BigInteger;

/** The inputs for which p-code gives a result, but a processor traps or gives another. */
final class Exceptions {
  private Exceptions() {}

  static Runnable guarding(int code, Operand out, Operand[] in, Runnable operation) {
    Runnable check =
        switch (code) {
          case PcodeOp.INT_DIV, PcodeOp.INT_SDIV, PcodeOp.INT_REM, PcodeOp.INT_SREM ->
              () -> checkDivisor(in[1]);
          case PcodeOp.FLOAT_TRUNC -> () -> checkFits(in[0], out.size);
          case PcodeOp.FLOAT_ROUND -> () -> checkNoTie(in[0]);
          default -> null;
        };
    return check == null
        ? operation
        : () -> {
          check.run();
          operation.run();
        };
  }

  /** Converts between floating-point numbers of two sizes. */
  static BigInteger resized(BigInteger number, int from, int to) {
    OpBehavior resize = OpBehaviorFactory.getOpBehavior(PcodeOp.FLOAT_FLOAT2FLOAT);
    return from == to ? number : ((UnaryOpBehavior) resize).evaluateUnary(to, from, number);
  }

  static double asDouble(Operand number) {
    return Double.longBitsToDouble(resized(number.wideBits(), number.size, Double.BYTES).longValue());
  }

  private static void checkDivisor(Operand divisor) {
    if (divisor.isKnown() && divisor.wideBits().signum() == 0) {
      throw Stop.Reason.FAULT.because("it divides by zero");
    }
  }

  private static void checkFits(Operand number, int size) {
    if (number.isKnown() && !(Math.abs(asDouble(number)) < Math.scalb(1.0, Byte.SIZE * size - 1))) {
      throw Stop.Reason.INSTRUCTION.because("%s does not fit a signed integer", asDouble(number));
    }
  }

  /** Instructions break a tie in several ways, and p-code has only one. */
  private static void checkNoTie(Operand number) {
    if (number.isKnown() && Math.abs(asDouble(number) % 1) == 0.5) {
      throw Stop.Reason.INSTRUCTION.because("p-code does not say how %s rounds", asDouble(number));
    }
  }
}
