package ghidraguard.emulate;

import java.math.BigInteger;

/** What a function returned: the number, its bits, and the text that it points to. */
record Returned(Number value, String hex, String string) {
  static final Returned NOTHING = new Returned(null, null, null);

  static Returned by(Walk walk) {
    Convention.Slot declared = Convention.resultOf(walk.root);
    if (declared == null) {
      return undeclared(walk, walk.machine.convention.result);
    } else if (declared.storage().size() == 0) {
      return NOTHING;
    }
    Operand value = walk.machine.convention.read(declared, walk.memory);
    if (!value.isKnown()) {
      throw walk.undefined(value.notes(), "the value that it returns");
    }
    BigInteger bits = value.wideBits();
    String hex = "0x" + bits.toString(16);
    if (declared.isFloat()) {
      double number = Floats.get(value);
      return new Returned(Double.isFinite(number) ? number : null, hex, null);
    } else if (value.size > Long.BYTES) {
      return new Returned(null, hex, null);
    }
    return declared.isSigned() ? new Returned(value.signed(), hex, null) : of(walk, value);
  }

  /** A function may set only the register's low bytes, or return nothing. */
  private static Returned undeclared(Walk walk, Operand register) {
    int notes = register.notes();
    boolean isFromArgument = (notes & Notes.NO_ARGUMENT) != 0 && !Convention.isUntouched(register);
    if (!register.isKnown() && (isFromArgument || (notes & Notes.UNSET_MEMORY) != 0)) {
      throw walk.undefined(notes, "the value that it returns");
    }
    for (int size = register.size; size >= 1; size /= 2) {
      if (register.part(0, size).isKnown()) {
        return of(walk, register.part(0, size));
      }
    }
    return NOTHING;
  }

  private static Returned of(Walk walk, Operand value) {
    Text text = Text.at(walk.memory, value.bits());
    return new Returned(
        value.wideBits(),
        "0x" + Long.toHexString(value.bits()),
        text == null ? null : text.value());
  }
}
