package ghidraguard.flow;

import ghidra.program.model.address.Address;
import ghidra.program.model.address.AddressSpace;
import ghidra.program.model.listing.Data;
import ghidra.program.model.listing.Program;
import ghidra.program.model.mem.MemoryAccessException;
import ghidra.program.model.mem.MemoryBlock;
import ghidra.program.model.symbol.Symbol;
import ghidraguard.read.CodePointer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Set;
import java.util.regex.Pattern;

/** What a program's memory holds before it runs. */
record Image(Program program) {
  private static final int LONGEST_STRING = 4096;
  private static final int LONGEST_TABLE = 256;
  private static final Operand UNKNOWN_CODE =
      new Operand(Set.of(Place.of(Place.Kind.CODE, -1)), Set.of());
  private static final Pattern PRINTABLE = Pattern.compile("[ -~\\t\\r\\n]*");

  int pointerSize() {
    return program.getDefaultPointerSize();
  }

  /** Returns a constant as a value, which may be the address of a function or of data. */
  Operand constant(long value) {
    if (isCode(value)) {
      return new Operand(Set.of(Place.of(Place.Kind.CODE, code(value).getOffset())), Set.of());
    }
    Set<Pointer> pointers =
        block(value) == null ? Set.of() : Set.of(new Pointer(Place.GLOBAL, value, 0));
    return new Operand(Set.of(Place.CONSTANT), pointers);
  }

  /** Returns what a read through a pointer gives, with the addresses that a global starts with. */
  Operand read(Pointer pointer, int size) {
    Operand held = Operand.heldIn(pointer.reach(size));
    if (!pointer.base().equals(Place.GLOBAL) || size != pointerSize()) {
      return held;
    }
    if (isNamed(pointer.offset(), "optarg")) {
      return held.or(Operand.heldIn(Place.ARGV.behind(0, size)));
    }
    if (!pointer.isExact()) {
      return held.or(codeInTable(pointer));
    }
    long value = word(pointer.offset());
    if (isCode(value)) {
      return held.or(constant(value));
    } else if (isReadOnly(value) || block(value) == null) {
      return held;
    }
    boolean isSlot = block(pointer.offset()).getName().startsWith(".got");
    return isSlot ? constant(value) : held.or(Operand.NONE.pointingTo(constant(value).pointers()));
  }

  /** A null entry may be a gap, and so does not end a table. */
  private Operand codeInTable(Pointer table) {
    Operand found = Operand.NONE;
    for (int entry = 0; entry < LONGEST_TABLE; entry++) {
      long slot = table.offset() + entry * table.stride();
      long value = word(slot);
      if (isCode(value)) {
        found = found.or(constant(value));
      } else if (value != 0 || block(slot) == null || !block(slot).isInitialized()) {
        return found;
      }
    }
    boolean goesOn = isCode(word(table.offset() + LONGEST_TABLE * table.stride()));
    return goesOn ? found.or(UNKNOWN_CODE) : found;
  }

  boolean isReadOnly(long offset) {
    MemoryBlock block = block(offset);
    return block != null && !block.isWrite();
  }

  boolean isWritable(long offset) {
    return block(offset) != null && !isReadOnly(offset);
  }

  /** Returns the text at an address that nothing should write, or null. */
  String string(long offset, int leastLength) {
    MemoryBlock block = block(offset);
    if (block == null || !block.isInitialized() || block.isWrite() && !block.isExecute()) {
      return null;
    }
    Address start = address(offset);
    Data data = program.getListing().getDefinedDataAt(start);
    if (data != null && data.getValue() instanceof String text) {
      return text;
    }
    if (program.getListing().getInstructionContaining(start) != null) {
      return null;
    }
    String bytes = new String(bytes(start, LONGEST_STRING), StandardCharsets.ISO_8859_1);
    String text = bytes.substring(0, Math.max(0, bytes.indexOf(0)));
    boolean isText = bytes.indexOf(0) >= leastLength && PRINTABLE.matcher(text).matches();
    return isText ? text : null;
  }

  /** Analysis may have made no function of code that is only pointed at. */
  private boolean isCode(long pointer) {
    if (block(pointer) == null) {
      return false;
    }
    Address code = code(pointer);
    return program.getFunctionManager().getFunctionAt(code) != null
        || program.getListing().getInstructionAt(code) != null
            && program.getFunctionManager().getFunctionContaining(code) == null;
  }

  private Address code(long pointer) {
    return address(CodePointer.target(program, pointer));
  }

  private boolean isNamed(long offset, String name) {
    Symbol symbol =
        block(offset) == null ? null : program.getSymbolTable().getPrimarySymbol(address(offset));
    return symbol != null && symbol.getName().equals(name);
  }

  /** Returns 0 where nothing is loaded. */
  long word(long offset) {
    byte[] bytes = block(offset) == null ? new byte[0] : bytes(address(offset), pointerSize());
    long word = 0;
    for (int i = 0; i < bytes.length; i++) {
      word = word << 8 | bytes[program.getMemory().isBigEndian() ? i : bytes.length - 1 - i] & 0xff;
    }
    return word;
  }

  private byte[] bytes(Address start, int most) {
    try {
      byte[] bytes = new byte[most];
      return Arrays.copyOf(bytes, program.getMemory().getBytes(start, bytes));
    } catch (MemoryAccessException e) {
      return new byte[0];
    }
  }

  private MemoryBlock block(long offset) {
    AddressSpace space = program.getAddressFactory().getDefaultAddressSpace();
    boolean fits = Long.compareUnsigned(offset, space.getMaxAddress().getOffset()) <= 0;
    return offset != 0 && fits ? program.getMemory().getBlock(address(offset)) : null;
  }

  private Address address(long offset) {
    return program.getAddressFactory().getDefaultAddressSpace().getAddress(offset);
  }
}
