package ghidraguard.c;

import ghidra.program.model.data.CategoryPath;
import ghidra.program.model.listing.Program;
import ghidraguard.Bench;
import ghidraguard.c.Definitions.OnConflict;
import ghidraguard.wire.Requests;
import java.nio.charset.StandardCharsets;

/** C text is refused, or defines types that can be listed. */
public final class HeaderFuzzer {
  private static final String KNOWN =
      "struct pair { int a, b; }; typedef struct pair twin; enum colour { RED }; union later;";

  private static Program program;

  private HeaderFuzzer() {}

  /** Gives the program some types to clash with. */
  public static void fuzzerInitialize() throws Exception {
    program = Bench.program("x86:LE:64:default");
    int transaction = program.startTransaction("types");
    define(KNOWN, OnConflict.ERROR);
    program.endTransaction(transaction, true);
  }

  /** The input's length chooses what a clash leads to. */
  public static void fuzzerTestOneInput(byte[] input) {
    String text = new String(input, StandardCharsets.UTF_8);
    OnConflict onConflict = OnConflict.values()[input.length % OnConflict.values().length];
    int transaction = program.startTransaction("input");
    long before = program.getModificationNumber();
    try {
      Bench.accepts(() -> Prototype.read(text, program, Requests.fresh()));
      Bench.accepts(() -> define(text, onConflict));
    } finally {
      // Taking back is slow, and most inputs are refused before they change anything.
      program.endTransaction(transaction, program.getModificationNumber() == before);
    }
  }

  private static void define(String text, OnConflict onConflict) {
    Definitions definitions =
        new Definitions(program.getDataTypeManager(), CategoryPath.ROOT, onConflict, path -> {});
    Header.define(text, program, Requests.fresh(), definitions);
    definitions.summary();
    definitions.fixedHolders();
  }
}
