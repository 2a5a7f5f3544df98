package ghidraguard.emulate;

import ghidra.program.model.pcode.Varnode;
import java.util.Comparator;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Packs the used ranges of a sparse address space together, keeping overlaps as they are. */
final class Layout {
  /** For the start of each joined range, where it is packed. */
  private final NavigableMap<Long, Integer> places = new TreeMap<>();

  final int end;

  Layout(Stream<Varnode> used, int start) {
    int packed = start;
    long reached = Long.MIN_VALUE;
    for (Varnode range : used.sorted(Comparator.comparingLong(Varnode::getOffset)).toList()) {
      if (range.getOffset() > reached) {
        places.put(range.getOffset(), packed);
        reached = range.getOffset();
      }
      long more = Math.max(0, range.getOffset() + range.getSize() - reached);
      packed += (int) more;
      reached += more;
    }
    end = packed;
  }

  int place(long offset) {
    Map.Entry<Long, Integer> range = places.floorEntry(offset);
    return range.getValue() + (int) (offset - range.getKey());
  }
}
