package ghidraguard.structs;

import ghidra.program.model.pcode.Varnode;
import ghidraguard.flow.Numbers;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * A constant plus multiples of values. A factor has 32 bits, since what a compiler does to the
 * upper half of an index only extends it.
 */
record Sum(long constant, Map<Varnode, Integer> factors) {
  static Sum of(long constant) {
    return new Sum(constant, Map.of());
  }

  static Sum of(Varnode value) {
    return new Sum(0, Map.of(value, 1));
  }

  Sum plus(Sum other) {
    Map<Varnode, Integer> both = new LinkedHashMap<>(factors);
    other.factors.forEach((value, factor) -> both.merge(value, factor, Integer::sum));
    both.values().removeIf(factor -> factor == 0);
    return new Sum(constant + other.constant, both);
  }

  Sum times(long number) {
    Map<Varnode, Integer> scaled = new LinkedHashMap<>(factors);
    scaled.replaceAll((value, factor) -> factor * (int) number);
    scaled.values().removeIf(factor -> factor == 0);
    return new Sum(constant * number, scaled);
  }

  /** Returns the greatest common divisor of the factors, or 0 if there are none. */
  long stride() {
    return factors.values().stream().mapToLong(Integer::longValue).reduce(0, Numbers::gcd);
  }

  /** Returns the mask of the lowest bits, as far as they are always 0. */
  int zeros() {
    return Integer.lowestOneBit((int) (stride() | constant)) - 1;
  }
}
