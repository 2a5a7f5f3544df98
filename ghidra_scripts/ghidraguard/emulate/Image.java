package ghidraguard.emulate;

import ghidra.program.model.address.Address;
import ghidra.program.model.address.AddressSpace;
import ghidra.program.model.listing.Program;
import ghidra.program.model.mem.MemoryAccessException;
import ghidra.program.model.mem.MemoryBlock;
import ghidra.program.model.reloc.Relocation;
import ghidra.program.model.symbol.Reference;
import ghidra.program.model.symbol.Symbol;
import ghidraguard.wire.Kind;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Stream;

/** A process as it would start: the program's memory, and what a loader and a system add to it. */
final class Image {
  static final int PAGE = 1024;
  static final int STACK_BYTES = 8 << 20;
  static final Cells UNMAPPED = Cells.unknown(PAGE, Notes.UNSET_MEMORY | Notes.LOCKED);

  private static final Cells UNWRITTEN = Cells.unknown(PAGE, Notes.UNSET_MEMORY);
  private static final Cells ARGUMENTS = Cells.unknown(PAGE, Notes.NO_ARGUMENT);
  private static final int MOST_KEPT_PAGES = 16 << 10;
  private static final long WINDOW = 1 << 28;

  /** None of its bytes is text. */
  private static final long CANARY = 0x9d8c_f1e2_d3c4_b500L;

  final int wordSize;

  /** The address to which the emulated function returns. */
  final long exit;

  final long threadBlock;

  /** The first stack pointer is a little below this, and arguments lie around it. */
  final long stackTop;

  final long heap;

  private final Program program;
  private final Map<Long, Cells> pages = new HashMap<>();
  private final Map<Long, String> imports = new HashMap<>();

  /** The words that the loader or the system would fill in, by address. */
  private final NavigableMap<Long, Long> filled = new TreeMap<>();

  /** The variables that the loader would copy from a library. Their first byte is left unknown. */
  private final NavigableSet<Long> copied = new TreeSet<>();

  Image(Program program) {
    this.program = program;
    wordSize = program.getDefaultPointerSize();
    exit = freeWindow();
    threadBlock = exit + (16 << 20);
    stackTop = exit + (32 << 20);
    heap = exit + (64 << 20);
    linkImports();
    fillThreadBlock();
  }

  /** The top byte of a 32-bit address in it is no text, so a pointer does not extend a string. */
  private long freeWindow() {
    long high = wordSize == Long.BYTES ? 0x7f80L << 32 : 0;
    for (long start = high + 13 * WINDOW; start >= high + WINDOW; start -= WINDOW) {
      if (!program.getMemory().intersects(address(start), address(start + WINDOW - 1))) {
        return start;
      }
    }
    throw Kind.BAD_ARGUMENT.because("the program's memory leaves no room for a stack and a heap");
  }

  private void linkImports() {
    for (Reference reference : program.getReferenceManager().getExternalReferences()) {
      Address slot = reference.getFromAddress();
      Symbol symbol = program.getSymbolTable().getPrimarySymbol(reference.getToAddress());
      if (symbol != null && program.getListing().getDefinedDataAt(slot) != null) {
        filled.put(slot.getOffset(), standIn(symbol.getName()));
      }
    }
    if (Platform.isElf(program)) {
      program.getRelocationTable().getRelocations().forEachRemaining(this::relocate);
    }
    for (Symbol guard : program.getSymbolTable().getGlobalSymbols("__stack_chk_guard")) {
      filled.put(guard.getAddress().getOffset(), CANARY);
    }
  }

  private void relocate(Relocation relocation) {
    Platform platform = Platform.of(program);
    Address place = relocation.getAddress();
    if (relocation.getType() == platform.indirectRelocation) {
      // Ghidra fills the slot with the function that picks the real one for the processor.
      filled.put(place.getOffset(), standIn(picked(place)));
    } else if (relocation.getType() == platform.copyRelocation) {
      copied.add(place.getOffset());
    }
  }

  private String picked(Address slot) {
    return Stream.of(program.getReferenceManager().getReferencesFrom(slot))
        .flatMap(it -> Stream.of(program.getSymbolTable().getSymbols(it.getToAddress())))
        .map(Symbol::getName)
        .max(Comparator.comparing(Library::has))
        .orElse("the indirect function at " + slot);
  }

