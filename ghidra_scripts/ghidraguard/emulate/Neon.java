package ghidraguard.emulate;

import java.util.Arrays;
import java.util.List;
import java.util.function.IntToLongFunction;
import java.util.function.LongBinaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/**
 * The integer vector instructions of AArch64 that have no p-code. They go by their text, as what
 * Ghidra has in place of p-code sometimes names the wrong register or size.
 */
final class Neon {
  private static final Pattern REGISTER =
      Pattern.compile("([bhsd])(\\d+)|v(\\d+)\\.(\\d*)([BHSD])(?:\\[(?:0x)?(\\p{XDigit})])?");

  /** Their destination is their first input too. */
  private static final Pattern ACCUMULATING = Pattern.compile("bi[tf]|bsl|s[lr]i|.aba|ml[as]");

  private final Lanes v;
  private final int size;
  private final int count;
  private final boolean isSigned;

  private Neon(Lanes lanes, int size, boolean isSigned) {
    v = lanes;
    this.size = size;
    this.isSigned = isSigned;
    count = v.in[0].size / size;
  }

  /** Returns null for an instruction that is not one of them. */
  static Runnable of(String name, List<String> operands, Registers registers) {
    Operand[] all = operands.stream().map(it -> operand(it, registers)).toArray(Operand[]::new);
    Matcher source = REGISTER.matcher(all.length < 2 ? "" : operands.get(1));
    if (!source.matches() || Arrays.asList(all).contains(null)) {
      return null;
    }
    int first = ACCUMULATING.matcher(name).matches() ? 0 : 1;
    Lanes v = new Lanes(all[0], Arrays.copyOfRange(all, first, all.length));
    Runnable plain = new Neon(v, laneSize(source), true).plain(name);
    return plain != null || !name.matches("[su].*")
        ? plain
        : new Neon(v, laneSize(source), name.startsWith("s")).bySign(name.substring(1));
  }

  private static int laneSize(Matcher register) {
    return 1
        << (register.group(1) == null
            ? "BHSD".indexOf(register.group(5))
            : "bhsd".indexOf(register.group(1)));
  }

  /** Returns the bytes that a text such as {@code v1.8B}, {@code v1.H[2]} or {@code d1} names. */
  private static Operand operand(String text, Registers registers) {
    Matcher register = REGISTER.matcher(text);
    if (!register.matches()) {
      return text.matches("#?(0x\\p{XDigit}{1,2}|0)")
          ? Operand.constant(Long.decode(text.replace("#", "")), 1)
          : null;
    } else if (register.group(1) != null) {
      return registers.named(text);
    }
    int size = laneSize(register);
    Operand whole = registers.named("q" + register.group(3));
    return register.group(6) == null
        ? whole.part(0, size * Integer.parseInt("0" + register.group(4)))
        : whole.part(size * Integer.parseInt(register.group(6), 16), size);
  }

  static Runnable table(Lanes v) {
    int last = v.in.length - 1;
    return v.each(
        1,
        i -> {
          int index = (int) v.get(last, 1, i);
          return index / 16 < last - 1 ? v.get(1 + index / 16, 1, index % 16) : v.get(0, 1, i);
        });
  }

  private long lane(int input, int index) {
    // One lane stands for each.
    return v.get(input, size, v.in[input].size == size ? 0 : index, isSigned);
  }

  private long bits(int input, int index) {
    return v.get(input, size, index);
  }

  private long amount(int input) {
    return v.in[input].bits();
  }

  private Runnable each(IntToLongFunction lane) {
    return v.each(size, lane);
  }

  private Runnable pairs(LongBinaryOperator combine) {
    return each(i -> combine.applyAsLong(lane(0, i), lane(1, i)));
  }

