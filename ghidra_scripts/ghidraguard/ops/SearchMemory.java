package ghidraguard.ops;

import ghidra.program.model.address.Address;
import ghidra.program.model.address.AddressRange;
import ghidra.program.model.mem.Memory;
import ghidra.program.model.mem.MemoryAccessException;
import ghidraguard.project.Context;
import ghidraguard.read.FunctionNames;
import ghidraguard.wire.Args;
import ghidraguard.wire.Kind;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HexFormat;
import java.util.List;

/** Finds text, in three encodings, or a byte pattern. */
public final class SearchMemory implements ReadOp {
  private static final int SEARCH_WINDOW = 1 << 20;

  record Hit(String address, String encoding, String block, String inFunction) {}

  record Hits(List<Hit> hits, boolean truncated) {}

  /** Bytes to find; those whose {@code wild} bit is set match anything. */
  private record Needle(String encoding, byte[] bytes, BitSet wild) {
    Needle(String encoding, byte[] bytes) {
      this(encoding, bytes, new BitSet());
    }

    boolean isAt(byte[] window, int offset) {
      for (int i = 0; i < bytes.length; i++) {
        if (window[offset + i] != bytes[i] && !wild.get(i)) {
          return false;
        }
      }
      return true;
    }
  }

  @Override
  public Object run(Context context) throws MemoryAccessException {
    long limit = Math.max(1, context.args().integer("limit"));
    Memory memory = context.program().getMemory();
    FunctionNames names = new FunctionNames(context.program());
    List<Hit> hits = new ArrayList<>();
    for (Needle needle : needles(context.args())) {
      for (AddressRange range : memory.getAllInitializedAddressSet()) {
        // One hit past the limit shows whether there are more.
        for (Address address : find(context, needle, range, limit - hits.size())) {
          if (hits.size() == limit) {
            return new Hits(hits, true);
          }
          String block = memory.getBlock(address).getName();
          hits.add(
              new Hit(address.toString(), needle.encoding(), block, names.labelAround(address)));
        }
      }
    }
    return new Hits(hits, false);
  }

  /** Returns the matches in a range, stopping once there are more than {@code wanted}. */
  private static List<Address> find(Context context, Needle needle, AddressRange range, long wanted)
      throws MemoryAccessException {
    List<Address> found = new ArrayList<>();
    int overlap = needle.bytes().length - 1;
    for (long base = 0; base < range.getLength(); base += SEARCH_WINDOW) {
      context.request().checkRunning();
      Address start = range.getMinAddress().add(base);
      byte[] window = new byte[(int) Math.min(SEARCH_WINDOW + overlap, range.getLength() - base)];
      int length = context.program().getMemory().getBytes(start, window);
      for (int offset = 0; offset < length - overlap; offset++) {
        if (needle.isAt(window, offset)) {
          found.add(start.add(offset));
          if (found.size() > wanted) {
            return found;
          }
        }
      }
    }
    return found;
  }

  private static List<Needle> needles(Args args) {
    String text = args.text("text", "");
    String hex = args.text("hex", "");
    if (text.isEmpty() == hex.isEmpty()) {
      throw Kind.BAD_ARGUMENT.because("give exactly one of `text` and `hex`");
    }
    if (text.isEmpty()) {
      return List.of(pattern(hex));
    }
    return List.of(
        new Needle("ascii", text.getBytes(StandardCharsets.UTF_8)),
        new Needle("utf16le", text.getBytes(StandardCharsets.UTF_16LE)),
        new Needle("utf16be", text.getBytes(StandardCharsets.UTF_16BE)));
  }

  private static Needle pattern(String hex) {
    BitSet wild = new BitSet();
    for (int i = 0; i < hex.length(); i += 2) {
      wild.set(i / 2, hex.startsWith("??", i));
    }
    StringBuilder digits = new StringBuilder(hex);
    wild.stream().forEach(index -> digits.replace(2 * index, 2 * index + 2, "00"));
    try {
      return new Needle("hex", HexFormat.of().parseHex(digits), wild);
    } catch (IllegalArgumentException e) {
      throw Kind.BAD_ARGUMENT.because("`hex` must be pairs of hex digits, or `??` for any byte");
    }
  }
}
