package ghidraguard.emulate;

import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/** A call of a modelled function: its arguments, and memory that stops at an unknown value. */
final class Call {
  final Walk walk;
  final Memory memory;
  final int wordSize;

  /** The bits of the result that the model cannot know. */
  long unknownResult;

  final String name;

  Call(Walk walk, String name) {
    this.walk = walk;
    this.name = name;
    memory = walk.memory;
    wordSize = walk.machine.image.wordSize;
  }

  boolean isWindows() {
    return Platform.isWindows(walk.machine.program);
  }

  /** The size of {@code wchar_t}. */
  int wide() {
    return isWindows() ? 2 : 4;
  }

  Stop unmodelled(String what) {
    return Stop.Reason.IMPORT.because("`%s` is not modelled for %s", name, what);
  }

  /** Returns the low bytes of an argument. */
  Operand argument(int index, int size) {
    Convention convention = walk.machine.convention;
    if (index >= convention.arguments.size()) {
      throw unmodelled("so many arguments");
    }
    return known(convention.read(convention.arguments.get(index), memory).part(0, size));
  }

  long word(int index) {
    return argument(index, wordSize).bits();
  }

  int integer(int index) {
    return (int) argument(index, Integer.BYTES).bits();
  }

  /** Returns a {@code size_t}, which saturates rather than turn negative. */
  long size(int index) {
    long size = word(index);
    return size < 0 ? Long.MAX_VALUE : size;
  }

  private Operand known(Operand value) {
    if (!value.isKnown()) {
      throw walk.undefined(value.notes(), "what `" + name + "` reads");
    }
    return value;
  }

  long get(long address, int size) {
    walk.spend(1);
    return known(read(address, size)).bits();
  }

  Operand read(long address, long size) {
    Operand bytes = cells(size);
    memory.read(address, bytes);
    return bytes;
  }

  Operand cells(long size) {
    checkFits(size);
    walk.spend(size / Long.BYTES);
    return new Cells((int) size).all();
  }

  /** Stops before a model holds more bytes than the function's memory could. */
  void checkFits(long size) {
    if (size < 0 || size > Memory.MOST_BYTES) {
      memory.spend(size);
    }
  }

  void put(long address, long value, int size) {
    write(address, Operand.constant(value, size));
  }

  void write(long address, Operand bytes) {
    memory.write(address, bytes, Notes.BY_LIBRARY);
  }

  long copy(long to, long from, long size) {
    write(to, read(from, size));
    return to;
  }

  long fill(long address, long value, long size) {
    Operand bytes = cells(size);
    Arrays.fill(bytes.cells.bits, (byte) value);
    write(address, bytes);
    return address;
  }

  /** Returns how many units come before a zero, up to {@code most}. */
  long length(long address, int unit, long most) {
    long length = 0;
    while (length < most && get(address + length * unit, unit) != 0) {
      length++;
    }
    return length;
  }

  long length(long address, int unit) {
    return length(address, unit, Long.MAX_VALUE);
  }

  /** Returns a string's bytes, each as one character. */
  String text(long address, long most) {
    Operand bytes = read(address, length(address, 1, most));
    return new String(bytes.cells.bits, 0, bytes.size, StandardCharsets.ISO_8859_1);
  }

  /** Returns the same for an argument. */
  String text(int index) {
    return text(word(index), Long.MAX_VALUE);
  }
}
