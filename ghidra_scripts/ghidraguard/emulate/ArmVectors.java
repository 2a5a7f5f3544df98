package ghidraguard.emulate;

import ghidra.program.model.lang.Register;
import ghidra.program.model.listing.Instruction;
import ghidra.program.model.mem.MemoryAccessException;
import java.util.Arrays;
import java.util.function.IntToLongFunction;
import java.util.function.LongBinaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The integer vector instructions of 32-bit ARM. Their p-code often leaves out the type of the
 * lanes, so they go by their mnemonics.
 */
final class ArmVectors {
  private static final Pattern MNEMONIC =
      Pattern.compile("v(rev\\d\\d|[a-z]+)(?:\\.?([Iisu]?)(8|16|32|64))?");
  private static final Pattern LANE = Pattern.compile("(d\\d+)\\[0x(\\d)]");

  private final String name;
  private final boolean isSigned;
  private final int size;
  private final Operand[] all;
  private final Lanes v;

  private ArmVectors(Matcher mnemonic, Operand[] all) {
    name = mnemonic.group(1);
    isSigned = "s".equals(mnemonic.group(2));
    size = size(mnemonic);
    this.all = all;
    v = new Lanes(all[0], all);
  }

  /** Returns null for an instruction whose p-code is to be used. */
  static Runnable of(Instruction instruction, Registers registers) throws MemoryAccessException {
    Matcher mnemonic = MNEMONIC.matcher(instruction.getMnemonicString());
    if (!mnemonic.matches()) {
      return null;
    }
    String[] names = instruction.toString().substring(mnemonic.end()).strip().split(", ?");
    if (mnemonic.group(1).equals("dup") && !names[1].startsWith("d")) {
      return duplicate(word(instruction), registers);
    }
    if (mnemonic.group(3) != null
        && mnemonic.group(1).matches("mov|mvn|orr|bic")
        && names[1].matches("(#|simd).*")) {
      return withImmediate(mnemonic.group(1), registers.named(names[0]), word(instruction));
    }
    int size = size(mnemonic);
    Operand[] all =
        Stream.of(names).map(it -> operand(it, size, registers)).toArray(Operand[]::new);
    if (all.length < 2 || !names[0].matches("[dq]\\d+.*") || Arrays.asList(all).contains(null)) {
      return null;
    }
    boolean isToLane = mnemonic.group(1).equals("mov") && names[0].contains("[");
    return isToLane ? () -> all[0].set(all[1]) : new ArmVectors(mnemonic, all).action();
  }

  private static int size(Matcher mnemonic) {
    return mnemonic.group(3) == null ? 1 : Integer.parseInt(mnemonic.group(3)) / Byte.SIZE;
  }

  private static Operand operand(String name, int size, Registers registers) {
    Matcher lane = LANE.matcher(name);
    if (lane.matches()) {
      return registers.named(lane.group(1)).part(size * Integer.parseInt(lane.group(2)), size);
    }
    return name.matches("#?0x\\p{XDigit}{1,2}")
        ? Operand.constant(Long.decode(name.replace("#", "")), 1)
        : registers.named(name);
  }

  /**
   * Returns the instruction's bits as in ARM mode, but for those that only tell the modes apart.
   */
  private static int word(Instruction instruction) throws MemoryAccessException {
    Register mode = instruction.getPrototype().getLanguage().getRegister("TMode");
    int word = instruction.getInt(0);
    if (!instruction.getRegisterValue(mode).getUnsignedValue().testBit(0)) {
      return word;
    }
    int swapped = Integer.rotateLeft(word, Short.SIZE);
    return swapped & ~(1 << 24) | swapped >> 4 & 1 << 24;
  }

  /** Ghidra 10 misreads the fields of this one in Thumb. */
  private static Runnable duplicate(int word, Registers registers) {
    int size = Integer.BYTES >> (word >> 21 & 2 | word >> 5 & 1);
    int target = word >> 3 & 16 | word >> 16 & 15;
    Operand out = registers.named((word >> 21 & 1) == 0 ? "d" + target : "q" + target / 2);
    int source = word >> 12 & 15;
    Lanes v = new Lanes(out, new Operand[] {registers.named(source < 13 ? "r" + source : "lr")});
    return v.each(size, i -> v.get(0, size, 0));
  }

  /** Expands the fields {@code cmode} and {@code imm8}, as ARM's manual calls them. */
  private static Runnable withImmediate(String name, Operand out, int word) {
    int mode = word >> 8 & 15;
    long bits = word >> 17 & 0x80 | word >> 12 & 0x70 | word & 15;
    long value =
        switch (mode >> 1) {
          case 4, 5 -> (bits << Byte.SIZE * (mode >> 1 & 1)) * 0x0001_0001_0001_0001L;
          case 6 -> ((bits + 1 << (Byte.SIZE << (mode & 1))) - 1) * 0x1_0000_0001L;
          case 7 ->
              (word >> 5 & 1) == 0
                  ? Notes.spread((int) bits)
                  : IntStream.range(0, 8)
                      .mapToLong(i -> (bits >> i & 1) * 0xff << Byte.SIZE * i)
                      .sum();
          default -> (bits << Byte.SIZE * (mode >> 1)) * 0x1_0000_0001L;
        };
    Lanes v = new Lanes(out, new Operand[] {out});
    return switch (name) {
      case "mov" -> v.each(Long.BYTES, i -> value);
      case "mvn" -> v.each(Long.BYTES, i -> ~value);
      case "orr" -> v.each(Long.BYTES, i -> v.get(0, Long.BYTES, i) | value);
      case "bic" -> v.each(Long.BYTES, i -> v.get(0, Long.BYTES, i) & ~value);
      default -> null;
    };
  }

