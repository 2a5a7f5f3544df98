package ghidraguard.emulate;

import ghidra.program.model.lang.Register;
import ghidra.program.model.listing.Instruction;
import ghidra.program.model.mem.MemoryAccessException;
import ghidra.program.model.pcode.PcodeOp;
import java.math.BigInteger;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Mends or refuses the instructions whose p-code is wrong in some version of Ghidra. The benchmark
 * {@code instructions} is what finds them.
 */
final class Errata {
  /**
   * Those that change how floating point rounds, and those whose p-code is wrong and not mended.
   */
  private static final Map<Platform, Pattern> REFUSED =
      Map.of(
          Platform.X86,
              Pattern.compile(
                  "V?LDMXCSR.*|VFN?M.*|V?CMP\\w+P[SD] .*|CVTS[SD]2SI R(..|8|9),.*|RC[LR]"
                      + " (R\\w+|qword.*),(?!0x1$|1$).*"),
          Platform.ARM,
              Pattern.compile(
                  "(vfn?m[as]|vrint|vmsr|vcvt\\S*[su]32\\.f|v(ld|st)[234]|v(ld|st)1\\S*"
                      + " \\{?d\\d+\\[\\w).*"),
          Platform.AARCH64,
              Pattern.compile(
                  "msr fpcr.*|(fml[as]|frint|fcvt[amnp]|fcvtz. v).*|[su]m\\w+l2? .*H\\[.*"));

  /** Their carry flag becomes unknown. */
  private static final Pattern WRONG_CARRY =
      Pattern.compile(
          "(ands|mvns)\\S* .*(ls[lr]|asr|ror|rrx).*|(and|bic|mov|mvn)s\\S* .*#0x\\w{3,}");

  private static final Pattern SCALAR = Pattern.compile("[wxsd]\\d+");

  private final Instruction instruction;
  private final Registers registers;
  private final Platform platform;
  private final String mnemonic;
  private final String text;

  Errata(Instruction instruction, Registers registers, Platform platform) {
    this.instruction = instruction;
    this.registers = registers;
    this.platform = platform == Platform.X86_64 ? Platform.X86 : platform;
    mnemonic = instruction.getMnemonicString();
    text = instruction.toString();
  }

  /** Returns the operations to use instead of the p-code, or null. */
  List<Op> replacement() throws MemoryAccessException {
    List<Op> ops =
        switch (platform) {
          case X86 -> SseInstruction.translate(instruction, registers);
          case ARM -> single(forArm());
          default -> single(forAarch64());
        };
    if (ops == null && REFUSED.get(platform).matcher(text).matches()) {
      return List.of(Op.lacking(null));
    }
    return ops;
  }

  private static List<Op> single(Runnable action) {
    return action == null ? null : List.of(Op.of(action));
  }

  /** Returns the code of the operation that is meant. */
  int opcode(int given) {
    if (given == PcodeOp.INT_DIV && mnemonic.startsWith("sdiv")) {
      return PcodeOp.INT_SDIV;
    } else if (given == PcodeOp.INT_AND && mnemonic.equals("FCMOVNBE")) {
      return PcodeOp.INT_OR;
    }
    return given == PcodeOp.INT_ZEXT && mnemonic.matches("ld[ut]rsb") ? PcodeOp.INT_SEXT : given;
  }

  private String operand(int index) {
    return instruction.getDefaultOperandRepresentation(index);
  }

  private Runnable forArm() throws MemoryAccessException {
    Matcher conversion =
        Pattern.compile("vcvt\\.([su])32\\.f(?:32|64) (s\\d+),([sd]\\d+)").matcher(text);
    if (!conversion.matches()) {
      return ArmVectors.of(instruction, registers);
    }
    Operand in = registers.named(conversion.group(3));
    boolean isSigned = conversion.group(1).equals("s");
    return Floats.of(
        registers.named(conversion.group(2)),
        List.of(in),
        () -> Floats.saturated(Floats.get(in), Integer.BYTES, isSigned));
  }

