package ghidraguard.edit.kinds;

import ghidra.program.model.address.Address;
import ghidra.program.model.listing.Instruction;
import ghidra.program.model.scalar.Scalar;
import ghidra.program.model.symbol.SymbolUtilities;
import ghidra.util.exception.UsrException;
import ghidraguard.edit.Edit;
import ghidraguard.edit.EquateFacts;
import ghidraguard.edit.Recording;
import ghidraguard.wire.Args;
import ghidraguard.wire.Kind;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Names a constant of an instruction, or takes the name away. */
public final class SetEquate extends Edit.ByValues {
  private static final Pattern NUMBER =
      Pattern.compile("(-?)(?:0[xX](\\p{XDigit}{1,16})|(\\d{1,20}))");

  private record Constant(int operand, Scalar scalar) {}

  @Override
  protected void record(Recording recording, Args edit) {
    Address address = recording.inMemory("address");
    recording.watchEquates(instruction(address).getAddress());
  }

  @Override
  protected String apply(Args edit) throws UsrException {
    Instruction instruction = instruction(lookup.inMemory(edit.text("address")));
    String name = edit.text("name");
    if (!name.isEmpty()) {
      SymbolUtilities.validateName(name);
    }
    List<Constant> meant = meant(instruction, edit);
    EquateFacts equates = new EquateFacts(program.getEquateTable(), instruction.getAddress());
    for (Constant constant : meant) {
      equates.set(constant.operand(), constant.scalar().getValue(), name.isEmpty() ? null : name);
    }
    String constant = meant.get(0).scalar() + " at " + instruction.getAddress();
    return name.isEmpty()
        ? "cleared the name of " + constant
        : "named " + constant + " `" + name + "`";
  }

  private Instruction instruction(Address address) {
    Instruction instruction = program.getListing().getInstructionContaining(address);
    if (instruction == null) {
      throw Kind.BAD_ARGUMENT.because("there is no instruction at %s", address);
    }
    return instruction;
  }

  /** Returns each place in the instruction of the one constant that the edit is about. */
  private static List<Constant> meant(Instruction instruction, Args edit) {
    List<Constant> constants = new ArrayList<>();
    for (int operand = 0; operand < instruction.getNumOperands(); operand++) {
      for (Object part : instruction.getOpObjects(operand)) {
        if (part instanceof Scalar scalar) {
          constants.add(new Constant(operand, scalar));
        }
      }
    }
    String where = "`" + instruction + "` at " + instruction.getAddress();
    if (edit.has("value")) {
      long value = number(edit.text("value"));
      constants.removeIf(
          it -> it.scalar().getSignedValue() != value && it.scalar().getUnsignedValue() != value);
    }
    if (constants.isEmpty()) {
      throw Kind.NOT_FOUND.because(
          "%s has no constant %s; search_constants finds the instructions that have one",
          where, edit.text("value", "at all"));
    }
    if (constants.stream().map(it -> it.scalar().getValue()).distinct().count() > 1) {
      throw Kind.BAD_ARGUMENT.because("%s has several constants; give `value`", where);
    }
    return constants;
  }

  private static long number(String text) {
    Matcher number = NUMBER.matcher(text.strip());
    if (number.matches()) {
      boolean isHex = number.group(2) != null;
      BigInteger value =
          new BigInteger(number.group(1) + number.group(isHex ? 2 : 3), isHex ? 16 : 10);
      if (value.bitLength() <= Long.SIZE) {
        return value.longValue();
      }
    }
    throw Kind.BAD_ARGUMENT.because("`value` must be a decimal or `0x` number, not `%s`", text);
  }
}
