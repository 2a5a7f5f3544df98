package ghidraguard.flow;

import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** What is known of a value: the places that it is computed from, and where it may point. */
record Operand(Set<Place> sources, Set<Pointer> pointers) {
  private static final int MOST_POINTERS = 8;

  static final Operand NONE = new Operand(Set.of(), Set.of());

  /** A value that is read from a place as it is. */
  static Operand heldIn(Place place) {
    boolean canFollow = place.spans().size() <= Place.MOST_SPANS;
    return new Operand(Set.of(place), canFollow ? Set.of(Pointer.heldIn(place)) : Set.of());
  }

  Operand or(Operand other) {
    return new Operand(union(sources, other.sources), union(pointers, other.pointers));
  }

  Operand pointingTo(Collection<Pointer> targets) {
    return new Operand(sources, new LinkedHashSet<>(targets));
  }

  Operand bounded() {
    return pointers.size() > MOST_POINTERS
        ? pointingTo(pointers.stream().limit(MOST_POINTERS).toList())
        : this;
  }

  /** Lets {@code name} stand for the pointers that are too deep or too many to spell out. */
  Operand abridged(Pointer name) {
    List<Pointer> plain = pointers.stream().filter(it -> !isDeep(it.base())).toList();
    if (plain.size() == pointers.size() && plain.size() <= MOST_POINTERS) {
      return this;
    }
    return pointingTo(
        Stream.concat(plain.stream().limit(MOST_POINTERS - 1), Stream.of(name)).toList());
  }

  private static boolean isDeep(Place place) {
    return place.spans().size() >= (place.kind() == Place.Kind.VALUE ? 1 : Place.MOST_SPANS);
  }

  private static <T> Set<T> union(Set<T> first, Set<T> second) {
    if (first.isEmpty() || second.isEmpty()) {
      return first.isEmpty() ? second : first;
    }
    Set<T> both = new LinkedHashSet<>(first);
    both.addAll(second);
    return both;
  }
}
