package ghidraguard.structs;

import ghidra.docking.settings.Settings;
import ghidra.program.model.address.Address;
import ghidra.program.model.data.AbstractIntegerDataType;
import ghidra.program.model.data.Array;
import ghidra.program.model.data.ArrayStringable;
import ghidra.program.model.data.BitFieldDataType;
import ghidra.program.model.data.BooleanDataType;
import ghidra.program.model.data.Composite;
import ghidra.program.model.data.DataType;
import ghidra.program.model.data.DataTypeComponent;
import ghidra.program.model.data.Dynamic;
import ghidra.program.model.data.Enum;
import ghidra.program.model.data.Pointer;
import ghidra.program.model.data.StringDataInstance;
import ghidra.program.model.data.Undefined;
import ghidra.program.model.listing.Data;
import ghidra.program.model.listing.Program;
import ghidra.program.model.mem.DumbMemBufferImpl;
import ghidra.program.model.mem.MemBuffer;
import ghidra.program.model.mem.MemoryAccessException;
import ghidra.program.model.symbol.Symbol;
import ghidraguard.read.CodePointer;
import ghidraguard.read.FunctionNames;
import ghidraguard.read.TypeNames;
import ghidraguard.wire.Kind;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Turns memory into what JSON has: objects, lists, numbers and text. Use one for one request. */
public final class Values {
  public static final int MOST_BYTES = 1 << 20;

  /** Unions read the same bytes many times, so bytes alone are no limit. */
  private static final int MOST_VALUES = 100_000;

  /** Within what a JSON parser takes. */
  private static final int MOST_DEPTH = 32;

  private static final int LONGEST_STRING = 1000;

  private final Program program;
  private final FunctionNames names;
  private int made;
  private int depth;

  public Values(Program program) {
    this.program = program;
    names = new FunctionNames(program);
  }

  /** Returns how long a value is, which for a string depends on its bytes. */
  public static int size(Program program, DataType type, Address address) {
    Data there = program.getListing().getDefinedDataAt(address);
    if (there != null && there.getDataType().isEquivalent(type)) {
      return there.getLength();
    }
    return TypeNames.base(type) instanceof Dynamic dynamic
        ? dynamic.getLength(new DumbMemBufferImpl(program.getMemory(), address), -1)
        : type.isZeroLength() ? 0 : type.getLength();
  }

  /** Returns the value of so many bytes, which have to be there. */
  public Object at(Address address, DataType type, int size) throws MemoryAccessException {
    made++;
    if (made > MOST_VALUES || depth > MOST_DEPTH) {
      throw Kind.BAD_ARGUMENT.because(
          "that is over %d values, or nested over %d deep; read a part of it",
          MOST_VALUES, MOST_DEPTH);
    }
    DataType base = TypeNames.base(type);
    depth++;
    try {
      if (base instanceof Composite composite) {
        return fields(address, composite);
      }
      return base instanceof Array array
          ? elements(address, array)
          : single(buffer(address), type, size);
    } finally {
      depth--;
    }
  }

  private Object fields(Address address, Composite type) throws MemoryAccessException {
    Map<String, Object> fields = new LinkedHashMap<>();
    for (DataTypeComponent field : type.getDefinedComponents()) {
      if (field.getLength() > 0 && !field.isZeroBitFieldComponent()) {
        fields.put(
            Field.name(field),
            at(address.add(field.getOffset()), field.getDataType(), field.getLength()));
      }
    }
    return fields;
  }

  /** Characters are text if nothing is lost by that. */
  private Object elements(Address address, Array type) throws MemoryAccessException {
    DataType element = TypeNames.base(type.getDataType());
    byte[] bytes = new byte[element.getName().equals("char") ? type.getLength() : 0];
    int length = textLength(bytes, buffer(address).getBytes(bytes, 0));
    boolean isPadded =
        Arrays.equals(Arrays.copyOf(Arrays.copyOf(bytes, length), bytes.length), bytes);
    if (bytes.length > 0 && isPadded && text(bytes, length) != null) {
      return text(bytes, length);
    }
    if (element instanceof ArrayStringable
        && type.getElementLength() > 1
        && !(element instanceof AbstractIntegerDataType)) {
      return wideText(address, element, type.getLength());
    }
    List<Object> elements = new ArrayList<>();
    for (long index = 0; index < type.getNumElements(); index++) {
      int size = type.getElementLength();
      elements.add(at(address.add(index * size), type.getDataType(), size));
    }
    return elements;
  }

