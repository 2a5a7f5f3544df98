package ghidraguard.ops;

import ghidra.program.model.address.Address;
import ghidra.program.model.listing.Instruction;
import ghidra.program.model.listing.Listing;
import ghidra.program.model.scalar.Scalar;
import ghidraguard.project.Context;
import ghidraguard.read.FunctionNames;
import ghidraguard.read.Lookup;
import ghidraguard.wire.Kind;
import ghidraguard.wire.Table;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.List;

/** Sends the table of instructions, between two targets if they are given. */
public final class Instructions implements ReadOp {
  record Row(
      String address,
      String function,
      String instruction,
      String mnemonic,
      List<Constant> scalars) {}

  record Constant(int operand, long signed, BigInteger unsigned) {}

  @Override
  public Object run(Context context) {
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

  private static Address bound(Context context, String name, Address here) {
    if (!context.args().has(name)) {
      return null;
    }
    String text = context.args().text(name);
    Lookup lookup = context.lookup();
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
