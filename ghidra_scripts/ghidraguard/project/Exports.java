package ghidraguard.project;

import ghidra.app.util.exporter.CppExporter;
import ghidra.app.util.exporter.Exporter;
import ghidra.app.util.exporter.ExporterException;
import ghidra.app.util.exporter.OriginalFileExporter;
import ghidra.util.exception.CancelledException;
import ghidraguard.wire.Kind;
import java.io.File;
import java.io.IOException;

/** Writes a program to a file in the JVM's own folder. */
public final class Exports {
  private Exports() {}

  /** Writes a packed copy. Packing fails instead of waiting for another, so it takes turns. */
  public static synchronized Void pack(Context context) throws IOException, CancelledException {
    context.program().saveToPackedFile(new File(context.args().text("path")), context.monitor());
    return null;
  }

  /** Writes the decompiled code of every function, after the types that it uses. */
  public static Void code(Context context) throws IOException, ExporterException {
    return export(new CppExporter(), context);
  }

  /** Writes the file that was imported, with the bytes that have been patched since. */
  public static Void patched(Context context) throws IOException, ExporterException {
    if (context.program().getMemory().getAllFileBytes().isEmpty()) {
      throw Kind.BAD_ARGUMENT.because("this program does not hold the file that it came from");
    }
    return export(new OriginalFileExporter(), context);
  }

  private static Void export(Exporter exporter, Context context)
      throws IOException, ExporterException {
    File file = new File(context.args().text("path"));
    boolean isWhole = exporter.export(file, context.program(), null, context.monitor());
    context.request().checkRunning();
    if (!isWhole) {
      throw Kind.GHIDRA_ERROR.because("the export failed: %s", exporter.getMessageLog());
    }
    return null;
  }
}
