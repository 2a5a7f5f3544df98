package ghidraguard.emulate;

import ghidra.program.model.pcode.PcodeOp;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/**
 * The integer vector instructions of x86, from SSE2 to AVX2. Ghidra has no p-code for many, and
 * wrong p-code for some, so they go by their mnemonics.
 */
final class Sse {
  /** The parts of a mnemonic: what it does, and the letters for the sizes of its lanes. */
  private static final Pattern SIZED = Pattern.compile("(.*?)([BWDQ])");

  /** What moves lanes stays within each block of so many bytes. */
  private static final int BLOCK = 16;

  private final Lanes v;

  private Sse(Lanes lanes) {
    v = lanes;
  }

  /** Takes a mnemonic without the V of AVX. The last input is the immediate, if there is one. */
  static Runnable of(String mnemonic, Lanes lanes) {
    Sse sse = new Sse(lanes);
    Runnable fixed = sse.fixed(mnemonic);
    Matcher sized = SIZED.matcher(mnemonic);
    if (fixed != null || !sized.matches()) {
      return fixed;
    }
    int size = size(sized.group(2));
    Runnable lanewise = sse.lanewise(sized.group(1), size);
    return lanewise != null ? lanewise : sse.moving(sized.group(1), size);
  }

  private static int size(String letter) {
    return 1 << "BWDQ".indexOf(letter);
  }

  private Runnable lanewise(String name, int size) {
    return switch (name) {
      case "PADD" -> v.pairs(size, false, Long::sum);
      case "PSUB" -> v.pairs(size, false, (a, b) -> a - b);
      case "PADDS" -> v.pairs(size, true, (a, b) -> Lanes.saturated(a + b, size, true));
      case "PADDUS" -> v.pairs(size, false, (a, b) -> Lanes.saturated(a + b, size, false));
      case "PSUBS" -> v.pairs(size, true, (a, b) -> Lanes.saturated(a - b, size, true));
      case "PSUBUS" -> v.pairs(size, false, (a, b) -> Lanes.saturated(a - b, size, false));
      case "PMULL" -> v.pairs(size, false, (a, b) -> a * b);
      case "PMULH" -> v.pairs(size, true, (a, b) -> a * b >> Short.SIZE);
      case "PMULHU" -> v.pairs(size, false, (a, b) -> a * b >> Short.SIZE);
      case "PAVG" -> v.pairs(size, false, (a, b) -> a + b + 1 >> 1);
      case "PMAXS", "PMAXU" -> v.pairs(size, name.endsWith("S"), Math::max);
      case "PMINS", "PMINU" -> v.pairs(size, name.endsWith("S"), Math::min);
      case "PCMPEQ" -> v.pairs(size, true, (a, b) -> Lanes.mask(a == b));
      case "PCMPGT" -> v.pairs(size, true, (a, b) -> Lanes.mask(a > b));
      case "PSIGN" -> v.pairs(size, true, (a, b) -> a * Long.signum(b));
      case "PABS" -> v.each(size, i -> Math.abs(v.signed(last(), size, i)));
      case "PSLL" -> v.each(size, i -> Lanes.shiftedLeft(v.get(0, size, i), v.get(1, 8, 0)));
      case "PSRL" ->
          v.each(size, i -> Lanes.shiftedRight(v.get(0, size, i), v.get(1, 8, 0), false));
      case "PSRA" ->
          v.each(size, i -> Lanes.shiftedRight(v.signed(0, size, i), v.get(1, 8, 0), true));
      case "PSLLV" -> v.pairs(size, false, Lanes::shiftedLeft);
      case "PSRLV" -> v.pairs(size, false, (a, b) -> Lanes.shiftedRight(a, b, false));
      case "PSRAV" -> v.pairs(size, true, (a, b) -> Lanes.shiftedRight(a, b, true));
      default -> null;
    };
  }

  /** Here {@code size} is that of the result's lanes. */
  private Runnable moving(String name, int size) {
    return switch (name) {
      case "PUNPCKLB", "PUNPCKLW", "PUNPCKLD" -> unpack(size / 2, 0);
      case "PUNPCKHB", "PUNPCKHW", "PUNPCKHD" -> unpack(size / 2, 1);
      case "PACKSSW", "PACKSSD", "PACKUSW", "PACKUSD" -> pack(size, name.contains("SS"));
      case "PMOVSXB", "PMOVSXW", "PMOVSXD", "PMOVZXB", "PMOVZXW", "PMOVZXD" ->
          v.each(size, i -> v.get(last(), size(name.substring(6)), i, name.contains("SX")));
      case "PBROADCAST" -> v.each(size, i -> v.get(last(), size, 0));
      case "PBLEND" -> v.each(size, i -> v.get(immediate() >> i % Byte.SIZE & 1, size, i));
      default -> null;
    };
  }

