package ghidraguard.structs;

import ghidra.program.model.pcode.PcodeOp;
import ghidra.program.model.pcode.Varnode;
import ghidraguard.flow.Numbers;
import java.util.HashMap;
import java.util.Map;
import java.util.OptionalLong;
import java.util.function.Predicate;

/** Reads one function's arithmetic as sums, however the compiler has spelt it. */
final class Sums {
  private static final int MOST_DEPTH = 64;

  private final Predicate<Varnode> isKeptWhole;
  private final Registers registers;
  private final Map<Varnode, Sum> known = new HashMap<>();
  private int depth;

  /** Takes the test for values that are to stay terms of their own. */
  Sums(Predicate<Varnode> isKeptWhole, Registers registers) {
    this.registers = registers;
    this.isKeptWhole = isKeptWhole;
  }

  Sum of(Varnode value) {
    return isKeptWhole.test(value) && !value.isConstant() ? Sum.of(value) : defining(value);
  }

  /** Returns what a value is computed from, which is itself if that is no sum. */
  Sum defining(Varnode value) {
    if (value.isConstant()) {
      return Sum.of(Numbers.signed(value));
    }
    if (value.getDef() == null || depth >= MOST_DEPTH) {
      return Sum.of(value);
    }
    if (!known.containsKey(value)) {
      depth++;
      known.put(value, result(value.getDef()));
      depth--;
    }
    return known.get(value);
  }

  /** Returns a sum with each term replaced by what it is computed from. */
  Sum expanded(Sum sum) {
    return sum.factors().entrySet().stream()
        .map(term -> of(term.getKey()).times(term.getValue()))
        .reduce(Sum.of(sum.constant()), Sum::plus);
  }

  private Sum result(PcodeOp op) {
    Sum opaque = Sum.of(op.getOutput());
    return switch (op.getOpcode()) {
      case PcodeOp.COPY, PcodeOp.CAST -> input(op, 0);
      case PcodeOp.INT_ADD, PcodeOp.PTRSUB -> input(op, 0).plus(input(op, 1));
      case PcodeOp.PTRADD -> input(op, 0).plus(input(op, 1).times(op.getInput(2).getOffset()));
      case PcodeOp.INT_SUB -> input(op, 0).plus(input(op, 1).times(-1));
      case PcodeOp.INT_2COMP -> input(op, 0).times(-1);
      case PcodeOp.INT_NEGATE -> input(op, 0).times(-1).plus(Sum.of(-1));
      case PcodeOp.INT_MULT -> product(op);
      case PcodeOp.INT_LEFT ->
          op.getInput(1).isConstant()
              ? input(op, 0).times(1L << Numbers.signed(op.getInput(1)))
              : opaque;
      case PcodeOp.INT_RIGHT, PcodeOp.INT_SRIGHT -> shiftedBack(op);
      case PcodeOp.INT_ZEXT, PcodeOp.INT_SEXT -> extended(op.getInput(0));
      case PcodeOp.SUBPIECE ->
          op.getInput(1).getOffset() == 0 && isWide(op.getOutput()) ? input(op, 0) : opaque;
      case PcodeOp.INT_AND -> masked(op);
      case PcodeOp.INT_OR -> joined(op);
      case PcodeOp.CALL, PcodeOp.INDIRECT -> pastCall(op);
      default -> opaque;
    };
  }

  private Sum input(PcodeOp op, int slot) {
    return of(op.getInput(slot));
  }

  private Sum pastCall(PcodeOp op) {
    Sum before = registers.outlasting(op);
    return before == null ? Sum.of(op.getOutput()) : expanded(before);
  }

  private Sum product(PcodeOp op) {
    Sum left = input(op, 0);
    Sum right = input(op, 1);
    if (right.factors().isEmpty()) {
      return left.times(right.constant());
    }
    return Sum.of(op.getOutput()).times(divisor(left) * divisor(right));
  }

  private static long divisor(Sum sum) {
    return Numbers.gcd(sum.stride(), sum.constant());
  }

  /** A shift to the top and part of the way back extends an index and scales it. */
  private Sum shiftedBack(PcodeOp op) {
    PcodeOp first = op.getInput(0).getDef();
    if (first != null && first.getOpcode() == PcodeOp.INT_LEFT) {
      long left = constant(first, 1).orElse(-1) - constant(op, 1).orElse(Long.SIZE);
      if (left >= 0) {
        return Sum.of(op.getOutput()).times(1L << left);
      }
    }
    return Sum.of(op.getOutput());
  }

  /** The {@code - 1} of {@code a[i - 1]} stays in the index, so that it hides no array's start. */
  private Sum extended(Varnode narrow) {
    if (!isWide(narrow) && !narrow.isConstant()) {
      return Sum.of(narrow);
    }
    Sum sum = of(narrow);
    boolean isIndex = sum.constant() != 0 && sum.stride() == divisor(sum);
    return isIndex ? Sum.of(narrow).times(sum.stride()) : sum;
  }

  private Sum masked(PcodeOp op) {
    Sum value = input(op, 0);
    OptionalLong mask = constant(op, 1);
    if (mask.isPresent() && ((int) mask.getAsLong() | value.zeros()) == -1) {
      return value;
    }
    return Sum.of(op.getOutput()).times((value.zeros() | input(op, 1).zeros()) + 1);
  }

  /** An "or" adds what fits in the other side's zeros. */
  private Sum joined(PcodeOp op) {
    Sum left = input(op, 0);
    Sum right = input(op, 1);
    return fits(left, right) || fits(right, left)
        ? left.plus(right)
        : Sum.of(op.getOutput()).times((left.zeros() & right.zeros()) + 1);
  }

  private static boolean fits(Sum small, Sum other) {
    return small.factors().isEmpty() && ((int) small.constant() & ~other.zeros()) == 0;
  }

  /** Narrower arithmetic is meant to wrap around. */
  private static boolean isWide(Varnode value) {
    return value.getSize() >= Integer.BYTES;
  }

  static OptionalLong constant(PcodeOp op, int slot) {
    Varnode input = op.getInput(slot);
    return input.isConstant() ? OptionalLong.of(Numbers.signed(input)) : OptionalLong.empty();
  }
}
