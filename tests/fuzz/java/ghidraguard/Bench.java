package ghidraguard;

import ghidra.program.database.ProgramDB;
import ghidra.program.model.address.Address;
import ghidra.program.model.lang.Language;
import ghidra.program.model.lang.LanguageID;
import ghidra.program.model.listing.Program;
import ghidra.program.util.DefaultLanguageService;
import ghidra.util.task.TaskMonitor;
import ghidraguard.wire.Failure;
import java.util.List;

/** What the targets share: a program that is made once, and how a parser may fail. */
public final class Bench {
  public static final int START = 0x1000;
  public static final int BYTES = 0x400;

  private Bench() {}

  /** Starts Ghidra, and returns a program with one block of zeros. */
  public static Program program(String languageId) throws Exception {
    Startup.initializeGhidra();
    Language language =
        DefaultLanguageService.getLanguageService().getLanguage(new LanguageID(languageId));
    Program program =
        new ProgramDB("fuzzed", language, language.getDefaultCompilerSpec(), Bench.class);
    program.setEventsEnabled(false);
    int transaction = program.startTransaction("memory");
    program
        .getMemory()
        .createInitializedBlock(
            "all", at(program, 0), BYTES, (byte) 0, TaskMonitor.DUMMY, /* overlay= */ false)
        .setExecute(true);
    program.endTransaction(transaction, true);
    return program;
  }

  public static Address at(Program program, int offset) {
    return program.getImageBase().getNewAddress(START + offset);
  }

  /** Tells whether a parser took its input. Nothing but a refusal of that may come out of it. */
  public static boolean accepts(Runnable parser) {
    try {
      parser.run();
      return true;
    } catch (Failure refusal) {
      check(List.of("bad_argument", "not_found").contains(refusal.kind()), refusal.getMessage());
      return false;
    }
  }

  /** Makes a finding of what does not hold. */
  public static void check(boolean holds, String what) {
    if (!holds) {
      throw new AssertionError(what);
    }
  }
}
