package ghidraguard.emulate;

import ghidraguard.wire.Args;
import ghidraguard.wire.Kind;
import java.math.BigInteger;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;

/** The arguments of a run: put in place, and shown as they end. */
final class Arguments {
  private static final int MOST_BYTES = 64 << 10;

  private final Walk walk;

  /** Null for a number. */
  private final List<Buffer> buffers = new ArrayList<>();

  private record Buffer(long address, int size) {}

  record Shown(String address, String hex, String string) {}

  Arguments(Walk walk, List<Args> given) {
    this.walk = walk;
    if (given.size() > Convention.MOST_ARGUMENTS) {
      throw Kind.BAD_ARGUMENT.because("give at most %d `arguments`", Convention.MOST_ARGUMENTS);
    }
    List<Convention.Slot> slots = walk.machine.convention.argumentsOf(walk.root);
    for (Args argument : given) {
      Convention.Slot slot = slots.get(buffers.size());
      if (slot.storage().size() == 0) {
        throw bad("has no place in the function's calling convention");
      }
      Buffer buffer = argument.has("number") ? null : allocate(content(argument));
      BigInteger value =
          buffer == null
              ? number(argument.text("number"), slot)
              : BigInteger.valueOf(buffer.address);
      if (value.bitLength() + (value.signum() < 0 ? 1 : 0) > Byte.SIZE * slot.storage().size()) {
        throw bad(
            "does not fit in "
                + slot.storage().size()
                + " bytes; `set_function_prototype` can give it another type");
      }
      walk.machine.convention.write(slot, value, walk.memory);
      buffers.add(buffer);
    }
  }

  private RuntimeException bad(String fault) {
    return Kind.BAD_ARGUMENT.because("`arguments` item %d %s", buffers.size(), fault);
  }

  private BigInteger number(String text, Convention.Slot slot) {
    boolean isInteger = text.matches("-?\\d{1,40}|-?0x\\p{XDigit}{1,32}");
    if (!isInteger && !text.matches("-?\\d{1,40}(\\.\\d{1,40})?([eE][-+]?\\d{1,3})?")) {
      throw bad("is no number; for text, give {\"string\": \"...\"}");
    }
    BigInteger integer =
        isInteger ? new BigInteger(text.replace("0x", ""), text.contains("x") ? 16 : 10) : null;
    if (slot.isFloat()) {
      double number = isInteger ? integer.doubleValue() : Double.parseDouble(text);
      return Floats.bits(number, slot.storage().size());
    } else if (!isInteger) {
      throw bad("is no integer; `set_function_prototype` can declare it a `float` or a `double`");
    }
    return integer;
  }

  private byte[] content(Args argument) {
    if (argument.has("string") && argument.has("hex")) {
      throw bad("has both `string` and `hex`");
    }
    String hex = argument.text("hex", "").replaceAll("\\s", "");
    if (hex.length() % 2 != 0 || !hex.chars().allMatch(HexFormat::isHexDigit)) {
      throw bad("needs pairs of hex digits in `hex`");
    }
    byte[] start =
        argument.has("string")
            ? (argument.text("string") + '\0').getBytes(StandardCharsets.UTF_8)
            : HexFormat.of().parseHex(hex);
    long size = argument.has("size") ? argument.integer("size") : start.length;
    if (size < 1 || size > MOST_BYTES) {
      throw bad("must have from 1 to " + MOST_BYTES + " bytes");
    } else if (size < start.length) {
      throw bad("has " + start.length + " bytes, which is more than its `size`");
    }
    return Arrays.copyOf(start, (int) size);
  }

  private Buffer allocate(byte[] content) {
    return new Buffer(walk.memory.allocate(content), content.length);
  }

  void checkKnown() {
    for (Buffer buffer : buffers) {
      for (int i = 0; buffer != null && i < buffer.size; i++) {
        int notes = walk.memory.notes(buffer.address + i);
        if (walk.memory.peek(buffer.address + i) < 0 && (notes & Notes.WRITTEN) != 0) {
          throw walk.undefined(notes, "what it leaves in argument " + buffers.indexOf(buffer));
        }
      }
    }
  }

  List<Shown> shown() {
    return buffers.stream().map(it -> it == null ? new Shown(null, null, null) : show(it)).toList();
  }

  private Shown show(Buffer buffer) {
    StringBuilder hex = new StringBuilder();
    for (int i = 0; i < buffer.size; i++) {
      int value = walk.memory.peek(buffer.address + i);
      hex.append(value < 0 ? "??" : HexFormat.of().toHexDigits((byte) value));
    }
    Text text = Text.at(walk.memory, buffer.address);
    String address = walk.machine.image.address(buffer.address).toString();
    return new Shown(address, hex.toString(), text == null ? null : text.value());
  }
}
