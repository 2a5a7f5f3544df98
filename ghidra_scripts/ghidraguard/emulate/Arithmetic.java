package ghidraguard.emulate;

import ghidra.pcode.opbehavior.BinaryOpBehavior;
import ghidra.pcode.opbehavior.OpBehavior;
import ghidra.pcode.opbehavior.OpBehaviorFactory;
import ghidra.pcode.opbehavior.UnaryOpBehavior;
import ghidra.program.model.pcode.PcodeOp;
import java.math.BigInteger;
import java.util.stream.Stream;

/** One operation on values. Ghidra works out the bits, and this works out which are unknown. */
final class Arithmetic implements Runnable {
  private final int code;
  private final OpBehavior behavior;
  private final UnaryOpBehavior unary;
  private final BinaryOpBehavior binary;
  private final Operand out;
  private final Operand left;

  /** The same as the left one, if there is only one. */
  private final Operand right;

  private final boolean isNarrow;
  private final int addedNotes;

  private Arithmetic(int code, Operand out, Operand[] in) {
    this.code = code;
    this.out = out;
    behavior = OpBehaviorFactory.getOpBehavior(code);
    unary = behavior instanceof UnaryOpBehavior it ? it : null;
    binary = behavior instanceof BinaryOpBehavior it ? it : null;
    left = in[0];
    right = in[in.length - 1];
    isNarrow = Math.max(out.size, Math.max(left.size, right.size)) <= Long.BYTES;
    addedNotes =
        switch (code) {
          case PcodeOp.INT_XOR, PcodeOp.INT_ADD, PcodeOp.INT_SUB, PcodeOp.INT_MULT, PcodeOp.INT_NEGATE, PcodeOp.INT_2COMP -> Notes.COMPUTED;
          default -> 0;
        };
  }

  /** Returns null for an operation that has no meaning here. */
  static Runnable of(int code, Operand out, Operand[] in) {
    OpBehavior behavior = OpBehaviorFactory.getOpBehavior(code);
    if (code == PcodeOp.COPY && out.size <= in[0].size) {
      Operand source = in[0];
      return () -> out.set(source);
    } else if (code == PcodeOp.SUBPIECE && in[1].bits() + out.size <= in[0].size) {
      Operand part = in[0].part((int) in[1].bits(), out.size);
      return () -> out.set(part);
    } else if (behavior instanceof UnaryOpBehavior || behavior instanceof BinaryOpBehavior) {
      Runnable operation = new Arithmetic(code, out, in);
      return Exceptions.guarding(code, out, in, operation);
    }
    return null;
  }

  @Override
  public void run() {
    int notes = left.notes() | right.notes() | addedNotes;
    if (isNarrow && (left.unknown() | right.unknown()) == 0) {
      long value =
          unary != null
              ? unary.evaluateUnary(out.size, left.size, left.bits())
              : binary.evaluateBinary(out.size, left.size, left.bits(), right.bits());
      out.set(value, 0, notes & Notes.COMPUTED);
      return;
    }
    BigInteger all = BigInteger.ONE.shiftLeft(Byte.SIZE * out.size).subtract(BigInteger.ONE);
    BigInteger unknown = left.isKnown() && right.isKnown() ? BigInteger.ZERO : unknown().and(all);
    if (unknown.equals(all)) {
      out.forget(notes);
    } else {
      BigInteger value = evaluate(left.wideBits(), right.wideBits());
      out.set(value, unknown, unknown.signum() == 0 ? notes & Notes.COMPUTED : notes);
    }
  }

  private BigInteger evaluate(BigInteger a, BigInteger b) {
    if (code == PcodeOp.INT_LEFT || code == PcodeOp.INT_RIGHT || code == PcodeOp.INT_SRIGHT) {
      // Ghidra would make a number of as many bits as the program asks for.
      BigInteger count = b.min(BigInteger.valueOf((long) Byte.SIZE * Math.max(left.size, out.size)));
      return binary.evaluateBinary(out.size, left.size, a, count);
    }
    return unary != null
        ? unary.evaluateUnary(out.size, left.size, a)
        : binary.evaluateBinary(out.size, left.size, a, b);
  }

  /** Returns a mask of the result's unknown bits, which may extend beyond its size. */
  private BigInteger unknown() {
    BigInteger a = left.wideUnknown();
    BigInteger b = right.wideUnknown();
    BigInteger either = a.or(b);
    BigInteger all = BigInteger.ONE.negate();
    return switch (code) {
      case PcodeOp.INT_AND, PcodeOp.BOOL_AND ->
          either.and(a.or(left.wideBits())).and(b.or(right.wideBits()));
      case PcodeOp.INT_OR, PcodeOp.BOOL_OR ->
          either.and(a.or(left.wideBits().not())).and(b.or(right.wideBits().not()));
      case PcodeOp.INT_XOR, PcodeOp.BOOL_XOR, PcodeOp.INT_NEGATE, PcodeOp.BOOL_NEGATE -> either;
      case PcodeOp.COPY, PcodeOp.INT_ZEXT, PcodeOp.INT_SEXT, PcodeOp.PIECE -> evaluate(a, b);
      case PcodeOp.INT_LEFT, PcodeOp.INT_RIGHT, PcodeOp.INT_SRIGHT, PcodeOp.SUBPIECE ->
          b.signum() == 0 ? evaluate(a, right.wideBits()) : all;
      // A carry spoils only higher bits.
      case PcodeOp.INT_ADD, PcodeOp.INT_SUB, PcodeOp.INT_MULT, PcodeOp.INT_2COMP ->
          isTimesZero() ? BigInteger.ZERO : either.or(either.negate());
      case PcodeOp.INT_EQUAL, PcodeOp.INT_NOTEQUAL ->
          left.wideBits().xor(right.wideBits()).andNot(either).signum() == 0
              ? BigInteger.ONE
              : BigInteger.ZERO;
      case PcodeOp.INT_LESS, PcodeOp.INT_LESSEQUAL, PcodeOp.INT_SLESS, PcodeOp.INT_SLESSEQUAL, PcodeOp.INT_CARRY, PcodeOp.INT_SCARRY, PcodeOp.INT_SBORROW -> BigInteger.ONE;
      default -> all;
    };
  }

  /** P-code selects between values by multiplying them with a condition. */
  private boolean isTimesZero() {
    return code == PcodeOp.INT_MULT
        && Stream.of(left, right).anyMatch(it -> it.isKnown() && it.wideBits().signum() == 0);
  }
}