  private Runnable fixed(String mnemonic) {
    return switch (mnemonic) {
      case "PAND", "ANDPS", "ANDPD" -> Arithmetic.of(PcodeOp.INT_AND, v.out, v.in);
      case "POR", "ORPS", "ORPD" -> Arithmetic.of(PcodeOp.INT_OR, v.out, v.in);
      case "PXOR", "XORPS", "XORPD" -> Arithmetic.of(PcodeOp.INT_XOR, v.out, v.in);
      case "PANDN", "ANDNPS", "ANDNPD" -> v.pairs(1, false, (a, b) -> ~a & b);
      case "MOVDQA", "MOVDQU", "MOVAPS", "MOVUPS", "MOVAPD", "MOVUPD" ->
          () -> v.out.set(v.in[last()]);
      case "PMULUDQ", "PMULDQ" -> v.each(8, i -> product(2 * i, 4, mnemonic.equals("PMULDQ")));
      case "PMADDWD" -> v.each(4, i -> product(2 * i, 2, true) + product(2 * i + 1, 2, true));
      case "PSADBW" ->
          v.each(
              8,
              i ->
                  IntStream.range(8 * i, 8 * i + 8)
                      .mapToLong(at -> Math.abs(v.get(0, 1, at) - v.get(1, 1, at)))
                      .sum());
      default -> shuffling(mnemonic);
    };
  }

  private Runnable shuffling(String mnemonic) {
    return switch (mnemonic) {
      case "PUNPCKLQDQ", "UNPCKLPD" -> unpack(8, 0);
      case "PUNPCKHQDQ", "UNPCKHPD" -> unpack(8, 1);
      case "UNPCKLPS" -> unpack(4, 0);
      case "UNPCKHPS" -> unpack(4, 1);
      case "PSHUFB" ->
          v.each(
              1,
              i ->
                  v.signed(1, 1, i) < 0
                      ? 0
                      : v.get(0, 1, i & -BLOCK | (int) v.get(1, 1, i) % BLOCK));
      case "PSHUFD" -> v.each(4, i -> v.get(last() - 1, 4, chosen(i)));
      case "PSHUFLW" -> v.each(2, i -> v.get(last() - 1, 2, i % 8 < 4 ? chosen(i) : i));
      case "PSHUFHW" -> v.each(2, i -> v.get(last() - 1, 2, i % 8 < 4 ? i : chosen(i)));
      case "SHUFPS" -> v.each(4, i -> v.get(i / 2 % 2, 4, chosen(i)));
      case "SHUFPD" -> v.each(8, i -> v.get(i % 2, 8, i & -2 | immediate() >> i & 1));
      case "PSLLDQ" -> v.each(1, i -> inBlock(0, i, -immediate()));
      case "PSRLDQ" -> v.each(1, i -> inBlock(0, i, immediate()));
      case "PALIGNR" ->
          v.each(1, i -> inBlock(1, i, immediate()) | inBlock(0, i, immediate() - BLOCK));
      case "PBLENDVB" ->
          v.in.length < 3 ? null : v.each(1, i -> v.get((int) v.get(2, 1, i) >> 7, 1, i));
      case "MOVD", "MOVQ" ->
          v.each(4, i -> i < size(mnemonic.substring(3)) / 4 ? v.get(last(), 4, i) : 0);
      case "CVTDQ2PD" -> v.each(8, i -> Double.doubleToLongBits(v.signed(last(), 4, i)));
      case "CVTPS2PD" ->
          v.each(8, i -> Double.doubleToLongBits(Float.intBitsToFloat((int) v.get(last(), 4, i))));
      case "PERMD" -> v.each(4, i -> v.get(1, 4, (int) v.get(0, 4, i) & 7));
      case "PERMQ" -> v.each(8, i -> v.get(0, 8, chosen(i)));
      case "EXTRACTI128", "EXTRACTF128" -> v.each(8, i -> v.get(0, 8, i + 2 * (immediate() & 1)));
      case "INSERTI128", "INSERTF128" ->
          v.each(8, i -> i / 2 == (immediate() & 1) ? v.get(1, 8, i % 2) : v.get(0, 8, i));
      case "PERM2I128", "PERM2F128" -> v.each(8, i -> half(immediate() >> i / 2 * 4, i % 2));
      default -> null;
    };
  }

  private int last() {
    return v.in.length - 1;
  }

  private int immediate() {
    return (int) v.in[last()].bits() & 0xff;
  }

  /** Returns the lane, among its group of four, that the immediate picks for one. */
  private int chosen(int index) {
    return index & -4 | immediate() >> 2 * (index % 4) & 3;
  }

  private long product(int index, int size, boolean isSigned) {
    return v.get(0, size, index, isSigned) * v.get(1, size, index, isSigned);
  }

  /** Returns the byte that lies some way from one, or zero if that is outside its block. */
  private long inBlock(int input, int index, int distance) {
    int within = index % BLOCK + distance;
    return within < 0 || within >= BLOCK ? 0 : v.get(input, 1, index + distance);
  }

  private long half(int choice, int index) {
    return (choice & 8) == 0 ? v.get(choice >> 1 & 1, 8, 2 * (choice & 1) + index) : 0;
  }

  private Runnable unpack(int size, int half) {
    int count = BLOCK / size;
    return v.each(size, i -> v.get(i % 2, size, (i & -count) + half * count / 2 + i % count / 2));
  }

  private Runnable pack(int size, boolean isSigned) {
    int count = BLOCK / size / 2;
    return v.each(
        size,
        i ->
            Lanes.saturated(
                v.signed(i / count % 2, 2 * size, i / count / 2 * count + i % count),
                size,
                isSigned));
  }
}
