package ghidraguard.emulate;

import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** The meaning of operations that Ghidra's descriptions of processors only name. */
final class Intrinsics {
  /** These change nothing that one thread can see. */
  private static final Pattern IDLE =
      Pattern.compile("setISAMode|LOCK|UNLOCK|Hint_?(Preload.*|Prefetch|Yield)|\\w+Barrier");

  private Intrinsics() {}

  /** Returns null for an operation that is not modelled. */
  static Runnable of(String name, Operand out, Operand[] in) {
    if (out == null) {
      return IDLE.matcher(name).matches() ? () -> {} : null;
    }
    Lanes lanes = new Lanes(out, in);
    return switch (name) {
      case "a64_TBL" -> Neon.table(lanes);
      case "SIMD_PIECE" -> lanes.each(out.size, i -> lanes.get(0, out.size, (int) in[1].bits()));
      case "ReverseBitOrder" ->
          lanes.each(Integer.BYTES, i -> Integer.reverse((int) lanes.get(0, Integer.BYTES, i)));
      case "MP_INT_ABS" -> lanes.each(out.size, i -> Math.abs(lanes.signed(0, out.size, 0)));
      case "swap_bytes" -> lanes.each(1, i -> lanes.get(0, 1, out.size - 1 - i));
      case "movmskps", "movmskpd" ->
          lanes.each(out.size, i -> signs(lanes, name.endsWith("s") ? 4 : 8));
      case "VectorSignedToFloat", "VectorUnsignedToFloat" ->
          toFloat(lanes, name.contains("Signed"));
      default -> null;
    };
  }

  private static long signs(Lanes lanes, int size) {
    int input = lanes.in.length - 1;
    return IntStream.range(0, lanes.in[input].size / size)
        .map(i -> lanes.signed(input, size, i) < 0 ? 1 << i : 0)
        .sum();
  }

  private static Runnable toFloat(Lanes lanes, boolean isSigned) {
    Operand from = lanes.in[0];
    return from.size != Integer.BYTES || lanes.out.size < Float.BYTES
        ? null
        : Floats.of(
            lanes.out,
            List.of(from),
            () -> Floats.bits(isSigned ? from.signed() : from.bits(), lanes.out.size));
  }
}