  private String wideText(Address address, DataType character, int size) {
    return new StringDataInstance(
            character, character.getDefaultSettings(), buffer(address), size, true)
        .getStringValue();
  }

  private Object single(MemBuffer bytes, DataType type, int size) throws MemoryAccessException {
    DataType base = TypeNames.base(type);
    Settings settings = type.getDefaultSettings();
    if (base instanceof BitFieldDataType bits) {
      BigInteger all = bytes.getBigInteger(0, size, false).shiftRight(bits.getBitOffset());
      return number(all, bits.getBitSize(), TypeNames.base(bits.getBaseDataType()));
    }
    if (base instanceof AbstractIntegerDataType
        || base instanceof Enum
        || Undefined.isUndefined(base)) {
      return number(bytes.getBigInteger(0, size, false), size * Byte.SIZE, base);
    }
    Object value = type.getValue(bytes, settings, size);
    if (base instanceof Pointer || value instanceof Address) {
      return bytes.getBigInteger(0, size, false).signum() == 0
          ? null
          : pointer((Address) value, base);
    }
    if (value instanceof String) {
      return value;
    }
    String shown = type.getRepresentation(bytes, settings, size);
    return shown.matches("-?\\d+\\.\\d+([eE][-+]?\\d+)?")
            && Double.isFinite(Double.parseDouble(shown))
        ? (Object) Double.valueOf(shown)
        : shown;
  }

  private static Object number(BigInteger bits, int width, DataType type) {
    BigInteger unsigned = bits.mod(BigInteger.ONE.shiftLeft(width));
    BigInteger signed =
        bits.testBit(width - 1) ? unsigned.subtract(BigInteger.ONE.shiftLeft(width)) : unsigned;
    if (type instanceof Enum constants) {
      String name = constants.getName(unsigned.longValue());
      name = name == null ? constants.getName(signed.longValue()) : name;
      return name == null ? unsigned : name;
    }
    if (type instanceof BooleanDataType && unsigned.bitLength() <= 1) {
      return unsigned.signum() != 0;
    }
    BigInteger value =
        type instanceof AbstractIntegerDataType it && it.isSigned() ? signed : unsigned;
    return width > Long.SIZE ? value.toString() : value;
  }

  private Object pointer(Address to, DataType type) {
    Map<String, Object> shown = new LinkedHashMap<>();
    shown.put("address", to == null ? null : to.toString());
    if (to != null) {
      shown.put("name", name(to));
      shown.put(
          "string",
          string(to, type instanceof Pointer it ? TypeNames.base(it.getDataType()) : null));
      shown.values().removeIf(Objects::isNull);
    }
    return shown;
  }

  /** A name that Ghidra has made up for data says no more than the address. */
  private String name(Address address) {
    String function =
        names.labelAt(address.getNewAddress(CodePointer.target(program, address.getOffset())));
    if (function != null) {
      return function;
    }
    Data around = program.getListing().getDefinedDataContaining(address);
    for (Address start : List.of(address, around == null ? address : around.getAddress())) {
      Symbol symbol = program.getSymbolTable().getPrimarySymbol(start);
      if (symbol != null && !symbol.isDynamic()) {
        return symbol.getName(true)
            + (start.equals(address) ? "" : "+0x" + Long.toHexString(address.subtract(start)));
      }
    }
    return null;
  }

  private String string(Address address, DataType pointee) {
    String text = null;
    Data data = program.getListing().getDefinedDataAt(address);
    if (pointee != null && pointee.getName().equals("char")) {
      byte[] bytes = new byte[LONGEST_STRING + 1];
      int read = buffer(address).getBytes(bytes, 0);
      text = read == 0 ? null : text(bytes, textLength(bytes, read));
    } else if (data != null && data.hasStringValue()) {
      text = StringDataInstance.getStringDataInstance(data).getStringValue();
    }
    return text == null || text.length() <= LONGEST_STRING
        ? text
        : text.substring(0, LONGEST_STRING) + "…";
  }

  private static int textLength(byte[] bytes, int read) {
    int length = 0;
    while (length < read && bytes[length] != 0) {
      length++;
    }
    return length;
  }

  /** Returns null for what is not UTF-8. */
  private static String text(byte[] bytes, int length) {
    try {
      return StandardCharsets.UTF_8
          .newDecoder()
          .decode(ByteBuffer.wrap(bytes, 0, length))
          .toString();
    } catch (CharacterCodingException e) {
      return null;
    }
  }

  private MemBuffer buffer(Address address) {
    return new DumbMemBufferImpl(program.getMemory(), address);
  }
}
