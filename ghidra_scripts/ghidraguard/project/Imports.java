package ghidraguard.project;

import com.google.common.hash.Hashing;
import com.google.common.io.Files;
import ghidra.framework.model.DomainFile;
import ghidra.framework.model.DomainFolder;
import ghidra.program.model.listing.Program;
import ghidra.program.model.mem.Memory;
import ghidra.util.MD5Utilities;
import ghidraguard.wire.Args;
import ghidraguard.wire.Kind;
import ghidraguard.wire.Request;
import java.io.File;
import java.io.IOException;
import java.util.Map;
import java.util.regex.Pattern;

/** The ops that add, replace and remove whole programs. */
public final class Imports {
  /** Ghidra's rule, with room left for a {@link Handover} suffix. */
  private static final Pattern PROGRAM_NAME =
      Pattern.compile("(?!\\.)[ -\\xff&&[^/\\\\'`\"*:<>?|]]{1,240}");

  private final Store store;
  private final Programs programs;

  public Imports(Store store, Programs programs) {
    this.store = store;
    this.programs = programs;
  }

  /** Loads, analyses and saves a file. The project is touched only once all of that has worked. */
  public ProgramInfo importFile(Request request) throws Exception {
    String name = request.args().text("name");
    if (!PROGRAM_NAME.matcher(name).matches() || Handover.isTemporary(name)) {
      throw Kind.BAD_ARGUMENT.because("a program cannot be named `%s`", name);
    }
    return programs.exclusively(request, name, "imported", slot -> importInto(slot, request));
  }

  /** Runs the analysis again, keeping what users have added. */
  public ProgramInfo reanalyze(Request request) throws Exception {
    return programs.exclusively(
        request,
        request.args().text("program"),
        "analysed",
        slot -> {
          try {
            Program program = slot.openToWrite(request);
            Analysis.run(program, request);
            Receipt.leave(program, request.args().text("call", ""));
            slot.save();
            return ProgramInfo.of(program);
          } finally {
            slot.close();
          }
        });
  }

  /** Deletes a program. */
  public Map<String, Integer> delete(Request request) throws Exception {
    return programs.exclusively(
        request,
        request.args().text("program"),
        null,
        slot -> {
          slot.close();
          Handover.remove(slot.file());
          return Map.of("remaining", store.fileCount());
        });
  }

  private ProgramInfo importInto(Slot slot, Request request) throws Exception {
    Args args = request.args();
    DomainFolder folder = slot.folderToWrite(args.flag("replace"));
    File file = new File(args.text("path"));
    DomainFile written;
    ProgramInfo info;
    try (Loading loading = Loading.binary(file, request)) {
      request.checkRunning();
      Program program = loading.program();
      checkContents(program);
      Placing.finish(program, request);
      // Until analysis is over the program keeps the staged path, beside which its debug files lie.
      Analysis.run(program, request);
      warnIfNoCode(program, request);
      label(program, slot.name(), args.text("origin", file.getPath()), file);
      Provenance.stamp(program, args);
      written = Handover.begin(folder, slot.name(), program);
      info = ProgramInfo.of(program);
    }
    slot.close();
    Handover.finish(written, slot.name());
    return info;
  }

  /** Ghidra's loaders make what they can of a damaged file, and seldom fail. */
  private static void checkContents(Program program) {
    if (program.getMemory().getLoadedAndInitializedAddressSet().isEmpty()) {
      throw Kind.GHIDRA_ERROR.because(
          "Ghidra read the file as %s but found nothing to load; it may be damaged or cut off",
          program.getExecutableFormat());
    }
  }

  /** The loaders of bytecode mark no memory as executable. */
  private static void warnIfNoCode(Program program, Request request) {
    Memory memory = program.getMemory();
    if (!memory.getExecuteSet().intersects(memory.getAllInitializedAddressSet())
        && program.getListing().getNumInstructions() == 0) {
      request.warn("no_code", "the file holds no executable code; it may be damaged or cut off");
    }
  }

  private static void label(Program program, String name, String origin, File file)
      throws IOException {
    int transaction = program.startTransaction("Record origin");
    try {
      if (program.getName().equals(file.getName())) {
        program.setName(name);
      }
      String md5 = MD5Utilities.getMD5Hash(file);
      if (HexRecords.made(program)) {
        // Their loader has hashed a copy.
        program.setExecutableMD5(md5);
        program.setExecutableSHA256(Files.asByteSource(file).hash(Hashing.sha256()).toString());
      }
      Provenance.recordOrigin(program, origin, md5);
    } finally {
      program.endTransaction(transaction, true);
    }
  }
}
