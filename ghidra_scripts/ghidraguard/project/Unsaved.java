package ghidraguard.project;

import ghidra.framework.model.DomainFile;
import ghidra.program.model.listing.Program;
import ghidraguard.wire.Args;
import ghidraguard.wire.Kind;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;

/**
 * The edits of a program that its file lacks. The caller has them in its journal.
 *
 * <p>They give the program a revision that no file has. The save that takes them in leaves a mark,
 * so that the revision stays the same, and so that they are never made again after a crash.
 */
final class Unsaved {
  /** A revision, and the number of the one version of the file that is at that revision. */
  private static final String MARK = "Guard Journal";

  private static final int NO_VERSION = -2;

  private final Programs.Redo redo;
  private final List<Args> steps = new ArrayList<>();
  private volatile String revision;
  private int earlierSteps;
  private String earlierRevision;

  Unsaved(Programs.Redo redo) {
    this.redo = redo;
  }

  /** The versions of a file that is checked out from a repository are not numbered by its saves. */
  static boolean isPossible(DomainFile file) {
    return !file.isReadOnly() && !file.isVersioned();
  }

  static String newRevision(DomainFile file) {
    return String.format("%s-j%016x", file.getFileID(), ThreadLocalRandom.current().nextLong());
  }

  /** Returns the revision of the last edit from a journal that a file holds, or null. */
  static String lastSaved(Map<String, String> metadata) {
    return metadata.containsKey(MARK) ? metadata.get(MARK).split(" ")[0] : null;
  }

  /** Returns that revision if the file has not been saved or copied since, and else null. */
  static String revisionOf(DomainFile file, Map<String, String> metadata) {
    String last = lastSaved(metadata);
    boolean holds =
        last != null
            && last.startsWith(file.getFileID() + "-")
            && !file.isVersioned()
            && metadata.get(MARK).equals(last + " " + file.getVersion());
    return holds ? last : null;
  }

  /** Returns null while the file lacks nothing. */
  String revision() {
    return revision;
  }

  void add(List<Args> made, String newRevision) {
    earlierSteps = steps.size();
    earlierRevision = revision;
    steps.addAll(made);
    revision = newRevision;
  }

  /** Forgets the edits that were added last. The open program still has them. */
  void retract() {
    steps.subList(earlierSteps, steps.size()).clear();
    revision = earlierRevision;
  }

  /** Makes the edits again, in a program that has just been read from its file. */
  void catchUp(Context context) {
    for (Args step : steps) {
      String failure = redo.run(context, step);
      if (failure != null) {
        context.request().checkRunning();
        throw Kind.FATAL.because("an unsaved edit could not be made again: %s", failure);
      }
    }
  }

  /**
   * Marks a program that is about to be saved, with these edits alone or with other changes too.
   */
  void mark(Program program, boolean isAlone) {
    if (revision != null) {
      int version = isAlone ? program.getDomainFile().getVersion() + 1 : NO_VERSION;
      Provenance.set(program, MARK, revision + " " + version);
    }
  }

  void clear() {
    steps.clear();
    revision = null;
    earlierSteps = 0;
    earlierRevision = null;
  }
}
