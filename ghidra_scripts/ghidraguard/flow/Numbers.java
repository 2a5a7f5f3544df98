package ghidraguard.flow;

import ghidra.program.model.pcode.Varnode;

/** Arithmetic on the constants of p-code. */
public final class Numbers {
  private Numbers() {}

  public static long signed(Varnode constant) {
    return signed(constant.getOffset(), constant.getSize());
  }

  static long signed(long value, int size) {
    int unused = Long.SIZE - Byte.SIZE * Math.min(size, Long.BYTES);
    return value << unused >> unused;
  }

  public static long gcd(long first, long second) {
    return second == 0 ? Math.abs(first) : gcd(second, first % second);
  }
}
