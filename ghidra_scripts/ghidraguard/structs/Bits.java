package ghidraguard.structs;

import ghidra.program.model.pcode.PcodeOp;
import ghidra.program.model.pcode.Varnode;
import java.math.BigInteger;

/** How operations move and mask the bits of their inputs. A set of bits is a number. */
final class Bits {
  private static final int MOST_DEPTH = 6;
  private static final BigInteger BYTE = BigInteger.valueOf(0xff);

  /** A newer decompiler reads a bit-field with these, which Ghidra 10.3 has no names for. */
  private static final int ZPULL = 71;

  private static final int SPULL = 74;

  private Bits() {}

  static BigInteger all(Varnode value) {
    return lowest(value.getSize() * Byte.SIZE);
  }

  private static BigInteger lowest(long count) {
    return BigInteger.ONE.shiftLeft((int) count).subtract(BigInteger.ONE);
  }

  static BigInteger wholeBytes(BigInteger bits) {
    BigInteger whole = bits;
    for (int low = 0; low < bits.bitLength(); low += Byte.SIZE) {
      if (bits.shiftRight(low).byteValue() != 0) {
        whole = whole.or(BYTE.shiftLeft(low));
      }
    }
    return whole;
  }

  /** Returns how far up an input's bits move, or null if the operation mixes them. */
  static Integer shift(PcodeOp op, int slot) {
    return switch (op.getOpcode()) {
      case PcodeOp.COPY, PcodeOp.CAST, PcodeOp.INT_ZEXT, PcodeOp.INT_SEXT -> 0;
      case PcodeOp.INT_AND, PcodeOp.INT_OR, PcodeOp.INT_XOR -> 0;
      case PcodeOp.PIECE -> slot == 0 ? op.getInput(1).getSize() * Byte.SIZE : 0;
      case PcodeOp.SUBPIECE -> amount(op, slot, -Byte.SIZE);
      case PcodeOp.INT_LEFT -> amount(op, slot, 1);
      case PcodeOp.INT_RIGHT, PcodeOp.INT_SRIGHT -> amount(op, slot, -1);
      case ZPULL, SPULL -> amount(op, slot, -1);
      case PcodeOp.INSERT -> slot == 0 ? 0 : (int) op.getInput(2).getOffset();
      default -> null;
    };
  }

  private static Integer amount(PcodeOp op, int slot, int unit) {
    long count = Sums.constant(op, 1).orElse(-1);
    if (slot != 0 || count < 0 || count > op.getInput(0).getSize() * Byte.SIZE) {
      return null;
    }
    return (int) count * unit;
  }

  static boolean extendsSign(PcodeOp op) {
    return op.getOpcode() == PcodeOp.INT_SEXT || op.getOpcode() == PcodeOp.INT_SRIGHT;
  }

  /** Returns the bits of a result that an input has a say in, given those that are wanted. */
  static BigInteger reached(PcodeOp op, int slot, BigInteger wanted) {
    return switch (op.getOpcode()) {
      case PcodeOp.INT_AND -> wanted.and(possible(op.getInput(1 - slot)));
      case PcodeOp.INSERT -> wanted.and(unaltered(op, slot));
      case ZPULL, SPULL -> unaltered(op, slot);
      default -> wanted;
    };
  }

  /** Returns the bits of a result in which the other input leaves this one as it is. */
  static BigInteger unaltered(PcodeOp op, int slot) {
    return switch (op.getOpcode()) {
      case PcodeOp.INT_AND ->
          op.getInput(1 - slot).isConstant() ? possible(op.getInput(1 - slot)) : BigInteger.ZERO;
      case PcodeOp.INT_OR, PcodeOp.INT_XOR -> possible(op.getInput(1 - slot)).not();
      case ZPULL, SPULL -> lowest(op.getInput(2).getOffset());
      case PcodeOp.INSERT -> {
        BigInteger inserted = lowest(op.getInput(3).getOffset()).shiftLeft(shift(op, 1));
        yield slot == 0 ? inserted.not() : inserted;
      }
      default -> all(op.getOutput());
    };
  }

  /** Returns the bits of a value that can be set. */
  private static BigInteger possible(Varnode value) {
    return possible(value, 0);
  }

  private static BigInteger possible(Varnode value, int depth) {
    if (value.isConstant()) {
      return new BigInteger(Long.toUnsignedString(value.getOffset()));
    }
    PcodeOp op = value.getDef();
    if (op == null
        || depth > MOST_DEPTH
        || op.getNumInputs() > 2
        || shift(op, 0) == null
        || extendsSign(op)) {
      return all(value);
    }
    BigInteger bits = possible(op.getInput(0), depth + 1).shiftLeft(shift(op, 0));
    if (op.getNumInputs() > 1 && shift(op, 1) != null) {
      BigInteger other = possible(op.getInput(1), depth + 1);
      bits = op.getOpcode() == PcodeOp.INT_AND ? bits.and(other) : bits.or(other);
    }
    return bits.and(all(value));
  }
}
