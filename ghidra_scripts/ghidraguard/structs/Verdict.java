package ghidraguard.structs;

import ghidra.program.model.data.Undefined;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Whether an access is of a field. */
enum Verdict {
  FIELD,
  OTHER,
  UNCLEAR;

  /**
   * Judges some of the bytes from a location on.
   *
   * @param isInArray whether the code is known to have several values of a pointer's type in a row
   */
  static Verdict of(Field field, Location location, BitSet bytes, boolean isInArray) {
    if (!(location.base() instanceof Base.Pointee pointee) || Layout.isOpenEnded(pointee.type())) {
      return of(field, location, bytes);
    }
    Set<Long> inner = Layout.within(pointee.size(), location.strides());
    Base array = new Base.Pointee(pointee.type(), true);
    Verdict inArray = of(field, new Location(array, location.offset(), inner), bytes);
    boolean leavesFirst =
        pointee.at(location.offset()) != null && !inner.equals(location.strides());
    if (isInArray || leavesFirst || location.walksArray()) {
      return inArray;
    }
    // What lies past a struct may be another, but also a payload or the rest of a derived class.
    Verdict alone = of(field, location, bytes);
    return alone == OTHER && inArray == FIELD ? UNCLEAR : alone;
  }

  /** Lists nothing unless all the ways to read the address agree. */
  private static Verdict of(Field field, Location location, BitSet bytes) {
    Base base = location.base();
    if (location.strides().isEmpty()) {
      return touches(field, base, location.offset(), bytes) ? FIELD : OTHER;
    }
    Set<Boolean> answers = new HashSet<>();
    for (long offset : readings(location)) {
      Base.Variable variable = base.at(offset);
      if (explains(variable, offset, location.strides())) {
        answers.add(touches(field, base, offset, bytes));
      } else if (offset != location.offset()
          && !(base instanceof Base.Pointee)
          && !field.isIn(variable)) {
        // A neighbour whose type is not known may be an array too.
        answers.add(false);
      }
    }
    if (answers.isEmpty()) {
      return field.isIn(base.at(location.offset())) ? UNCLEAR : OTHER;
    }
    return answers.size() > 1 ? UNCLEAR : answers.contains(true) ? FIELD : OTHER;
  }

  /**
   * Returns the offsets at which the first access can be. A compiler folds the constant of {@code
   * a[i - 1]} or {@code a[N - i]} into the address, which then lies one step outside the array.
   */
  private static List<Long> readings(Location location) {
    boolean rises = location.strides().stream().anyMatch(stride -> stride > 0);
    List<Long> offsets = new ArrayList<>(List.of(location.offset()));
    for (long stride : location.strides()) {
      if (stride > 0 == rises) {
        offsets.add(location.offset() + stride);
      }
    }
    return offsets;
  }

  private static boolean explains(Base.Variable variable, long offset, Set<Long> strides) {
    return variable != null
        && !Undefined.isUndefined(variable.type())
        && Layout.explains(variable.type(), offset - variable.start(), strides);
  }

  private static boolean touches(Field field, Base base, long offset, BitSet bytes) {
    return bytes.stream().anyMatch(nth -> field.isAt(base, offset + nth));
  }
}
