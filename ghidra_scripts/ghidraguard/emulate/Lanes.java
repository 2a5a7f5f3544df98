package ghidraguard.emulate;

import java.util.function.IntToLongFunction;
import java.util.function.LongBinaryOperator;

/** A vector operation, in which a lane of the result is unknown if any lane that it read is. */
final class Lanes {
  final Operand out;
  final Operand[] in;
  private boolean isUnknown;
  private int notes;

  Lanes(Operand out, Operand[] in) {
    this.out = out;
    this.in = in;
  }

  /** Returns a lane of an input, which is zero beyond that input's end. */
  long get(int input, int size, int index) {
    int length = Math.min(size, in[input].size - index * size);
    if (index < 0 || length <= 0) {
      return 0;
    }
    Operand lane = in[input].part(index * size, length);
    isUnknown |= lane.unknown() != 0;
    notes |= lane.notes();
    return lane.bits();
  }

  long signed(int input, int size, int index) {
    return extended(get(input, size, index), size);
  }

  long get(int input, int size, int index, boolean isSigned) {
    return isSigned ? signed(input, size, index) : get(input, size, index);
  }

  static long extended(long value, int size) {
    int spare = Long.SIZE - Byte.SIZE * size;
    return value << spare >> spare;
  }

  /** Brings a value into the range of a lane of at most four bytes. */
  static long saturated(long value, int size, boolean isSigned) {
    long most = Cells.ones(size) >>> (isSigned ? 1 : 0);
    return Math.max(isSigned ? ~most : 0, Math.min(most, value));
  }

  static long shiftedLeft(long value, long count) {
    return count < 0 || count >= Long.SIZE ? 0 : value << count;
  }

  static long shiftedRight(long value, long count, boolean isSigned) {
    if (count < 0 || count >= Long.SIZE) {
      return isSigned ? value >> Long.SIZE - 1 : 0;
    }
    return isSigned ? value >> count : value >>> count;
  }

  /** Shifts left, or right for a negative count. */
  static long shifted(long value, int count, boolean isSigned) {
    return count < 0 ? shiftedRight(value, -count, isSigned) : shiftedLeft(value, count);
  }

  static long mask(boolean isTrue) {
    return isTrue ? -1 : 0;
  }

  /** Returns the operation that makes each lane from its index. The output may be an input. */
  Runnable each(int size, IntToLongFunction lane) {
    return into(out, size, lane);
  }

  Runnable into(Operand result, int size, IntToLongFunction lane) {
    Operand made = new Cells(result.size).all();
    return () -> {
      for (int i = 0; i < result.size / size; i++) {
        isUnknown = false;
        notes = 0;
        long value = lane.applyAsLong(i);
        made.part(i * size, size)
            .set(value, mask(isUnknown), isUnknown ? notes : notes & Notes.COMPUTED);
      }
      result.set(made);
    };
  }

  /** The same, for lanes that each come from those of the first two inputs. */
  Runnable pairs(int size, boolean isSigned, LongBinaryOperator combine) {
    return each(
        size, i -> combine.applyAsLong(get(0, size, i, isSigned), get(1, size, i, isSigned)));
  }
}
