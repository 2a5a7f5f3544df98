package ghidraguard.project;

import ghidra.program.model.address.Address;
import ghidra.program.model.data.PointerDataType;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Program;
import ghidra.program.model.mem.MemoryAccessException;
import ghidra.program.model.mem.MemoryBlock;
import ghidra.program.model.symbol.SourceType;
import ghidra.program.model.symbol.SymbolTable;
import ghidraguard.wire.Request;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.StreamSupport;

/** The table at the start of a Cortex-M image, which is all that says where its code is. */
final class VectorTable {
  /** The stack pointer, 15 exceptions and the most interrupts that the architecture allows. */
  private static final int MAX_ENTRIES = 512;

  private static final int ENTRY_BYTES = 4;
  private static final long RAM_START = 0x20000000L;

  private VectorTable() {}

  static boolean isExpected(Program program) {
    return program.getLanguageID().getIdAsString().matches("ARM:.*:(Cortex|v8-m)");
  }

  /** Makes a function of each handler, or warns that the image seems to belong elsewhere. */
  static void follow(Program program, Address start, Request request) throws Exception {
    MemoryBlock image = program.getMemory().getBlock(start);
    if (image == null || image.getSize() < 2 * ENTRY_BYTES) {
      return;
    }
    Map<Address, Address> handlers = handlers(program, image);
    Address reset = image.getStart().add(ENTRY_BYTES);
    if (!handlers.containsKey(reset)) {
      if (!HexRecords.made(program)) {
        warnIfMisplaced(program.getMemory().getInt(reset), image, request);
      }
      return;
    }
    // Flash is constant, which lets the decompiler see through literal pools.
    for (MemoryBlock block : program.getMemory().getBlocks()) {
      block.setWrite(block.getStart().getOffset() >= RAM_START);
    }
    // The language calls the slots entry points, which away from address 0 would be read as code.
    SymbolTable symbols = program.getSymbolTable();
    Address end = Collections.max(handlers.keySet()).add(ENTRY_BYTES - 1);
    program.getListing().clearCodeUnits(image.getStart(), end, false);
    for (Address slot = image.getStart(); slot.compareTo(end) < 0; slot = slot.add(ENTRY_BYTES)) {
      program.getListing().createData(slot, PointerDataType.dataType);
    }
    for (Address entry :
        StreamSupport.stream(symbols.getExternalEntryPointIterator().spliterator(), false)
            .toList()) {
      symbols.removeExternalEntryPoint(entry);
    }
    for (Address handler : new LinkedHashSet<>(handlers.values())) {
      Code.decode(program, handler, null, null, request.monitor());
      symbols.addExternalEntryPoint(handler);
    }
    for (Address handler : new LinkedHashSet<>(handlers.values())) {
      Function function = Code.makeFunction(program, handler, request.monitor());
      if (function != null && handler.equals(handlers.get(reset))) {
        function.setName("Reset_Handler", SourceType.ANALYSIS);
      }
    }
  }

  /** Returns each slot's handler. The table ends at the first word that cannot be in it. */
  private static Map<Address, Address> handlers(Program program, MemoryBlock image)
      throws MemoryAccessException {
    Map<Address, Address> handlers = new TreeMap<>();
    long end = Math.min(image.getSize(), (long) MAX_ENTRIES * ENTRY_BYTES);
    for (int index = 1; (index + 1L) * ENTRY_BYTES <= end; index++) {
      Address slot = image.getStart().add((long) index * ENTRY_BYTES);
      long word = Integer.toUnsignedLong(program.getMemory().getInt(slot));
      Address handler = slot.getNewAddress(word & ~1L);
      // Vendors keep checksums in the slots that the architecture reserves.
      boolean reserved = index >= 7 && index <= 10 || index == 13;
      if ((word & 1) == 1 && program.getMemory().contains(handler) && handler.compareTo(slot) > 0) {
        handlers.put(slot, handler);
        end = Math.min(end, handler.subtract(image.getStart()));
      } else if (word != 0 && !reserved) {
        break;
      }
    }
    return handlers;
  }

  private static void warnIfMisplaced(int reset, MemoryBlock image, Request request) {
    if ((reset & 1) == 1 && reset != -1) {
      long span = Math.max(0x1000, Long.highestOneBit(image.getSize()) << 1);
      request.warn(
          "wrong_base_address",
          "the reset vector, 0x%08x, points outside the image; import it again under another `name`"
              + " with a `base_address` such as 0x%08x",
          reset,
          Integer.toUnsignedLong(reset) & -span);
    }
  }
}
