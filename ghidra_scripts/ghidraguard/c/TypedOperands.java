package ghidraguard.c;

import ghidra.program.model.data.AbstractIntegerDataType;
import ghidra.program.model.data.Array;
import ghidra.program.model.data.BooleanDataType;
import ghidra.program.model.data.Composite;
import ghidra.program.model.data.DataType;
import ghidra.program.model.data.DataTypeComponent;
import ghidraguard.read.TypeNames;
import java.util.function.Supplier;

/** The parts of a constant expression that depend on declarations. */
record TypedOperands(Parser parser) implements Arithmetic.Operands {
  private record Place(long offset, DataType type) {}

  @Override
  public Constant named(Token name, boolean isLive) {
    return switch (name.text()) {
      case "sizeof" -> size(Target.sizeOf(argument(name)));
      case "_Alignof", "alignof", "__alignof__", "__alignof" ->
          size(parser.target().alignOf(argument(name)));
      case "offsetof", "__builtin_offsetof" -> size(offset());
      default -> parser.scope().constant(name);
    };
  }

  @Override
  public Constant cast(Supplier<Constant> operand) {
    Token start = parser.tokens().peek();
    if (!parser.isAtBracketedType()) {
      return null;
    }
    DataType type = parser.bracketedType();
    if (!(TypeNames.base(type) instanceof AbstractIntegerDataType integer)) {
      throw start.fault(
          "a constant can be cast only to an integer type, not to `%s`", type.getName());
    }
    Constant value = operand.get();
    return integer instanceof BooleanDataType
        ? Constant.of(value.isTrue() ? 1 : 0, Byte.SIZE, false)
        : value.as(integer.getLength() * Byte.SIZE, integer.isSigned());
  }

  private DataType argument(Token operator) {
    if (!parser.isAtBracketedType()) {
      Token found = parser.tokens().peek(parser.tokens().peek().is("(") ? 1 : 0);
      throw operator.fault(
          "%s is supported only for a type in brackets, and %s is no known type", operator, found);
    }
    return parser.scope().complete(parser.bracketedType(), operator);
  }

  private long offset() {
    Tokens tokens = parser.tokens();
    Token start = tokens.expect("(");
    Place place = new Place(0, parser.scope().complete(parser.typeName(), start));
    tokens.expect(",");
    do {
      Token name = tokens.name();
      Place member = member(place, name.text());
      if (member == null) {
        throw name.fault("`%s` has no field %s with an offset", place.type().getName(), name);
      }
      place = member;
      while (TypeNames.base(place.type()) instanceof Array array && tokens.accept("[")) {
        long index = parser.constant().count(name, "the index", Integer.MAX_VALUE);
        place = new Place(place.offset() + index * array.getElementLength(), array.getDataType());
        tokens.expect("]");
      }
    } while (tokens.accept("."));
    tokens.expect(")");
    return place.offset();
  }

  /** Looks into members without a name too. Returns null if there is no such field. */
  private static Place member(Place outer, String name) {
    if (TypeNames.base(outer.type()) instanceof Composite composite) {
      for (DataTypeComponent field : composite.getDefinedComponents()) {
        Place place = new Place(outer.offset() + field.getOffset(), field.getDataType());
        Place inner = field.getFieldName() == null ? member(place, name) : null;
        if (inner != null || name.equals(field.getFieldName()) && !field.isBitFieldComponent()) {
          return inner == null ? place : inner;
        }
      }
    }
    return null;
  }

  private Constant size(long bytes) {
    return Constant.of(bytes, parser.target().data().getPointerSize() * Byte.SIZE, false);
  }
}
