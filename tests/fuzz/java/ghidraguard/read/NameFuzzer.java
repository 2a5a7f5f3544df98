package ghidraguard.read;

import ghidra.program.model.address.Address;
import ghidra.program.model.address.AddressSet;
import ghidra.program.model.data.StructureDataType;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Program;
import ghidra.program.model.symbol.SourceType;
import ghidra.program.model.symbol.SymbolTable;
import ghidraguard.Bench;
import ghidraguard.emulate.CallCheck;
import java.nio.charset.StandardCharsets;

/** A caller's short text is refused, or means the same as the way in which results spell it. */
public final class NameFuzzer {
  private static Program program;
  private static CallCheck calls;

  private NameFuzzer() {}

  /** Gives the program some names to find. */
  public static void fuzzerInitialize() throws Exception {
    program = Bench.program("x86:LE:64:default");
    int transaction = program.startTransaction("names");
    SourceType user = SourceType.USER_DEFINED;
    Address start = Bench.at(program, 0);
    Function main =
        program.getFunctionManager().createFunction("main", start, new AddressSet(start), user);
    SymbolTable symbols = program.getSymbolTable();
    symbols.createLabel(start.add(16), "table", user);
    symbols.createLabel(start.add(32), "inner", symbols.createNameSpace(null, "ns", user), user);
    symbols.createLabel(start.add(48), "twice", user);
    symbols.createLabel(start.add(64), "twice", user);
    program.getExternalManager().addExtFunction("libc", "puts", null, user);
    program.getDataTypeManager().addDataType(new StructureDataType("pair", 8), null);
    program.endTransaction(transaction, true);
    calls = new CallCheck(program, main);
  }

  /** Reads the input as each thing that it could be. */
  public static void fuzzerTestOneInput(byte[] input) {
    String text = new String(input, StandardCharsets.UTF_8);
    Lookup lookup = Lookup.on(program);
    Address here = Bench.at(program, 8);
    Bench.accepts(() -> lookup.function(text));
    Bench.accepts(() -> lookup.address(text));
    Bench.accepts(() -> Bench.check(lookup.isMapped(lookup.inMemory(text)), "not in memory"));
    Bench.accepts(() -> Bench.check(lookup.size(text, here) > 0, "no size"));
    Bench.accepts(
        () -> {
          Address end = lookup.end(text, here);
          Bench.check(end.equals(lookup.parseAddress(end.toString())), "not read back: " + end);
        });
    Bench.accepts(() -> TypeNames.resolve(program, text).getPathName());
    calls.check(text);
  }
}
