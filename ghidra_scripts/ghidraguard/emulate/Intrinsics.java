package ghidraguard.emulate;

import java.util.regex.Pattern;

/** The meaning of operations that Ghidra's descriptions of processors only name. */
final class Intrinsics {
  /** These change nothing that one thread can see. */
  private static final Pattern IDLE =
      Pattern.compile("setISAMode|LOCK|UNLOCK|Hint_?(Preload.*|Prefetch|Yield)|\\w+(Memory|Synchronization)Barrier");

  private Intrinsics() {}

  /** Returns null for an operation that is not modelled. */
  static Runnable of(String name, Operand out, Operand[] in) {
    if (out == null) {
      return IDLE.matcher(name).matches() ? () -> {} : null;
    }
    Lanes lanes = new Lanes(out, in);
    if (name.startsWith("NEON_")) {
      return Neon.of(name.substring("NEON_".length()), lanes);
    }
    return switch (name) {
      case "a64_TBL" -> Neon.table(lanes);
      case "SIMD_PIECE" -> lanes.each(out.size, i -> lanes.get(0, out.size, (int) in[1].bits()));
      case "ReverseBitOrder" -> lanes.each(Integer.BYTES, i -> Integer.reverse((int) lanes.get(0, Integer.BYTES, i)));
      default -> null;
    };
  }
}
