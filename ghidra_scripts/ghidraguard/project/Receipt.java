package ghidraguard.project;

import ghidra.framework.model.DomainFile;
import ghidra.program.model.listing.Program;
import java.util.Map;

/**
 * Which call last saved its edits in a program's file. It settles whether a call that was cut short
 * had made its change.
 *
 * @param isLatest whether nothing has saved the file since
 */
public record Receipt(String call, boolean isLatest) {
  /** A call, and the number of the version of the file that it saved. */
  private static final String KEY = "Guard Call";

  /** Leaves one in a program that is about to be saved. */
  static void leave(Program program, String call) {
    Provenance.set(program, KEY, call + " " + (program.getDomainFile().getVersion() + 1));
  }

  static Receipt in(DomainFile file, Map<String, String> metadata) {
    String text = metadata.getOrDefault(KEY, "");
    return new Receipt(
        text.split(" ")[0], !file.isVersioned() && text.endsWith(" " + file.getVersion()));
  }
}
