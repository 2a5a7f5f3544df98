package ghidraguard.cpp;

import ghidra.program.model.address.Address;
import ghidra.program.model.address.AddressOutOfBoundsException;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Program;
import ghidra.program.model.mem.MemoryAccessException;
import ghidra.program.model.mem.MemoryBlock;
import ghidra.program.model.symbol.ExternalReference;
import ghidra.program.model.symbol.Reference;
import ghidra.program.model.symbol.Symbol;
import ghidraguard.read.CodePointer;
import ghidraguard.wire.Request;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.LongPredicate;
import java.util.function.Predicate;

/** A program's memory as numbers. What cannot be read is 0, since a file may point anywhere. */
final class Image {
  private static final int CHUNK = 1 << 20;
  private static final int OVERLAP = 64;
  private static final int LONGEST_NAME = 4096;

  final Program program;

  /** The size of a pointer. */
  final int word;

  private final Request request;

  /** A place that holds a pointer. */
  record Pointer(long at, long to) {}

  Image(Program program, Request request) {
    this.program = program;
    this.request = request;
    word = program.getDefaultPointerSize();
  }

  void checkRunning() {
    request.checkRunning();
  }

  /** Returns null for what lies beyond the address space. */
  Address address(long offset) {
    try {
      return program.getImageBase().getNewAddress(offset);
    } catch (AddressOutOfBoundsException e) {
      return null;
    }
  }

  MemoryBlock block(long at) {
    Address address = address(at);
    return address == null ? null : program.getMemory().getBlock(address);
  }

  long unsigned(long value) {
    return word == Long.BYTES ? value : Integer.toUnsignedLong((int) value);
  }

  long signed(long value) {
    return word == Long.BYTES ? value : (int) value;
  }

  long pointer(long at) {
    return unsigned(read(at, word));
  }

  int integer(long at) {
    return (int) read(at, Integer.BYTES);
  }

  private long read(long at, int size) {
    MemoryBlock block = block(at);
    try {
      if (block != null && block.isInitialized()) {
        return size == Long.BYTES
            ? program.getMemory().getLong(address(at))
            : program.getMemory().getInt(address(at));
      }
      return 0;
    } catch (MemoryAccessException pastTheEnd) {
      return 0;
    }
  }

  /** Returns the text up to a zero byte, or nothing if there is no such end. */
  String text(long at) {
    MemoryBlock block = block(at);
    if (block == null || !block.isInitialized()) {
      return "";
    }
    String bytes = new String(bytes(block, at, LONGEST_NAME), StandardCharsets.UTF_8);
    return bytes.substring(0, Math.max(0, bytes.indexOf(0)));
  }

  /** Returns where a pointer to code leads, or null if it leads to none. */
  Address code(long pointer) {
    MemoryBlock block = block(CodePointer.target(program, pointer));
    if (block == null || pointer == 0) {
      return null;
    }
    Address address = address(CodePointer.target(program, pointer));
    boolean isCode =
        program.getFunctionManager().getFunctionAt(address) != null
            || block.isExecute() && program.getListing().getDefinedDataContaining(address) == null
            || block.isExternalBlock() && !hasName(pointer, name -> name.matches("_?_ZT[VI].*"));
    return isCode ? address : null;
  }

  /** Returns the names of a place, and of the import that it stands for. */
  List<String> names(long at) {
    List<String> names = new ArrayList<>();
    Address address = address(at);
    if (address == null || at == 0) {
      return names;
    }
    for (Symbol symbol : program.getSymbolTable().getSymbols(address)) {
      names.add(symbol.getName());
    }
    Function function = program.getFunctionManager().getFunctionAt(address);
    if (function != null && function.isThunk()) {
      names.add(function.getThunkedFunction(true).getName());
    }
    for (Reference reference : program.getReferenceManager().getReferencesFrom(address)) {
      if (reference instanceof ExternalReference imported) {
        String original = imported.getExternalLocation().getOriginalImportedName();
        names.add(original == null ? imported.getLabel() : original);
      }
    }
    return names;
  }

  boolean hasName(long at, Predicate<String> isWanted) {
    return names(at).stream().anyMatch(name -> name != null && isWanted.test(name));
  }

  /** Tells whether the linker's table of addresses holds a place. */
  boolean isInGot(long at) {
    MemoryBlock block = block(at);
    return block != null && block.getName().matches("\\.got.*|__got");
  }

  /** Returns where a short text is, outside the code. */
  List<Long> find(String text) {
    List<Long> found = new ArrayList<>();
    eachChunk(
        block -> !block.getName().matches("\\.text|__text"),
        (start, bytes) -> {
          String chunk = new String(bytes, StandardCharsets.ISO_8859_1);
          for (int i = chunk.indexOf(text); i >= 0 && i < CHUNK; i = chunk.indexOf(text, i + 1)) {
            found.add(start + i);
          }
        });
    return found;
  }

  /** Returns the aligned pointers whose value is wanted, by address. */
  List<Pointer> pointers(LongPredicate isWanted) {
    List<Pointer> found = new ArrayList<>();
    ByteOrder order =
        program.getMemory().isBigEndian() ? ByteOrder.BIG_ENDIAN : ByteOrder.LITTLE_ENDIAN;
    eachChunk(
        block -> !block.getName().matches("\\.(got.*|rela?\\..*|dynsym)|__got"),
        (start, bytes) -> {
          ByteBuffer chunk = ByteBuffer.wrap(bytes).order(order);
          int end = Math.min(CHUNK, bytes.length - word + 1);
          for (int i = Math.floorMod(-start, word); i < end; i += word) {
            long value = word == Long.BYTES ? chunk.getLong(i) : unsigned(chunk.getInt(i));
            if (value != 0 && isWanted.test(value)) {
              found.add(new Pointer(start + i, value));
            }
          }
        });
    return found;
  }

  private void eachChunk(Predicate<MemoryBlock> isWanted, BiConsumer<Long, byte[]> visit) {
    for (MemoryBlock block : program.getMemory().getBlocks()) {
      boolean isLoaded = block.getStart().hasSameAddressSpace(program.getImageBase());
      if (isLoaded && block.isInitialized() && isWanted.test(block)) {
        for (long done = 0; done < block.getSize(); done += CHUNK) {
          checkRunning();
          long start = block.getStart().getOffset() + done;
          visit.accept(start, bytes(block, start, CHUNK + OVERLAP));
        }
      }
    }
  }

  private byte[] bytes(MemoryBlock block, long at, int most) {
    byte[] bytes = new byte[(int) Math.min(most, block.getEnd().getOffset() - at + 1)];
    try {
      block.getBytes(address(at), bytes);
      return bytes;
    } catch (MemoryAccessException unreadable) {
      return new byte[0];
    }
  }
}
