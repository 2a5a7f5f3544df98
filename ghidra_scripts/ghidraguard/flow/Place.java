package ghidraguard.flow;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/**
 * Where data can be: a root, and a span of bytes for each pointer that is followed from it. With no
 * span it is the root's own value. The stack and the globals count as pointers to offset 0.
 */
record Place(Kind kind, long index, List<Span> spans) {
  /** The most pointers that are followed. */
  static final int MOST_SPANS = 4;

  static final Place STACK = of(Kind.STACK, 0);
  static final Place GLOBAL = of(Kind.GLOBAL, 0);
  static final Place ARGV = of(Kind.ARGV, 0);
  static final Place RETURN = of(Kind.RETURN, 0);
  static final Place UPPER_RETURN = of(Kind.UPPER_RETURN, 0);
  static final Place CONSTANT = of(Kind.CONSTANT, 0);

  static final int LAST_SLOT = 255;

  private static final int SLOTS_PER_CALL = LAST_SLOT + 1;

  /** What a root is. The comments say what its index counts. */
  enum Kind {
    STACK,
    GLOBAL,
    ARGV,
    RETURN,
    /** The second register of a result, which the decompiler may not have seen to be returned. */
    UPPER_RETURN,
    CONSTANT,
    /** The address of a function. */
    CODE,
    /** The operation that defines it. */
    VALUE,
    /** Its slot. */
    PARAMETER,
    /** The point of the call, and the slot. */
    ARGUMENT,
    /** The point of the call. */
    RESULT,
    /** The point of the call. */
    UPPER_RESULT,
    /** The point of a computed call, which goes to this value. */
    TARGET
  }

  /** The stride is that of the {@link Pointer} through which the bytes are reached. */
  record Span(long start, long end, long stride) {
    List<Long> row() {
      return stride == 0 ? List.of(start, end) : List.of(start, end, stride);
    }
  }

  static Place of(Kind kind, long index) {
    return new Place(kind, index, List.of());
  }

  static Place argument(int call, int slot) {
    return of(Kind.ARGUMENT, (long) call * SLOTS_PER_CALL + Math.min(slot, LAST_SLOT));
  }

  /** Returns some of the bytes that this points to. */
  Place behind(long offset, long size) {
    return behind(new Span(offset, offset + size, 0));
  }

  Place behind(Span span) {
    List<Span> longer = new ArrayList<>(spans);
    longer.add(span);
    return new Place(kind, index, longer);
  }

  /** Returns its form on the wire, which is short since a program has millions. */
  List<Object> row() {
    Object root =
        switch (kind) {
          case STACK, GLOBAL, ARGV, RETURN, UPPER_RETURN, CONSTANT -> name();
          case ARGUMENT -> Map.of(name(), List.of(index / SLOTS_PER_CALL, index % SLOTS_PER_CALL));
          default -> Map.of(name(), index);
        };
    return List.of(root, spans.stream().map(Span::row).toList());
  }

  private String name() {
    return kind.name().toLowerCase(Locale.ROOT);
  }
}