  private long standIn(String name) {
    long standIn = exit + 16L * (imports.size() + 1);
    imports.put(standIn, name);
    if (name.equals("__stack_chk_guard")) {
      filled.put(standIn, CANARY);
    }
    return standIn;
  }

  /** Gives what stack protectors and stack probes read. */
  private void fillThreadBlock() {
    if (Platform.isWindows(program)) {
      filled.put(threadBlock + wordSize, stackTop + PAGE);
      filled.put(threadBlock + 2L * wordSize, stackTop - STACK_BYTES);
      filled.put(threadBlock + 6L * wordSize, threadBlock);
    } else {
      filled.put(threadBlock, threadBlock);
      filled.put(threadBlock + 5L * wordSize, CANARY);
    }
  }

  Address address(long offset) {
    AddressSpace space = program.getAddressFactory().getDefaultAddressSpace();
    return space.getAddress(offset & Cells.ones(wordSize));
  }

  MemoryBlock block(long offset) {
    return program.getMemory().getBlock(address(offset));
  }

  boolean isStack(long offset) {
    return offset >= stackTop - STACK_BYTES && offset < stackTop + PAGE;
  }

  /** Returns the name of the import that an address stands for, or null. */
  String importAt(long offset) {
    MemoryBlock block = block(offset);
    if (block == null || !block.getName().equals(MemoryBlock.EXTERNAL_BLOCK_NAME)) {
      return imports.get(offset);
    }
    Symbol symbol = program.getSymbolTable().getPrimarySymbol(address(offset));
    return symbol == null ? address(offset).toString() : symbol.getName();
  }

  /** Returns the page that starts at an address. It must not be changed. */
  Cells page(long start) {
    if (isStack(start)) {
      return start == stackTop ? ARGUMENTS : UNWRITTEN;
    }
    if (pages.size() > MOST_KEPT_PAGES) {
      pages.clear();
    }
    return pages.computeIfAbsent(start, this::load);
  }

  private Cells load(long start) {
    Cells page = (start == threadBlock ? UNWRITTEN : UNMAPPED).copy(PAGE);
    Address first = address(start);
    boolean isMapped = start == threadBlock;
    for (var range : program.getMemory().intersectRange(first, first.add(PAGE - 1))) {
      isMapped = true;
      for (int at = (int) range.getMinAddress().subtract(first);
          at <= range.getMaxAddress().subtract(first); ) {
        at += loadPart(page, at, first.add(at));
      }
    }
    for (long variable : copied.subSet(start, start + PAGE)) {
      page.forget((int) (variable - start), 1, Notes.UNSET_MEMORY);
    }
    for (var word : filled.subMap(start - wordSize, false, start + PAGE, false).entrySet()) {
      isMapped = true;
      for (int i = 0; i < wordSize; i++) {
        long at = word.getKey() + i - start;
        if (at >= 0 && at < PAGE) {
          page.bits[(int) at] = (byte) (word.getValue() >>> Byte.SIZE * i);
          page.unknown[(int) at] = 0;
          page.changeNotes((int) at, 1, Notes.UNSET_MEMORY, 0);
        }
      }
    }
    return isMapped ? page : UNMAPPED;
  }

  /** Loads as much of one block as the page holds, and returns how much that is. */
  private int loadPart(Cells page, int at, Address from) {
    MemoryBlock block = program.getMemory().getBlock(from);
    int length = (int) Math.min(PAGE - at - 1, block.getEnd().subtract(from)) + 1;
    int locked = block.isWrite() ? 0 : Notes.LOCKED;
    page.forget(at, length, Notes.UNSET_MEMORY | locked);
    // A loader zeroes what its file leaves out. Nothing is known of a raw image's RAM.
    boolean isSet = block.isInitialized() || Platform.hasLoader(program);
    if (isSet && !block.isVolatile() && !block.getName().equals(MemoryBlock.EXTERNAL_BLOCK_NAME)) {
      try {
        if (block.isInitialized()) {
          block.getBytes(from, page.bits, at, length);
        }
      } catch (MemoryAccessException e) {
        return length;
      }
      Arrays.fill(page.unknown, at, at + length, (byte) 0);
      page.changeNotes(at, length, Notes.UNSET_MEMORY, 0);
    }
    return length;
  }
}
