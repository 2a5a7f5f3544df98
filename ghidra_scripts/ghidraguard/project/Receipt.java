package ghidraguard.project;

import ghidra.framework.model.DomainFile;
import ghidra.program.model.listing.Program;
import java.util.Map;

/**
 * Which call last saved its edits in a program's file. It settles whether a call that was cut short
 * had made its change.
 *
 * @param isLatest whether nothing has saved the file since
 * @param isAsCreated whether nothing has saved the file since it was made
 */
public record Receipt(String call, boolean isLatest, boolean isAsCreated) {
  /** A call, and the number of the version of the file that it saved. */
  private static final String KEY = "Guard Call";

  /** Leaves one in a program that is about to be saved. */
  static void leave(Program program, String call) {
    Provenance.set(program, KEY, call + " " + (program.getDomainFile().getVersion() + 1));
  }

  static Receipt in(DomainFile file, Map<String, String> metadata) {
    String text = metadata.getOrDefault(KEY, "");
    boolean countsSaves = !file.isVersioned();
    return new Receipt(
        text.split(" ")[0],
        countsSaves && text.endsWith(" " + file.getVersion()),
        countsSaves && file.getVersion() == 1);
  }
}
