package ghidraguard.project;

import ghidra.framework.store.FileIDFactory;
import ghidra.framework.store.local.IndexedPropertyFile;
import ghidra.util.Msg;
import ghidra.util.xml.XmlUtilities;
import ghidraguard.project.ItemIndex.Item;
import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import utilities.util.FileUtilities;

/**
 * Makes a project's indexes agree with its files before Ghidra reads them.
 *
 * <p>Ghidra ignores a failed write of an item's property file. When it cannot save a replayed
 * journal it deletes the index to build another, gives up at such a file, and from then on creates
 * items over the ones that it forgot. Each step here is atomic, and none removes a program that
 * Ghidra has not deleted.
 */
final class Repair {
  private static final Pattern ITEM_FILE =
      Pattern.compile("(\\p{XDigit}{8})\\.prp|~(\\p{XDigit}{8})\\.db(\\.delete)?");
  private static final Pattern NAME = Pattern.compile("NAME=\"NAME\"[^>]*VALUE=\"[^\"]*");
  private static final String PROPERTIES =
      """
      <?xml version="1.0" encoding="UTF-8"?>
      <FILE_INFO>
          <BASIC_INFO>
              <STATE NAME="CONTENT_TYPE" TYPE="string" VALUE="%s" />
              <STATE NAME="PARENT" TYPE="string" VALUE="%s" />
              <STATE NAME="FILE_ID" TYPE="string" VALUE="%s" />
              <STATE NAME="FILE_TYPE" TYPE="int" VALUE="0" />
              <STATE NAME="READ_ONLY" TYPE="boolean" VALUE="false" />
              <STATE NAME="NAME" TYPE="string" VALUE="%s" />
          </BASIC_INFO>
      </FILE_INFO>
      """;

  private final Path store;
  private final String contentType;
  private final ItemIndex index;

  private Repair(Path store, String contentType) throws IOException {
    this.store = store;
    this.contentType = contentType;
    this.index = new ItemIndex(store);
  }

  /** Writes nothing to a sound project. If this fails, the project must not be opened. */
  static void project(Path folder) throws IOException {
    new Repair(folder.resolve("idata"), "Program").run();
    new Repair(folder.resolve("versioned"), "Program").run();
    new Repair(folder.resolve("user"), "ProgramUserData").run();
  }

  private void run() throws IOException {
    Set<String> ids = storedIds();
    boolean isIndexed =
        !ids.isEmpty() || names(store).stream().anyMatch(name -> name.startsWith("~index."));
    if (!isIndexed || index.hasOtherFormat()) {
      return;
    }
    List<Item> items = new ArrayList<>();
    for (String id : ids) {
      Path database = index.database(id);
      settleDelete(database, index.properties(id));
      List<String> files = names(database);
      CutSave.takeBack(database, files);
      Item item = read(id);
      if (item != null) {
        items.add(item);
      } else if (CutSave.hasVersion(files)) {
        items.add(describeAgain(id));
      } else {
        Files.deleteIfExists(index.properties(id));
        FileUtilities.deleteDir(database.toFile());
      }
    }
    tellApart(items);
    if (!index.lists(items)) {
      // Nothing reads these, and on a full disk their room may be all there is.
      Files.deleteIfExists(store.resolve("~index.bak"));
      Files.deleteIfExists(store.resolve("~journal.bak"));
      replace(store.resolve(ItemIndex.FILE), index.textFor(items));
      Files.deleteIfExists(store.resolve(ItemIndex.JOURNAL));
    }
  }

  /** Ghidra deletes by renaming the database, removing the property file, and then the database. */
  private static void settleDelete(Path database, Path properties) throws IOException {
    Path doomed = database.resolveSibling(database.getFileName() + ".delete");
    if (!Files.exists(doomed)) {
      return;
    }
    if (Files.exists(properties) && !Files.exists(database)) {
      Files.move(doomed, database, StandardCopyOption.ATOMIC_MOVE);
    } else {
      FileUtilities.deleteDir(doomed.toFile());
    }
  }

  private Set<String> storedIds() throws IOException {
    Set<String> ids = new TreeSet<>(Comparator.reverseOrder());
    for (String shelf : names(store)) {
      for (String name : names(store.resolve(shelf))) {
        Matcher file = ITEM_FILE.matcher(name);
        String id = file.matches() ? file.group(name.startsWith("~") ? 2 : 1) : null;
        if (id != null && index.shelf(id).endsWith(shelf)) {
          ids.add(id);
        }
      }
    }
    return ids;
  }

  /** Returns null if the property file is missing or cut off. */
  private Item read(String id) throws IOException {
    if (!Files.exists(index.properties(id))
        || !text(index.properties(id)).contains("</FILE_INFO>")) {
      return null;
    }
    IndexedPropertyFile file = new IndexedPropertyFile(index.properties(id).toFile());
    return new Item(id, file.getParentPath(), file.getName(), file.getFileID());
  }

  private Item describeAgain(String id) throws IOException {
    Item known = index.item(id) == null ? Item.at(id, "/recovered-" + id, null) : index.item(id);
    String fileId = known.fileId() == null ? FileIDFactory.createFileID() : known.fileId();
    Object[] values =
        Stream.of(contentType, known.folder(), fileId, known.name())
            .map(XmlUtilities::escapeElementEntities)
            .toArray();
    replace(index.properties(id), PROPERTIES.formatted(values));
    Msg.warn(this, "recovered " + known.path());
    return new Item(id, known.folder(), known.name(), fileId);
  }

  /** A forgotten item's name may have been given out again. The one in use keeps it. */
  private void tellApart(List<Item> items) throws IOException {
    items.sort(Comparator.comparing(item -> !index.has(item)));
    Set<String> paths = new HashSet<>();
    for (int nth = 0; nth < items.size(); nth++) {
      Item item = items.get(nth);
      if (!paths.add(item.path())) {
        String suffix = ".recovered-" + item.id();
        Path file = index.properties(item.id());
        replace(file, NAME.matcher(text(file)).replaceFirst("$0" + suffix));
        items.set(nth, new Item(item.id(), item.folder(), item.name() + suffix, item.fileId()));
      }
    }
  }

  private void replace(Path file, String text) throws IOException {
    Path draft = store.resolve("~guard.tmp");
    try (FileOutputStream output = new FileOutputStream(draft.toFile())) {
      output.write(text.getBytes(StandardCharsets.UTF_8));
      output.getFD().sync();
      Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
    } finally {
      Files.deleteIfExists(draft);
    }
  }

  private static String text(Path file) throws IOException {
    return new String(Files.readAllBytes(file), StandardCharsets.UTF_8);
  }

  private static List<String> names(Path folder) throws IOException {
    if (!Files.isDirectory(folder)) {
      return List.of();
    }
    try (Stream<Path> files = Files.list(folder)) {
      return files.map(file -> file.getFileName().toString()).toList();
    }
  }
}