  private Runnable action() {
    return all.length == 2 ? ofOne() : ofTwo();
  }

  /** Input 0 is the destination as it was. One lane, or an immediate, stands for each. */
  private long lane(int input, int index) {
    return v.get(input, size, all[input].size <= size ? 0 : index, isSigned);
  }

  private long wide(int input, int index) {
    return v.get(input, 2 * size, index);
  }

  private Runnable pairs(LongBinaryOperator combine) {
    return v.each(size, i -> combine.applyAsLong(lane(1, i), lane(2, i)));
  }

  private Runnable ofOne() {
    return switch (name) {
      case "neg" -> v.each(size, i -> -lane(1, i));
      case "abs" -> v.each(size, i -> Math.abs(lane(1, i)));
      case "mvn" -> v.each(size, i -> ~lane(1, i));
      case "cnt" -> v.each(size, i -> Long.bitCount(lane(1, i)));
      case "dup" -> v.each(size, i -> lane(1, 0));
      case "movl" -> v.each(2 * size, i -> lane(1, i));
      case "movn" -> v.each(size / 2, i -> lane(1, i));
      case "rev16", "rev32", "rev64" ->
          v.each(
              size, i -> lane(1, i ^ Integer.parseInt(name.substring(3)) / Byte.SIZE / size - 1));
      case "zip" -> both(i -> lane(i % 2, i / 2));
      case "uzp" -> both(i -> joined(0, 2 * (i % count()) + i / count()));
      case "trn" -> both(i -> lane(i % 2, i % count() & -2 | i / count()));
      default -> null;
    };
  }

  private Runnable ofTwo() {
    return switch (name) {
      case "add" -> pairs(Long::sum);
      case "sub" -> pairs((a, b) -> a - b);
      case "mul" -> pairs((a, b) -> a * b);
      case "mla" -> v.each(size, i -> lane(0, i) + lane(1, i) * lane(2, i));
      case "mls" -> v.each(size, i -> lane(0, i) - lane(1, i) * lane(2, i));
      case "max" -> pairs(Math::max);
      case "min" -> pairs(Math::min);
      case "abd" -> pairs((a, b) -> Math.abs(a - b));
      case "hadd" -> pairs((a, b) -> a + b >> 1);
      case "rhadd" -> pairs((a, b) -> a + b + 1 >> 1);
      case "qadd" ->
          size == Long.BYTES ? null : pairs((a, b) -> Lanes.saturated(a + b, size, isSigned));
      case "qsub" ->
          size == Long.BYTES ? null : pairs((a, b) -> Lanes.saturated(a - b, size, isSigned));
      case "ceq" -> pairs((a, b) -> Lanes.mask(a == b));
      case "cgt" -> pairs((a, b) -> Lanes.mask(a > b));
      case "cge" -> pairs((a, b) -> Lanes.mask(a >= b));
      case "clt" -> pairs((a, b) -> Lanes.mask(a < b));
      case "cle" -> pairs((a, b) -> Lanes.mask(a <= b));
      case "bsl" -> v.each(size, i -> lane(0, i) & lane(1, i) | ~lane(0, i) & lane(2, i));
      case "bit" -> v.each(size, i -> lane(2, i) & lane(1, i) | ~lane(2, i) & lane(0, i));
      case "bif" -> v.each(size, i -> lane(2, i) & lane(0, i) | ~lane(2, i) & lane(1, i));
      case "shl" -> pairs((a, b) -> Lanes.shifted(a, (byte) b, isSigned));
      case "shr" -> pairs((a, b) -> Lanes.shiftedRight(a, b, isSigned));
      case "sra" ->
          v.each(size, i -> lane(0, i) + Lanes.shiftedRight(lane(1, i), lane(2, i), isSigned));
      case "addl" -> v.each(2 * size, i -> lane(1, i) + lane(2, i));
      case "subl" -> v.each(2 * size, i -> lane(1, i) - lane(2, i));
      case "mull" -> v.each(2 * size, i -> lane(1, i) * lane(2, i));
      case "mlal" -> v.each(2 * size, i -> wide(0, i) + lane(1, i) * lane(2, i));
      case "addw" -> v.each(2 * size, i -> wide(1, i) + lane(2, i));
      case "subw" -> v.each(2 * size, i -> wide(1, i) - lane(2, i));
      case "padd" -> v.each(size, i -> joined(1, 2 * i) + joined(1, 2 * i + 1));
      case "pmax" -> v.each(size, i -> Math.max(joined(1, 2 * i), joined(1, 2 * i + 1)));
      case "pmin" -> v.each(size, i -> Math.min(joined(1, 2 * i), joined(1, 2 * i + 1)));
      case "ext" -> v.each(size, i -> joined(1, i + (int) all[3].bits()));
      default -> null;
    };
  }

  private int count() {
    return all[0].size / size;
  }

  /** Returns a lane of an input and the next, laid end to end. */
  private long joined(int first, int index) {
    return lane(first + index / count(), index % count());
  }

  /** Makes the lanes of both operands, laid end to end. */
  private Runnable both(IntToLongFunction lane) {
    Operand made = new Cells(2 * all[0].size).all();
    Runnable make = v.into(made, size, lane);
    return () -> {
      make.run();
      all[0].set(made);
      all[1].set(made.part(all[0].size, all[0].size));
    };
  }
}
