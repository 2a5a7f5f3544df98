package ghidraguard.project;

import db.buffers.LocalBufferFile;
import ghidra.util.Msg;
import ghidraguard.wire.WriteErrors;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Takes back a save that a crash has cut short.
 *
 * <p>Ghidra gives a database's next version its name first, then its header, and last removes the
 * version before. It takes the highest number for the program, even if that file has no header.
 */
final class CutSave {
  private static final Pattern VERSION = Pattern.compile("db\\.(\\d{1,9})\\.gbf");

  private CutSave() {}

  /** Says whether a database's folder, which has files of these names, holds a version. */
  static boolean hasVersion(List<String> names) {
    return names.stream().anyMatch(VERSION.asMatchPredicate());
  }

  /** Removes the newest version if it cannot be read and the one before is still there. */
  static void takeBack(Path database, List<String> names) throws IOException {
    TreeMap<Integer, Path> versions = new TreeMap<>();
    for (String name : names) {
      Matcher version = VERSION.matcher(name);
      if (version.matches()) {
        versions.put(Integer.valueOf(version.group(1)), database.resolve(name));
      }
    }
    if (versions.size() > 1 && !isWhole(versions.lastEntry().getValue())) {
      Files.delete(versions.lastEntry().getValue());
      Msg.warn(CutSave.class, "took back a save that was cut short in " + database);
    }
  }

  private static boolean isWhole(Path version) throws IOException {
    try {
      new LocalBufferFile(version.toFile(), true).dispose();
      return true;
    } catch (FileNotFoundException e) {
      throw e;
    } catch (IOException | RuntimeException e) {
      if (WriteErrors.in(e) != null) {
        throw e;
      }
      return false;
    }
  }
}