  private Runnable plain(String name) {
    return switch (name) {
      case "cmeq" -> pairs((a, b) -> Lanes.mask(a == b));
      case "cmge" -> pairs((a, b) -> Lanes.mask(a >= b));
      case "cmgt" -> pairs((a, b) -> Lanes.mask(a > b));
      case "cmle" -> pairs((a, b) -> Lanes.mask(a <= b));
      case "cmlt" -> pairs((a, b) -> Lanes.mask(a < b));
      case "cmhi" -> pairs((a, b) -> Lanes.mask(Long.compareUnsigned(a, b) > 0));
      case "cmhs" -> pairs((a, b) -> Lanes.mask(Long.compareUnsigned(a, b) >= 0));
      case "cmtst" -> pairs((a, b) -> Lanes.mask((a & b) != 0));
      case "bsl" -> each(i -> selected(0, 1, 2, i));
      case "bit" -> each(i -> selected(2, 1, 0, i));
      case "bif" -> each(i -> selected(2, 0, 1, i));
      case "mul" -> pairs((a, b) -> a * b);
      case "mla" -> each(i -> lane(0, i) + lane(1, i) * lane(2, i));
      case "mls" -> each(i -> lane(0, i) - lane(1, i) * lane(2, i));
      case "neg" -> each(i -> -bits(0, i));
      case "cnt" -> each(i -> Long.bitCount(bits(0, i)));
      case "clz" -> each(i -> Long.numberOfLeadingZeros(bits(0, i)) - Long.SIZE + Byte.SIZE * size);
      case "rbit" -> each(i -> Long.reverse(bits(0, i)) >>> Long.SIZE - Byte.SIZE * size);
      case "rev16", "rev32", "rev64" ->
          each(i -> bits(0, i ^ Integer.parseInt(name.substring(3)) / Byte.SIZE / size - 1));
      case "ext" -> each(i -> joined(i + (int) amount(2)));
      case "addv" -> across(Long::sum);
      case "shl" -> each(i -> Lanes.shiftedLeft(bits(0, i), amount(1)));
      case "sli" -> each(i -> bits(0, i) & ~(-1L << amount(2)) | bits(1, i) << amount(2));
      case "sri" ->
          each(
              i ->
                  bits(0, i) & ~Lanes.shiftedRight(Cells.ones(size), amount(2), false)
                      | Lanes.shiftedRight(bits(1, i), amount(2), false));
      default -> null;
    };
  }

  /** Takes a name without its first letter, which says whether lanes are signed. */
  private Runnable bySign(String name) {
    return switch (name) {
      case "max" -> pairs(Math::max);
      case "min" -> pairs(Math::min);
      case "maxp" -> each(i -> Math.max(joined(2 * i), joined(2 * i + 1)));
      case "minp" -> each(i -> Math.min(joined(2 * i), joined(2 * i + 1)));
      case "maxv" -> across(Math::max);
      case "minv" -> across(Math::min);
      case "addlv" -> across(Long::sum);
      case "abd" -> pairs((a, b) -> Math.abs(a - b));
      case "aba" -> each(i -> lane(0, i) + Math.abs(lane(1, i) - lane(2, i)));
      case "hadd" -> pairs((a, b) -> a + b >> 1);
      case "rhadd" -> pairs((a, b) -> a + b + 1 >> 1);
      case "hsub" -> pairs((a, b) -> a - b >> 1);
      case "qadd" ->
          size == Long.BYTES ? null : pairs((a, b) -> Lanes.saturated(a + b, size, isSigned));
      case "qsub" ->
          size == Long.BYTES ? null : pairs((a, b) -> Lanes.saturated(a - b, size, isSigned));
      case "mull" -> v.each(2 * size, i -> lane(0, i) * lane(1, i));
      case "shr" -> each(i -> Lanes.shiftedRight(lane(0, i), amount(1), isSigned));
      case "shl" -> pairs((a, b) -> Lanes.shifted(a, (byte) b, isSigned));
      default -> null;
    };
  }

  /** A lane of which all bits come from one input does not depend on the other. */
  private long selected(int selector, int ifSet, int ifClear, int index) {
    long mask = bits(selector, index);
    return (mask == 0 ? 0 : mask & bits(ifSet, index))
        | (mask == Cells.ones(size) ? 0 : ~mask & bits(ifClear, index));
  }

  /** Returns a lane of the first two inputs laid end to end. */
  private long joined(int index) {
    return lane(index / count, index % count);
  }

  private Runnable across(LongBinaryOperator combine) {
    return v.each(
        v.out.size,
        unused -> IntStream.range(0, count).mapToLong(i -> lane(0, i)).reduce(combine).orElse(0));
  }
}
