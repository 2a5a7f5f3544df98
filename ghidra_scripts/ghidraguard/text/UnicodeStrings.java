package ghidraguard.text;

import ghidra.program.model.address.Address;
import ghidra.program.model.address.AddressSet;
import ghidra.program.model.data.AbstractStringDataType;
import ghidra.program.model.data.CharsetSettingsDefinition;
import ghidra.program.model.data.DataType;
import ghidra.program.model.data.StringDataInstance;
import ghidra.program.model.data.StringUTF8DataType;
import ghidra.program.model.data.TerminatedUnicode32DataType;
import ghidra.program.model.data.TerminatedUnicodeDataType;
import ghidra.program.model.data.Undefined;
import ghidra.program.model.listing.Data;
import ghidra.program.model.listing.Listing;
import ghidra.program.model.listing.Program;
import ghidra.program.model.mem.MemoryAccessException;
import ghidra.program.model.mem.MemoryBlock;
import ghidra.program.model.symbol.RefType;
import ghidra.program.model.symbol.Reference;
import ghidra.program.model.util.CodeUnitInsertionException;
import ghidra.util.task.TaskMonitor;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.stream.IntStream;

/** Defines the strings with characters beyond ASCII, which Ghidra's analyzers do not look for. */
public final class UnicodeStrings {
  private static final int WINDOW_BYTES = 1 << 20;

  /** Windows overlap by this, and so a longer string may be missed. */
  private static final int MOST_BYTES = 1 << 16;

  private final Program program;
  private final Listing listing;
  private final Address base;
  private final ByteBuffer bytes;

  private UnicodeStrings(MemoryBlock block, long offset, Program program)
      throws MemoryAccessException {
    this.program = program;
    listing = program.getListing();
    base = block.getStart().add(offset);
    byte[] window = new byte[(int) Math.min(WINDOW_BYTES + MOST_BYTES, block.getSize() - offset)];
    block.getBytes(base, window);
    boolean isBigEndian = program.getMemory().isBigEndian();
    bytes =
        ByteBuffer.wrap(window).order(isBigEndian ? ByteOrder.BIG_ENDIAN : ByteOrder.LITTLE_ENDIAN);
  }

  /** Leaves code and typed data as they are. Stops early if the monitor is cancelled. */
  public static void define(Program program, TaskMonitor monitor) throws MemoryAccessException {
    monitor.setMessage("Unicode Strings");
    for (MemoryBlock block : program.getMemory().getBlocks()) {
      long size = block.isLoaded() && block.isInitialized() ? block.getSize() : 0;
      for (long offset = 0; offset < size && !monitor.isCancelled(); offset += WINDOW_BYTES) {
        UnicodeStrings window = new UnicodeStrings(block, offset, program);
        for (Encoding encoding : Encoding.values()) {
          window.defineAll(encoding);
        }
      }
    }
  }

  private void defineAll(Encoding encoding) {
    int aligned = Math.floorMod(-base.getOffset(), encoding.unit);
    bytes.position(Math.min(aligned, bytes.limit()));
    Run.find(bytes, encoding, run -> consider(run, encoding));
  }

  private void consider(Run found, Encoding encoding) {
    if (found.start() >= WINDOW_BYTES || found.end() - found.start() < 3 * encoding.unit) {
      return;
    }
    // Whatever lies before a string may be printable by chance. A reference shows the true start.
    Run used = fromFirstReference(found, encoding);
    if (used == null) {
      defineIfText(found, encoding, false);
    } else if (used.start() == found.start()
        || !found.followsNul()
        || !defineIfText(found, encoding, false)) {
      defineIfText(used, encoding, isPointedAt(base.add(used.start())));
    }
  }

  private Run fromFirstReference(Run run, Encoding encoding) {
    AddressSet inside = new AddressSet(base.add(run.start()), base.add(run.end() - 1));
    Address first =
        program.getReferenceManager().getReferenceDestinationIterator(inside, true).next();
    int start = first == null ? -1 : (int) first.subtract(base);
    return first == null || (run.end() - start) % encoding.unit != 0
        ? null
        : new Run(start, run.end(), true);
  }

  /** Code takes the address of a string, and reads or writes a number. */
  private boolean isPointedAt(Address address) {
    for (Reference reference : program.getReferenceManager().getReferencesTo(address)) {
      if (reference.getReferenceType() == RefType.DATA
          || reference.getReferenceType() == RefType.PARAM) {
        return true;
      }
    }
    return false;
  }

  private boolean defineIfText(Run run, Encoding encoding, boolean isReferenced) {
    Address start = base.add(run.start());
    Address end = base.add(run.end() - 1);
    int[] text = run.text(bytes, encoding);
    // Chance puts a character or two before plain ASCII, but not four.
    if (IntStream.of(text).filter(it -> it >= 0x80).count() < (run.followsNul() ? 1 : 4)
        || !IntStream.of(text).allMatch(Character::isValidCodePoint)
        || !new Prose(text, isReferenced).isLikely(encoding)) {
      return false;
    }
    Data there = listing.getDefinedDataAt(start);
    if (there != null && there.hasStringValue() && there.getMaxAddress().compareTo(end) >= 0) {
      if (encoding == Encoding.UTF_8) {
        readAsUtf8(there);
      }
      return true;
    }
    if (!isFree(start, end)) {
      return false;
    }
    try {
      listing.clearCodeUnits(start, end, false);
      listing.createData(start, typeOf(encoding), run.end() - run.start());
      return true;
    } catch (CodeUnitInsertionException e) {
      return false;
    }
  }

  /** Debug information and the loader of Mach-O define strings, and take them all for ASCII. */
  private static void readAsUtf8(Data string) {
    if (StringDataInstance.getStringDataInstance(string).getCharsetName().equals("US-ASCII")) {
      CharsetSettingsDefinition.CHARSET.setCharset(string, "UTF-8");
    }
  }

  /** Whether it holds no more than bytes without a type, and the pieces that look like ASCII. */
  private boolean isFree(Address start, Address end) {
    for (Address at = start; ; ) {
      if (!(listing.getCodeUnitContaining(at) instanceof Data data)
          || data.getMinAddress().compareTo(start) < 0) {
        return false;
      }
      int overhang = data.getMaxAddress().compareTo(end);
      // A piece takes in the padding after its NUL.
      boolean isPiece = data.getDataType() instanceof AbstractStringDataType;
      if (!isPiece && (overhang > 0 || !Undefined.isUndefined(data.getDataType()))) {
        return false;
      }
      if (overhang >= 0) {
        return true;
      }
      at = data.getMaxAddress().next();
    }
  }

  private static DataType typeOf(Encoding encoding) {
    return switch (encoding) {
      case UTF_8 -> StringUTF8DataType.dataType;
      case UTF_16 -> TerminatedUnicodeDataType.dataType;
      case UTF_32 -> TerminatedUnicode32DataType.dataType;
    };
  }
}
