package ghidraguard.read;

import ghidra.program.model.address.Address;
import ghidra.program.model.listing.Instruction;
import ghidra.program.model.listing.Listing;
import ghidra.program.model.mem.MemoryAccessException;
import ghidra.program.model.scalar.Scalar;
import ghidraguard.project.Context;
import ghidraguard.wire.Args;
import ghidraguard.wire.Kind;
import ghidraguard.wire.Table;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HexFormat;
import java.util.Iterator;
import java.util.List;

/** Reads disassembled code. */
public final class Instructions {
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

  record Row(
      String address,
      String function,
      String instruction,
      String mnemonic,
      List<Constant> scalars) {}

  record Constant(int operand, long signed, BigInteger unsigned) {}

  private Instructions() {}

  /** Lists a function's instructions, or those from an address onward. */
  public static Object disassemble(Context context) throws MemoryAccessException {
    Args args = context.args();
    Lookup.Target target = Lookup.forReading(context).target(args.text("target"));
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

  /** Sends the table of instructions, between two targets if they are given. */
  public static Object list(Context context) {
    Address start = bound(context, "start", null);
    Address end = bound(context, "end", start);
    if (start != null && end != null && start.compareTo(end) > 0) {
      throw Kind.BAD_ARGUMENT.because("`start` (%s) lies after `end` (%s)", start, end);
    }
    Listing listing = context.program().getListing();
    FunctionNames names = new FunctionNames(context.program());
    Table table = context.request().table();
    for (Instruction instruction :
        start == null ? listing.getInstructions(true) : listing.getInstructions(start, true)) {
      Address address = instruction.getAddress();
      if (end != null && address.compareTo(end) > 0) {
        break;
      }
      table.add(
          new Row(
              address.toString(),
              names.labelAround(address),
              instruction.toString(),
              instruction.getMnemonicString(),
              constants(instruction)));
    }
    return table.finish();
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

  private static Address bound(Context context, String name, Address here) {
    if (!context.args().has(name)) {
      return null;
    }
    String text = context.args().text(name);
    Lookup lookup = Lookup.forReading(context);
    return text.contains("$here") ? lookup.end(text, here) : lookup.target(text).address();
  }

  private static List<Constant> constants(Instruction instruction) {
    List<Constant> constants = new ArrayList<>();
    for (int operand = 0; operand < instruction.getNumOperands(); operand++) {
      for (Object part : instruction.getOpObjects(operand)) {
        if (part instanceof Scalar scalar) {
          BigInteger unsigned = new BigInteger(Long.toUnsignedString(scalar.getUnsignedValue()));
          constants.add(new Constant(operand, scalar.getSignedValue(), unsigned));
        }
      }
    }
    return constants;
  }
}
