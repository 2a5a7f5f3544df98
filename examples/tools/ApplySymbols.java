// Names functions and data from the output of `nm`, as for a stripped build of the same code.

import ghidra.program.model.address.Address;
import ghidra.program.model.listing.Function;
import ghidra.program.model.symbol.SourceType;
import ghidraguard.script.GuardTool;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

public class ApplySymbols extends GuardTool {
  private static final Pattern LINE =
      Pattern.compile("(\\p{XDigit}{1,16}) (?:\\p{XDigit}+ )?([A-Za-z]) (\\S+)");

  record Result(int named, int skipped) {}

  @Override
  protected Result call() throws Exception {
    List<String> lines = Files.readAllLines(file("symbols"));
    List<String> skipped = new ArrayList<>();
    monitor.initialize(lines.size());
    for (String line : lines) {
      monitor.checkCancelled();
      Matcher symbol = LINE.matcher(line.strip());
      if (!symbol.matches() || !name(symbol)) {
        skipped.add(line);
      }
      monitor.incrementProgress(1);
    }
    if (skipped.size() == lines.size()) {
      throw failure("no_symbols", "no line names an address of this program; is `offset` right?");
    }
    if (has("skipped_to")) {
      Files.write(file("skipped_to"), skipped);
    }
    return new Result(lines.size() - skipped.size(), skipped.size());
  }

  private boolean name(Matcher symbol) throws Exception {
    Address address = toAddr(Long.parseUnsignedLong(symbol.group(1), 16) + integer("offset"));
    boolean isCode = symbol.group(2).equalsIgnoreCase("t");
    if (!currentProgram.getMemory().contains(address) || !isCode && text("only").equals("code")) {
      return false;
    }
    Function function = getFunctionAt(address);
    if (function == null && isCode && disassemble(address)) {
      function = createFunction(address, null);
    }
    if (function == null) {
      createLabel(address, symbol.group(3), true, SourceType.IMPORTED);
    } else {
      function.setName(symbol.group(3), SourceType.IMPORTED);
    }
    return true;
  }
}
