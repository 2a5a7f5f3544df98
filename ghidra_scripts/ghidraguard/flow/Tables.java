package ghidraguard.flow;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** The addresses in the globals that one function points to, such as a table of methods. */
final class Tables {
  private static final int MOST_WORDS = 16;

  private final Image image;
  private final Map<Long, List<List<Object>>> byAddress = new TreeMap<>();

  Tables(Image image) {
    this.image = image;
  }

  /** Tells whether what starts at this address leads to functions, or to data that may change. */
  boolean add(long address) {
    return address % image.pointerSize() == 0
        && !byAddress.computeIfAbsent(address, this::read).isEmpty();
  }

  List<List<Object>> rows() {
    return byAddress.values().stream().flatMap(List::stream).distinct().toList();
  }

  private List<List<Object>> read(long address) {
    List<List<Object>> rows = new ArrayList<>();
    int size = image.pointerSize();
    for (long slot = address; slot < address + MOST_WORDS * size; slot += size) {
      long value = image.word(slot);
      Place source = image.constant(value).sources().iterator().next();
      List<Object> holder = Place.GLOBAL.behind(slot, size).row();
      if (source.kind() == Place.Kind.CODE) {
        rows.add(List.of(holder, source.row(), 0));
      } else if (image.isWritable(value)) {
        rows.add(List.of(holder, Place.GLOBAL.row(), value));
      }
    }
    return rows;
  }
}
