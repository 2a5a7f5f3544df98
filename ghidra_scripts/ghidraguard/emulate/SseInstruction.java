package ghidraguard.emulate;

import ghidra.program.model.listing.Instruction;
import ghidra.program.model.pcode.PcodeOp;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Finds the operands of a vector instruction of x86, for {@link Sse}. */
final class SseInstruction {
  private static final Pattern MNEMONIC =
      Pattern.compile("V[A-Z0-9]+|P[A-Z]+|[A-Z]+(2?P[SD]|DQ[AU])");
  private static final Pattern VECTOR = Pattern.compile("[XY]MM([0-9]|1[0-5])");
  private static final Pattern MEMORY = Pattern.compile("(byte|\\w*word) ptr \\[.*");
  private static final Map<String, Integer> SIZES =
      Map.of("byte", 1, "word", 2, "dword", 4, "qword", 8, "xmmword", 16, "ymmword", 32);

  private final Instruction instruction;
  private final Registers registers;
  private final List<Op> ops = new ArrayList<>();
  private Op store;

  private SseInstruction(Instruction instruction, Registers registers) {
    this.instruction = instruction;
    this.registers = registers;
  }

  /** Returns all of the instruction's operations, or null if its p-code is to be used. */
  static List<Op> translate(Instruction instruction, Registers registers) {
    return MNEMONIC.matcher(instruction.getMnemonicString()).matches()
            && !instruction.toString().contains("{")
        ? new SseInstruction(instruction, registers).translate()
        : null;
  }

  private List<Op> translate() {
    String mnemonic = instruction.getMnemonicString();
    boolean isAvx = mnemonic.startsWith("V");
    List<Operand> operands = new ArrayList<>();
    for (int i = 0; i < instruction.getNumOperands(); i++) {
      operands.add(operand(i, i == 0));
    }
    if (operands.size() < 2 || operands.contains(null)) {
      return null;
    }
    if (mnemonic.equals("PBLENDVB") && operands.size() == 2) {
      operands.add(registers.named("XMM0"));
    }
    Operand out = operands.get(0);
    Operand[] in = operands.stream().skip(isAvx ? 1 : 0).toArray(Operand[]::new);
    Runnable action = Sse.of(mnemonic.substring(isAvx ? 1 : 0), new Lanes(out, in));
    if (action == null) {
      return null;
    }
    ops.add(Op.of(action));
    if (store != null) {
      ops.add(store);
    } else if (isAvx && text(0).startsWith("X")) {
      ops.add(Op.clearing(registers.named(text(0).replace('X', 'Y')), out.size));
    }
    return ops;
  }

  private String text(int index) {
    return instruction.getDefaultOperandRepresentation(index);
  }

  private Operand operand(int index, boolean isOutput) {
    String text = text(index);
    Matcher memory = MEMORY.matcher(text);
    if (VECTOR.matcher(text).matches()) {
      return registers.named(text);
    } else if (instruction.getMnemonicString().matches("VMOV[DQ]")
        && registers.named(text) != null) {
      // Writing 32 bits of a register clears the rest.
      return registers.of(instruction.getRegister(index).getBaseRegister());
    } else if (text.matches("-?(0x)?\\p{XDigit}+")) {
      return Operand.constant(Long.decode(text), 1);
    } else if (!memory.matches() || !SIZES.containsKey(memory.group(1))) {
      return null;
    }
    Operand value = new Cells(SIZES.get(memory.group(1))).all();
    Operand address = address(text.substring(text.indexOf('[') + 1, text.indexOf(']')));
    if (isOutput) {
      store = new Op(PcodeOp.STORE, null, new Operand[] {address, value}, 0, null);
    } else {
      ops.add(new Op(PcodeOp.LOAD, value, new Operand[] {address}, 0, null));
    }
    return value;
  }

  /** Works out a sum such as {@code RAX + RCX*0x4 + -0x10}. */
  private Operand address(String sum) {
    Operand address = new Cells(registers.stackPointer.size).all();
    ops.add(Op.of(() -> address.set(0)));
    for (String term : sum.split(" \\+ ")) {
      Operand product = new Cells(address.size).all();
      String[] factors = (term + "*1").split("\\*");
      ops.add(
          Op.of(
              Arithmetic.of(
                  PcodeOp.INT_MULT,
                  product,
                  new Operand[] {factor(factors[0]), factor(factors[1])})));
      ops.add(Op.of(Arithmetic.of(PcodeOp.INT_ADD, address, new Operand[] {address, product})));
    }
    return address;
  }

  private Operand factor(String text) {
    Operand register = registers.named(text);
    return register != null
        ? register
        : Operand.constant(
            new BigInteger(text.replace("0x", ""), 16).longValue(), registers.stackPointer.size);
  }
}
