package ghidraguard.emulate;

import ghidra.pcode.opbehavior.BinaryOpBehavior;
import ghidra.pcode.opbehavior.OpBehavior;
import ghidra.pcode.opbehavior.OpBehaviorFactory;
import ghidra.pcode.opbehavior.UnaryOpBehavior;
import ghidra.program.model.pcode.PcodeOp;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** One operation on values. Ghidra works out the bits, and this works out which are unknown. */
final class Arithmetic implements Runnable {
  private static final Set<Integer> DIVISIONS =
      Set.of(PcodeOp.INT_DIV, PcodeOp.INT_SDIV, PcodeOp.INT_REM, PcodeOp.INT_SREM);

  private static final Set<Integer> BITWISE =
      Set.of(PcodeOp.INT_AND, PcodeOp.INT_OR, PcodeOp.INT_XOR, PcodeOp.INT_NEGATE);

  private final int code;
  private final OpBehavior behavior;
  private final UnaryOpBehavior unary;
  private final BinaryOpBehavior binary;
  private final Operand out;
  private final Operand left;

  /** The same as the left one, if there is only one. */
  private final Operand right;

  private final boolean isNarrow;
  private final boolean canTrap;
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
    canTrap = code == PcodeOp.FLOAT_TRUNC || DIVISIONS.contains(code);
    addedNotes =
        switch (code) {
          case PcodeOp.INT_XOR,
                  PcodeOp.INT_ADD,
                  PcodeOp.INT_SUB,
                  PcodeOp.INT_MULT,
                  PcodeOp.INT_NEGATE,
                  PcodeOp.INT_2COMP ->
              Notes.COMPUTED;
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
    } else if (out.size > Long.BYTES && (code == PcodeOp.INT_ZEXT || BITWISE.contains(code))) {
      return inParts(code, out, in);
    } else if (behavior instanceof UnaryOpBehavior || behavior instanceof BinaryOpBehavior) {
      return new Arithmetic(code, out, in);
    }
    return null;
  }

  /** Only operations of at most eight bytes keep track of single unknown bits. */
  private static Runnable inParts(int code, Operand out, Operand[] in) {
    List<Runnable> parts = new ArrayList<>();
    if (code == PcodeOp.INT_ZEXT) {
      parts.add(of(PcodeOp.COPY, out.part(0, in[0].size), in));
      parts.add(Op.clearing(out, in[0].size).action());
    } else {
      for (int done = 0; done < out.size; done += Long.BYTES) {
        int at = done;
        int size = Math.min(Long.BYTES, out.size - done);
        parts.add(
            of(
                code,
                out.part(at, size),
                Stream.of(in).map(it -> it.part(at, size)).toArray(Operand[]::new)));
      }
    }
    return () -> parts.forEach(Runnable::run);
  }

  @Override
  public void run() {
    if (canTrap) {
      checkInputs();
    }
    int notes = left.notes() | right.notes() | addedNotes;
    if (!isNarrow) {
      runWide(notes);
      return;
    }
    long unknown = (left.unknown() | right.unknown()) == 0 ? 0 : unknown() & Cells.ones(out.size);
    long value = unknown == Cells.ones(out.size) ? 0 : evaluate(left.bits(), right.bits());
    out.set(value, unknown, unknown == 0 ? notes & Notes.COMPUTED : notes);
  }

  private void checkInputs() {
    if (code == PcodeOp.FLOAT_TRUNC) {
      Floats.checkFits(left, out.size);
    } else if (right.bits() == 0 && right.isKnown() && right.wideBits().signum() == 0) {
      throw Stop.Reason.FAULT.because("it divides by zero");
    }
  }

  private long evaluate(long a, long b) {
    return unary != null
        ? unary.evaluateUnary(out.size, left.size, a)
        : binary.evaluateBinary(out.size, left.size, a, b);
  }

  private void runWide(int notes) {
    if (!left.isKnown() || !right.isKnown()) {
      out.forget(notes);
      return;
    }
    BigInteger b = right.wideBits();
    if (code == PcodeOp.INT_LEFT || code == PcodeOp.INT_RIGHT || code == PcodeOp.INT_SRIGHT) {
      // Ghidra would make a number of as many bits as the program asks for.
      b = b.min(BigInteger.valueOf((long) Byte.SIZE * Math.max(left.size, out.size)));
    }
    out.set(
        unary != null
            ? unary.evaluateUnary(out.size, left.size, b)
            : binary.evaluateBinary(out.size, left.size, left.wideBits(), b),
        notes & Notes.COMPUTED);
  }

  /** Returns a mask of the result's unknown bits, which may extend beyond its size. */
  private long unknown() {
    long a = left.unknown();
    long b = right.unknown();
    long either = a | b;
    return switch (code) {
      case PcodeOp.INT_AND, PcodeOp.BOOL_AND -> either & (a | left.bits()) & (b | right.bits());
      case PcodeOp.INT_OR, PcodeOp.BOOL_OR -> either & (a | ~left.bits()) & (b | ~right.bits());
      case PcodeOp.INT_XOR, PcodeOp.BOOL_XOR, PcodeOp.INT_NEGATE, PcodeOp.BOOL_NEGATE -> either;
      case PcodeOp.COPY, PcodeOp.INT_ZEXT, PcodeOp.INT_SEXT, PcodeOp.PIECE -> evaluate(a, b);
      case PcodeOp.INT_LEFT, PcodeOp.INT_RIGHT, PcodeOp.INT_SRIGHT, PcodeOp.SUBPIECE ->
          b == 0 ? evaluate(a, right.bits()) : -1;
      // A carry spoils only higher bits.
      case PcodeOp.INT_ADD, PcodeOp.INT_SUB, PcodeOp.INT_2COMP -> either | -either;
      // P-code selects between values by multiplying them with a condition.
      case PcodeOp.INT_MULT ->
          (a | left.bits()) == 0 || (b | right.bits()) == 0 ? 0 : either | -either;
      case PcodeOp.INT_EQUAL, PcodeOp.INT_NOTEQUAL ->
          ((left.bits() ^ right.bits()) & ~either) == 0 ? 1 : 0;
      case PcodeOp.INT_LESS,
              PcodeOp.INT_LESSEQUAL,
              PcodeOp.INT_SLESS,
              PcodeOp.INT_SLESSEQUAL,
              PcodeOp.INT_CARRY,
              PcodeOp.INT_SCARRY,
              PcodeOp.INT_SBORROW,
              PcodeOp.FLOAT_EQUAL,
              PcodeOp.FLOAT_NOTEQUAL,
              PcodeOp.FLOAT_LESS,
              PcodeOp.FLOAT_LESSEQUAL,
              PcodeOp.FLOAT_NAN ->
          1;
      default -> -1;
    };
  }
}
