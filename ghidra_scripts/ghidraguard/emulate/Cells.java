package ghidraguard.emulate;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.Arrays;

/** Bytes of registers or memory, each with a mask of its unknown bits and with {@link Notes}. */
final class Cells {
  private static final VarHandle LONGS =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

  final int size;
  final byte[] bits;
  final byte[] unknown;
  final byte[] notes;

  /** Makes known zeros. The padding lets every access be one of eight bytes. */
  Cells(int size) {
    this.size = size;
    bits = new byte[size + Long.BYTES];
    unknown = new byte[size + Long.BYTES];
    notes = new byte[size + Long.BYTES];
  }

  static Cells unknown(int size, int notes) {
    Cells cells = new Cells(size);
    cells.forget(0, size, notes);
    return cells;
  }

  static Cells of(byte[] bytes) {
    Cells cells = new Cells(bytes.length);
    System.arraycopy(bytes, 0, cells.bits, 0, bytes.length);
    return cells;
  }

  /** Returns the ones that fill {@code size} bytes, of at most eight. */
  static long ones(int size) {
    return -1L >>> Long.SIZE - Byte.SIZE * size;
  }

  static long get(byte[] plane, int at, long ones) {
    return (long) LONGS.get(plane, at) & ones;
  }

  static void put(byte[] plane, int at, long ones, long value) {
    LONGS.set(plane, at, (long) LONGS.get(plane, at) & ~ones | value & ones);
  }

  Operand all() {
    return new Operand(this, 0, size);
  }

  Cells copy(int length) {
    Cells copy = new Cells(length);
    copy.take(0, this, 0, length);
    return copy;
  }

  void take(int at, Cells source, int from, int length) {
    if (length <= Long.BYTES && length > 0) {
      long ones = ones(length);
      put(bits, at, ones, get(source.bits, from, ones));
      put(unknown, at, ones, get(source.unknown, from, ones));
      put(notes, at, ones, get(source.notes, from, ones));
    } else {
      System.arraycopy(source.bits, from, bits, at, length);
      System.arraycopy(source.unknown, from, unknown, at, length);
      System.arraycopy(source.notes, from, notes, at, length);
    }
  }

  void forget(int at, int length, int why) {
    Arrays.fill(unknown, at, at + length, (byte) -1);
    Arrays.fill(notes, at, at + length, (byte) why);
  }

  /** Returns the notes that any of these bytes has. */
  int notes(int at, int length) {
    long all = 0;
    for (int done = 0; done < length; done += Long.BYTES) {
      all |= get(notes, at + done, ones(Math.min(Long.BYTES, length - done)));
    }
    return Notes.gathered(all);
  }

  void changeNotes(int at, int length, int removed, int added) {
    for (int done = 0; done < length; done += Long.BYTES) {
      long ones = ones(Math.min(Long.BYTES, length - done));
      long kept = get(notes, at + done, ones) & ~Notes.spread(removed);
      put(notes, at + done, ones, kept | Notes.spread(added));
    }
  }
}
