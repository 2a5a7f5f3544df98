package ghidraguard.c;

import ghidra.program.model.data.AbstractIntegerDataType;
import ghidra.program.model.data.DataType;
import ghidra.program.model.data.EnumDataType;
import ghidraguard.read.TypeNames;
import java.math.BigInteger;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Reads the constants of an enum, and chooses its size. */
record EnumBody(Parser parser, Token name, Attributes attributes) {
  /** {@code underlying} is the type that the declaration asks for, or null. */
  DataType read(DataType underlying) {
    Map<String, Constant> constants = constants();
    while (Attributes.isGnu(parser.tokens().peek())) {
      if (!attributes.readOne(parser)) {
        throw parser.tokens().expected("an attribute");
      }
    }
    attributes.checkNoMode(name);
    if (attributes.alignment > 0) {
      throw name.fault("Ghidra cannot align an enum; align the fields that hold one");
    }
    Constant type = underlying == null ? chosen(constants.values()) : fixed(underlying);
    Scope scope = parser.scope();
    EnumDataType made =
        new EnumDataType(
            scope.category(), name.text(), type.bits() / Byte.SIZE, parser.target().types());
    constants.forEach(
        (constant, value) -> {
          if (!value.fits(type.bits(), type.isSigned())) {
            throw name.fault(
                "`%s` is %d, which the enum's type cannot hold", constant, value.value());
          }
          made.add(constant, value.value().longValue());
          boolean isInt = underlying == null && value.fits(intBits(), true);
          scope.setConstant(constant, isInt ? value : type.with(value.value()));
        });
    return scope.define(name, made, true);
  }

  private Map<String, Constant> constants() {
    Tokens tokens = parser.tokens();
    Map<String, Constant> constants = new LinkedHashMap<>();
    Constant value = Constant.of(-1, intBits(), true);
    tokens.expect("{");
    for (boolean more = true; more && !tokens.peek().is("}"); more = tokens.accept(",")) {
      Token constant = tokens.name();
      new Attributes().read(parser);
      value = tokens.accept("=") ? parser.constant() : following(value);
      value = value.fits(intBits(), true) ? value.as(intBits(), true) : value;
      if (constants.put(constant.text(), value) != null) {
        throw constant.fault("%s is in this enum twice", constant);
      }
      parser.scope().setConstant(constant.text(), value);
    }
    if (!tokens.accept("}")) {
      throw tokens.expected("`,` or `}`");
    }
    return constants;
  }

  private static Constant following(Constant last) {
    Constant next = new Constant(last.value().add(BigInteger.ONE), last.bits(), last.isSigned());
    return next.fits(next.bits(), next.isSigned())
        ? next
        : new Constant(next.value(), Long.SIZE, next.isSigned());
  }

  /** Returns a value of the smallest type that the compiler would consider, and that holds all. */
  private Constant chosen(Collection<Constant> values) {
    boolean isSigned = values.stream().anyMatch(it -> it.value().signum() < 0);
    int least = attributes.isPacked ? Byte.SIZE : intBits();
    int bits = Long.SIZE;
    for (int width : List.of(Integer.SIZE, Short.SIZE, Byte.SIZE)) {
      if (width >= least && values.stream().allMatch(it -> it.fits(width, isSigned))) {
        bits = width;
      }
    }
    if (bits > intBits() && parser.target().isWindows()) {
      throw name.fault(
          "compilers for Windows differ on the size of %s; give it a type, as in `enum e : long"
              + " long`",
          name);
    }
    return Constant.of(0, bits, isSigned);
  }

  private Constant fixed(DataType underlying) {
    if (TypeNames.base(underlying) instanceof AbstractIntegerDataType integer
        && integer.getLength() <= Long.BYTES) {
      return Constant.of(0, integer.getLength() * Byte.SIZE, integer.isSigned());
    }
    throw name.fault("an enum cannot have the type `%s`", underlying.getName());
  }

  private int intBits() {
    return parser.target().integerBits().get(0);
  }
}
