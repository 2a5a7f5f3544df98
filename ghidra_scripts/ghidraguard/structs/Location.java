package ghidraguard.structs;

import ghidraguard.flow.Numbers;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** A base, plus an offset, plus an unknown multiple of each stride. A stride may go down. */
record Location(Base base, long offset, Set<Long> strides) {
  /** Any more are replaced by one that covers them all. */
  private static final int MOST_STRIDES = 8;

  static Location of(Base base, long offset) {
    return new Location(base, offset, Set.of());
  }

  boolean isNumber() {
    return base instanceof Base.Memory;
  }

  /** One of the two must be a number. */
  Location plus(Location other) {
    return new Location(isNumber() ? other.base : base, offset + other.offset, strides)
        .striding(other.strides);
  }

  Location times(long factor) {
    return of(base, offset * factor).striding(strides.stream().map(it -> it * factor).toList());
  }

  Location striding(long stride) {
    return striding(List.of(stride));
  }

  Location striding(Collection<Long> more) {
    Set<Long> all = new HashSet<>(strides);
    all.addAll(more);
    all.remove(0L);
    if (all.size() > MOST_STRIDES) {
      long common = all.stream().reduce(0L, Numbers::gcd);
      return new Location(
          base, offset, Set.of(all.stream().anyMatch(it -> it > 0) ? common : -common));
    }
    return new Location(base, offset, all);
  }

  /** Tells whether it steps from one whole value of its pointer's type to another. */
  boolean walksArray() {
    return base instanceof Base.Pointee pointee
        && strides.stream().anyMatch(stride -> stride % pointee.size() == 0);
  }
}
