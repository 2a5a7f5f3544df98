package ghidraguard.emulate;

import java.math.BigInteger;

/** A register, a temporary or a constant. What takes or gives a long sees the low eight bytes. */
final class Operand {
  final Cells cells;
  final int at;
  final int size;
  private final long ones;

  Operand(Cells cells, int at, int size) {
    this.cells = cells;
    this.at = at;
    this.size = size;
    ones = Cells.ones(Math.min(size, Long.BYTES));
  }

  static Operand constant(long value, int size) {
    Operand constant = new Cells(size).all();
    constant.set(value);
    return constant;
  }

  Operand part(int offset, int length) {
    return new Operand(cells, at + offset, length);
  }

  long bits() {
    return Cells.get(cells.bits, at, ones);
  }

  long signed() {
    int spare = Long.numberOfLeadingZeros(ones);
    return bits() << spare >> spare;
  }

  long unknown() {
    return Cells.get(cells.unknown, at, ones);
  }

  int notes() {
    return size <= Long.BYTES
        ? Notes.gathered(Cells.get(cells.notes, at, ones))
        : cells.notes(at, size);
  }

  boolean isKnown() {
    for (int i = Long.BYTES; i < size; i++) {
      if (cells.unknown[at + i] != 0) {
        return false;
      }
    }
    return unknown() == 0;
  }

  void set(long value) {
    set(value, 0, 0);
  }

  void set(long value, long unknown, int notes) {
    Cells.put(cells.bits, at, ones, value);
    Cells.put(cells.unknown, at, ones, unknown);
    Cells.put(cells.notes, at, ones, Notes.spread(notes));
  }

  void set(BigInteger value, int notes) {
    for (int done = 0; done < size; done += Long.BYTES) {
      long bits = value.shiftRight(Byte.SIZE * done).longValue();
      part(done, Math.min(Long.BYTES, size - done)).set(bits, 0, notes);
    }
  }

  void set(Operand source) {
    cells.take(at, source.cells, source.at, size);
  }

  void forget(int why) {
    cells.forget(at, size, why);
  }

  BigInteger wideBits() {
    byte[] highFirst = new byte[size];
    for (int i = 0; i < size; i++) {
      highFirst[i] = cells.bits[at + size - 1 - i];
    }
    return new BigInteger(1, highFirst);
  }
}
