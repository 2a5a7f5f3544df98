package ghidraguard.project;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Ghidra's index of one store, as far as it and its journal can still be read. */
final class ItemIndex {
  static final String FILE = "~index.dat";
  static final String JOURNAL = "~journal.dat";

  private static final String VERSION = "VERSION=1";

  /** Ghidra resets its digest after every line, so this is the checksum of any index. */
  private static final String END = "MD5:d41d8cd98f00b204e9800998ecf8427e";

  private static final Pattern ITEM = Pattern.compile(" {2}(\\p{XDigit}{8}):([^:]+)(?::(.+))?");
  private static final Pattern NEXT = Pattern.compile("NEXT-ID:(\\p{XDigit}{1,8})");

  /** By the name that the item's files have. */
  private final Map<String, Item> items = new HashMap<>();

  private final Set<String> folders = new TreeSet<>(Set.of("/"));
  private final Path store;
  private final List<String> lines;
  private final boolean hasJournal;
  private long nextId;

  /** One file of the project. {@code fileId} may be null. */
  record Item(String id, String folder, String name, String fileId) {
    static Item at(String id, String path, String fileId) {
      return new Item(id, parent(path), path.substring(path.lastIndexOf('/') + 1), fileId);
    }

    String path() {
      return (folder.equals("/") ? "" : folder) + "/" + name;
    }
  }

  ItemIndex(Path store) throws IOException {
    this.store = store;
    lines = linesOf(store.resolve(FILE));
    String folder = "/";
    for (String line : lines) {
      Matcher item = ITEM.matcher(line);
      Matcher next = NEXT.matcher(line);
      if (line.startsWith("/")) {
        folder = line;
        folders.add(line);
      } else if (item.matches()) {
        items.put(item.group(1), new Item(item.group(1), folder, item.group(2), item.group(3)));
      } else if (next.matches()) {
        nextId = Long.parseLong(next.group(1), 16);
      }
    }
    hasJournal = Files.exists(store.resolve(JOURNAL));
    linesOf(store.resolve(JOURNAL)).forEach(line -> replay(line.split(":")));
  }

  boolean hasOtherFormat() {
    return !lines.isEmpty() && !lines.get(0).equals(VERSION);
  }

  /** Returns what the index knows of an item, or null. */
  Item item(String id) {
    return items.get(id);
  }

  Optional<String> idAt(String path) {
    return items.values().stream().filter(item -> item.path().equals(path)).map(Item::id).findAny();
  }

  /** Returns the folder that holds an item's files, and those of its neighbours. */
  Path shelf(String id) {
    return store.resolve(id.substring(5, 7));
  }

  Path properties(String id) {
    return shelf(id).resolve(id + ".prp");
  }

  Path database(String id) {
    return shelf(id).resolve("~" + id + ".db");
  }

  /** Whether Ghidra can use it without writing, and would then find these items and no others. */
  boolean lists(List<Item> stored) {
    return !hasJournal
        && !lines.isEmpty()
        && lines.get(lines.size() - 1).startsWith("MD5:")
        && nextId >= idAfter(stored)
        && items.size() == stored.size()
        && stored.stream().allMatch(this::has);
  }

  boolean has(Item stored) {
    Item listed = items.get(stored.id());
    return listed != null && listed.path().equals(stored.path());
  }

  /** Returns the text of an index of these items. It keeps the folders that hold none. */
  String textFor(List<Item> stored) {
    Set<String> all = new TreeSet<>(folders);
    stored.forEach(item -> all.add(item.folder()));
    for (String folder : List.copyOf(all)) {
      for (String above = folder; above.length() > 1; above = parent(above)) {
        all.add(above);
      }
    }
    List<String> text = new ArrayList<>(List.of(VERSION));
    for (String folder : all) {
      text.add(folder);
      for (Item item : stored) {
        if (item.folder().equals(folder)) {
          String fileId = item.fileId() == null ? "" : ":" + item.fileId();
          text.add("  " + item.id() + ":" + item.name() + fileId);
        }
      }
    }
    text.add("NEXT-ID:" + Long.toHexString(Math.max(nextId, idAfter(stored))));
    text.add(END);
    return String.join("\n", text) + "\n";
  }

  private void replay(String[] words) {
    switch (words[0] + words.length) {
      case "IADD3" -> items.put(words[1], Item.at(words[1], words[2], null));
      case "IDEL2" -> items.values().removeIf(item -> item.path().equals(words[1]));
      case "IMV3" ->
          items.replaceAll(
              (id, item) ->
                  item.path().equals(words[1]) ? Item.at(id, words[2], item.fileId()) : item);
      case "FADD2" -> folders.add(words[1]);
      case "FDEL2", "FMV3" -> {
        folders.removeIf(folder -> (folder + "/").startsWith(words[1] + "/"));
        folders.addAll(List.of(words).subList(2, words.length));
      }
      default -> {
        // The items' own files say the rest.
      }
    }
  }

  private static long idAfter(List<Item> stored) {
    return stored.stream().mapToLong(item -> Long.parseLong(item.id(), 16) + 1).max().orElse(0);
  }

  private static String parent(String path) {
    int slash = path.lastIndexOf('/');
    return slash <= 0 ? "/" : path.substring(0, slash);
  }

  /** Leaves out a last line that was cut off. */
  private static List<String> linesOf(Path file) throws IOException {
    byte[] bytes = Files.exists(file) ? Files.readAllBytes(file) : new byte[0];
    String text = new String(bytes, StandardCharsets.UTF_8);
    return text.substring(0, text.lastIndexOf('\n') + 1).lines().toList();
  }
}
