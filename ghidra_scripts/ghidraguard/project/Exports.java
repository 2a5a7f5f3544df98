package ghidraguard.project;

import ghidra.app.util.exporter.CppExporter;
import ghidra.app.util.exporter.Exporter;
import ghidra.app.util.exporter.ExporterException;
import ghidra.program.model.mem.MemoryAccessException;
import ghidra.util.exception.VersionException;
import ghidraguard.wire.Kind;
import ghidraguard.wire.Request;
import java.io.File;
import java.io.IOException;

/** Writes a program to a file in the JVM's own folder. */
public final class Exports {
  private Exports() {}

  /**
   * Writes a packed copy. Packing is no read: it rolls the database back, taking Ghidra's locks in
   * the other order from every reader. So it is done to a program that nobody else has.
   */
  public static void pack(Programs programs, Request request) throws Exception {
    File file = new File(request.args().text("path"));
    try {
      programs.onCopy(
          request,
          context -> {
            context.program().saveToPackedFile(file, context.monitor());
            return null;
          });
    } catch (IOException | VersionException e) {
      // This works on a program that Ghidra cannot open, but holds up the whole project meanwhile.
      request.checkRunning();
      programs.packAsStored(request, file, e);
    }
  }

  /** Writes the decompiled code of every function, after the types that it uses. */
  public static Void code(Context context) throws IOException, ExporterException {
    Exporter exporter = new CppExporter();
    File file = new File(context.args().text("path"));
    boolean isWhole = exporter.export(file, context.program(), null, context.monitor());
    context.request().checkRunning();
    if (!isWhole) {
      throw Kind.GHIDRA_ERROR.because("the export failed: %s", exporter.getMessageLog());
    }
    return null;
  }

  /** Writes the file that was imported, with the bytes that have been patched since. */
  public static Void patched(Context context) throws IOException, MemoryAccessException {
    new PatchedFile(context.program(), context.request())
        .write(new File(context.args().text("path")));
    return null;
  }
}
