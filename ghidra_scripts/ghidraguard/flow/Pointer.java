package ghidraguard.flow;

/** The value at {@code base}, plus an offset, plus any multiple of {@code stride}. */
record Pointer(Place base, long offset, long stride) {
  /** How many bytes stand for a string, or for an array whose index is not known. */
  static final int WINDOW = 16;

  /** The stride after an unknown amount is taken off, as to get from a link to what holds it. */
  private static final long BACKWARD = -1;

  static Pointer heldIn(Place place) {
    return new Pointer(place, 0, 0);
  }

  Pointer plus(long bytes) {
    return new Pointer(base, offset + bytes, stride);
  }

  Pointer indexed(long step) {
    long size = Math.abs(step);
    return new Pointer(base, offset, stride == 0 ? size : Math.min(stride, size));
  }

  Pointer backward() {
    return new Pointer(base, offset, BACKWARD);
  }

  boolean isExact() {
    return stride == 0;
  }

  /** Returns what an access reaches. All elements of an array of structs count as the first. */
  Place reach(int size) {
    boolean isPlainArray = stride > 0 && stride <= size;
    long length = isPlainArray ? Math.max(WINDOW, 4L * size) : size;
    return base.behind(new Place.Span(offset, offset + length, stride));
  }
}
