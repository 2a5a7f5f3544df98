// Finds text that is hidden behind a one-byte XOR key.

import ghidra.program.model.address.Address;
import ghidra.program.model.mem.MemoryBlock;
import ghidraguard.script.GuardTool;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;

public class FindXorText extends GuardTool {
  private static final int CHUNK_BYTES = 1 << 20;

  record Hit(String address, int key, String text) {}

  record Result(List<Hit> hits) {}

  @Override
  protected Result call() throws Exception {
    byte[] known = text("text").getBytes(StandardCharsets.UTF_8);
    if (known.length < 3) {
      throw failure("too_short", "fewer than three bytes match almost anywhere");
    }
    List<Hit> hits = new ArrayList<>();
    monitor.initialize(currentProgram.getMemory().getAllInitializedAddressSet().getNumAddresses());
    for (MemoryBlock block : getMemoryBlocks()) {
      monitor.setMessage("Searching " + block.getName());
      for (long offset = 0;
          block.isInitialized() && offset < block.getSize();
          offset += CHUNK_BYTES) {
        monitor.checkCancelled();
        int length =
            (int)
                Math.min(block.getSize() - offset, CHUNK_BYTES + known.length + integer("length"));
        Address start = block.getStart().add(offset);
        search(start, getBytes(start, length), known, hits);
        monitor.incrementProgress(length);
      }
    }
    if (hits.size() > integer("limit")) {
      warn("more_hits", "there are more; raise `limit`, or give a longer `text`");
      return new Result(hits.subList(0, (int) integer("limit")));
    }
    return new Result(hits);
  }

  private void search(Address start, byte[] bytes, byte[] known, List<Hit> hits) {
    int end = Math.min(CHUNK_BYTES, bytes.length - known.length + 1);
    for (int at = 0; at < end && hits.size() <= integer("limit"); at++) {
      int key = (bytes[at] ^ known[0]) & 0xff;
      int same = 1;
      while (same < known.length && ((bytes[at + same] ^ known[same]) & 0xff) == key) {
        same++;
      }
      if (key != 0
          && same == known.length
          && (!has("from") || start.add(at).compareTo(address("from")) >= 0)) {
        hits.add(new Hit(start.add(at).toString(), key, decode(bytes, at, key)));
      }
    }
  }

  /** Stops at the first byte that is zero, or that is no text once decoded. */
  private String decode(byte[] bytes, int at, int key) {
    StringBuilder text = new StringBuilder();
    for (; at < bytes.length && bytes[at] != 0 && text.length() < integer("length"); at++) {
      char decoded = (char) ((bytes[at] ^ key) & 0xff);
      if (decoded < ' ' || decoded > '~') {
        break;
      }
      text.append(decoded);
    }
    return text.toString();
  }
}
