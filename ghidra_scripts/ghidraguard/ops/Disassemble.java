package ghidraguard.ops;

import ghidra.program.model.address.Address;
import ghidra.program.model.listing.Instruction;
import ghidra.program.model.listing.Listing;
import ghidra.program.model.mem.MemoryAccessException;
import ghidraguard.project.Context;
import ghidraguard.read.Lookup;
import ghidraguard.wire.Args;
import ghidraguard.wire.Kind;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HexFormat;
import java.util.Iterator;
import java.util.List;

/** Lists a function's instructions, or those from an address onward. */
public final class Disassemble implements ReadOp {
  private static final int MAX_LISTED = 200;

  record Disassembly(
      String program,
      String target,
      String resolvedAddress,
      String listingStartsAt,
      long skippedBytes,
      String scope,
      int instructionCount,
      boolean truncated,
      String listing) {}

  @Override
  public Object run(Context context) throws MemoryAccessException {
    Args args = context.args();
    Lookup.Target target = context.lookup().target(args.text("target"));
    Address start = target.address();
    Iterator<Instruction> instructions = instructionsOf(context.program().getListing(), target);

    long count = Math.max(1, Math.min(args.integer("count"), MAX_LISTED));
    List<Instruction> listed = new ArrayList<>();
    while (listed.size() < count && instructions.hasNext()) {
      listed.add(instructions.next());
    }
    if (listed.isEmpty()) {
      throw Kind.NOT_FOUND.because("no instructions at or after `%s`; try read_bytes", start);
    }
    StringBuilder text = new StringBuilder();
    for (Instruction instruction : listed) {
      text.append(column(instruction.getAddress().toString(), 12));
      if (args.flag("include_bytes")) {
        text.append(column(HexFormat.of().formatHex(instruction.getBytes()), 24));
      }
      text.append(instruction).append('\n');
    }
    Address first = listed.get(0).getAddress();
    return new Disassembly(
        args.text("program"),
        args.text("target"),
        start.toString(),
        first.toString(),
        first.hasSameAddressSpace(start) ? Math.max(0, first.subtract(start)) : 0,
        target.function() == null ? "address" : "function",
        listed.size(),
        instructions.hasNext(),
        text.toString());
  }

  private static Iterator<Instruction> instructionsOf(Listing listing, Lookup.Target target) {
    if (target.function() != null) {
      return listing.getInstructions(target.function().getBody(), true);
    }
    return target.address().isMemoryAddress()
        ? listing.getInstructions(target.address(), true)
        : Collections.emptyIterator();
  }

  /** Pads to a width, and keeps a space after text that is wider. */
  private static String column(String text, int width) {
    return text + " ".repeat(Math.max(1, width - text.length()));
  }
}
