package ghidraguard.read;

import java.util.Arrays;
import java.util.Comparator;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.apache.commons.text.similarity.LevenshteinDistance;

/** Finds what a caller may have meant by a name that does not exist. */
public final class Nearest {
  private static final int SHOWN = 3;
  private static final int LONGEST = 200;
  private static final int MOST_SLIPS = 3;

  /** A shorter piece is in too many names to say anything. */
  private static final int SHORTEST_PART = 4;

  private Nearest() {}

  /** Returns words to put after the name in a message. They are empty if nothing is near. */
  public static String hint(String typed, Iterable<String> known) {
    if (typed.length() > LONGEST) {
      return "";
    }
    String wanted = typed.strip().toLowerCase(Locale.ROOT);
    Map<String, Integer> distances = new TreeMap<>();
    for (String name : known) {
      int distance = name.length() > LONGEST ? -1 : distance(wanted, name.toLowerCase(Locale.ROOT));
      if (distance >= 0) {
        distances.put(name, distance);
      }
    }
    String nearest =
        distances.keySet().stream()
            .sorted(Comparator.comparing(distances::get))
            .limit(SHOWN)
            .collect(Collectors.joining("`, `"));
    return nearest.isEmpty() ? "" : " (nearest: `" + nearest + "`)";
  }

  /** Counts the slips between two names, or what one has more than the other. -1 if far apart. */
  private static int distance(String typed, String name) {
    int most = Math.min(MOST_SLIPS, (typed.length() + 1) / 3);
    int slips = new LevenshteinDistance(most + 1).apply(typed, name);
    if (slips == 2
        && Arrays.equals(typed.chars().sorted().toArray(), name.chars().sorted().toArray())) {
      return 1;
    } else if (slips >= 0 && slips <= most) {
      return slips;
    }
    return holds(name, typed) || holds(typed, name) ? Math.abs(name.length() - typed.length()) : -1;
  }

  private static boolean holds(String whole, String part) {
    return part.length() >= SHORTEST_PART && whole.contains(part);
  }
}
