package ghidraguard.project;

import ghidra.framework.options.Options;
import ghidra.program.model.listing.Program;
import ghidra.program.util.GhidraProgramUtilities;
import ghidraguard.wire.Args;
import ghidraguard.wire.Request;

/** What we record in a program about where it came from and how far its analysis got. */
final class Provenance {
  static final String SOURCE_MD5 = "Imported File MD5";
  static final String CUT_SHORT = "Analysis Cut Short";
  static final String STAMP = "Guard Identity";
  static final String FURTHER_ORIGINS = "Guard Origins";
  static final String ORIGIN = "Executable Location";

  private Provenance() {}

  static void recordOrigin(Program program, String origin, String sourceMd5) {
    program.setExecutablePath(origin);
    Options facts = program.getOptions(Program.PROGRAM_INFO);
    facts.setString(SOURCE_MD5, sourceMd5);
    // This one names the staged copy, which is about to go.
    facts.removeOption("FSRL");
  }

  /** Sets the request's {@code stamp} and origins, whatever a file or a script has said. */
  static void stamp(Program program, Args args) {
    int transaction = program.startTransaction("Record identity");
    try {
      overwrite(program, STAMP, args.text("stamp", null));
      overwrite(program, ORIGIN, args.text("origin", null));
      overwrite(program, FURTHER_ORIGINS, args.text("further_origins", null));
      if (args.has("own_name")) {
        program.setName(args.text("own_name"));
      }
    } finally {
      program.endTransaction(transaction, true);
    }
  }

  /** Sets one fact, in a transaction of its own. */
  static void set(Program program, String fact, String value) {
    int transaction = program.startTransaction("Record " + fact);
    try {
      overwrite(program, fact, value);
    } finally {
      program.endTransaction(transaction, true);
    }
  }

  private static void overwrite(Program program, String fact, String value) {
    if (value != null) {
      program.getOptions(Program.PROGRAM_INFO).setString(fact, value);
    }
  }

  static void recordAnalysis(Program program, boolean complete) {
    Options facts = program.getOptions(Program.PROGRAM_INFO);
    if (complete) {
      facts.removeOption(CUT_SHORT);
      GhidraProgramUtilities.markProgramAnalyzed(program);
    } else {
      facts.setBoolean(CUT_SHORT, true);
    }
  }

  static void warnIfIncomplete(Program program, Request request) {
    Options facts = program.getOptions(Program.PROGRAM_INFO);
    if (facts.contains(CUT_SHORT) && facts.getBoolean(CUT_SHORT, false)) {
      request.warn(
          "analysis_incomplete",
          "the analysis of `%s` was cut short by its deadline, so functions, strings and"
              + " references may be missing; run reanalyze with a longer ANALYZE_TIMEOUT_S",
          request.args().text(request.args().has("program") ? "program" : "name"));
    }
  }
}