  private Runnable forAarch64() {
    List<String> names = List.of(text.substring(mnemonic.length()).strip().split(", *"));
    boolean isScalar =
        mnemonic.startsWith("f") && names.stream().allMatch(SCALAR.asMatchPredicate());
    return isScalar
        ? floating(names.stream().map(registers::named).toList())
        : Neon.of(mnemonic, names, registers);
  }

  private Operand vector(String name) {
    return registers.named(name.replaceFirst("^[a-z](\\d+).*", "q$1"));
  }

  private Runnable floating(List<Operand> all) {
    Operand out = all.get(0);
    List<Operand> in = all.subList(1, all.size());
    if (mnemonic.matches("frint[a-z]")) {
      return Floats.of(
          out,
          in,
          () -> Floats.bits(Floats.rounded(Floats.get(in.get(0)), mnemonic.charAt(5)), out.size));
    } else if (mnemonic.matches("fcvt[amnpz][su]")) {
      return Floats.of(
          out,
          in,
          () ->
              Floats.saturated(
                  Floats.rounded(Floats.get(in.get(0)), mnemonic.charAt(4)),
                  out.size,
                  mnemonic.endsWith("s")));
    }
    return mnemonic.matches("fn?m(add|sub)") ? Floats.of(out, in, () -> fused(in)) : null;
  }

  private BigInteger fused(List<Operand> in) {
    boolean isNegated = mnemonic.startsWith("fn");
    double a = Floats.get(in.get(0)) * (mnemonic.endsWith("sub") == isNegated ? 1 : -1);
    double b = Floats.get(in.get(1));
    double c = Floats.get(in.get(2)) * (isNegated ? -1 : 1);
    int size = in.get(0).size;
    return Floats.bits(
        size == Float.BYTES ? Math.fma((float) a, (float) b, (float) c) : Math.fma(a, b, c), size);
  }

  /** Mends the instruction's operations, without moving any that a branch leads to. */
  void mend(List<Op> ops) {
    if (platform == Platform.AARCH64) {
      mendForAarch64(ops);
    } else if (platform == Platform.ARM && WRONG_CARRY.matcher(text).matches()) {
      Operand carry = registers.named("CY");
      ops.add(Op.of(() -> carry.set(0, 1, 0)));
    } else if (mnemonic.matches("MOVMSKP.|CVTT?S.2SI")) {
      Register written = instruction.getRegister(0);
      ops.add(Op.clearing(registers.of(written.getBaseRegister()), written.getMinimumByteSize()));
    }
  }

  private void mendForAarch64(List<Op> ops) {
    if (mnemonic.equals("ldpsw")) {
      mendPair(ops);
    } else if (mnemonic.matches("ld.*s[bh]|fcvt..") && operand(0).matches("w\\d+")) {
      ops.add(Op.clearing(registers.named(operand(0).replace('w', 'x')), Integer.BYTES));
    }
    if (mnemonic.matches("st.*|fc?cmpe?") || instruction.getNumOperands() == 0) {
      return;
    }
    // Whatever writes the low part of a vector register clears the rest.
    String written = mnemonic.matches("ld[1-4]r?") ? text.substring(text.indexOf('{')) : operand(0);
    Matcher low = Pattern.compile("^([bhsd])\\d+$|v\\d+\\.(8B|4H|2S|1D)").matcher(written);
    while (low.find()) {
      int size = low.group(1) == null ? Long.BYTES : 1 << "bhsd".indexOf(low.group(1));
      ops.add(Op.clearing(vector(low.group()), size));
    }
  }

  /** Ghidra 10 loads two words of eight bytes. The first has both that are wanted. */
  private void mendPair(List<Op> ops) {
    List<Op> loads = ops.stream().filter(op -> op.code() == PcodeOp.LOAD).toList();
    Operand pair = loads.get(0).out();
    if (pair.size == Long.BYTES) {
      Operand second = loads.get(1).out();
      Operand[] high = {pair.part(Integer.BYTES, Integer.BYTES)};
      Operand[] low = {pair.part(0, Integer.BYTES)};
      ops.remove(loads.get(1));
      ops.add(Op.of(Arithmetic.of(PcodeOp.INT_SEXT, second, high)));
      ops.add(Op.of(Arithmetic.of(PcodeOp.INT_SEXT, pair, low)));
    }
  }
}
