package ghidraguard.project;

import ghidra.program.model.listing.Program;
import ghidraguard.Bench;
import ghidraguard.cpp.ClassCheck;
import ghidraguard.text.TextCheck;
import ghidraguard.wire.Failure;
import ghidraguard.wire.Requests;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;

/** A file to import holds records, or is memory with strings and classes in it. */
public final class ImageFuzzer {
  private static Program program;
  private static Path folder;

  private ImageFuzzer() {}

  /** Each input overwrites all of the memory, so one transaction does for all. */
  public static void fuzzerInitialize() throws Exception {
    program = Bench.program("x86:LE:32:default");
    program.startTransaction("inputs");
    folder = Files.createTempDirectory("records");
  }

  /** Tells the two apart as an import does. */
  public static void fuzzerTestOneInput(byte[] input) throws Exception {
    File file = Files.write(folder.resolve("image"), input).toFile();
    if (HexRecords.areIn(file)) {
      checkRecords(file);
    } else {
      TextCheck.check(input);
      program.getMemory().setBytes(Bench.at(program, 0), Arrays.copyOf(input, Bench.BYTES));
      ClassCheck.check(program);
    }
  }

  /** A checked copy is sound itself. */
  private static void checkRecords(File file) throws IOException {
    try {
      File copy;
      try {
        copy = HexRecords.checkedCopy(file, Requests.fresh());
      } catch (Failure damaged) {
        return;
      }
      HexRecords.loaderOf(copy);
      HexRecords.warnOfLostBytes(copy, program.getMemory(), Requests.fresh());
      File again = HexRecords.checkedCopy(copy, Requests.fresh());
      Bench.check(Files.mismatch(copy.toPath(), again.toPath()) < 0, "a copy's copy differs");
    } finally {
      empty(folder.toFile());
    }
  }

  private static void empty(File outer) {
    for (File inner : outer.listFiles()) {
      if (inner.isDirectory()) {
        empty(inner);
      }
      inner.delete();
    }
  }
}
