package ghidraguard.emulate;

/**
 * One operation of p-code. A direct jump or call has its {@code target}, which for a {@code SKIP}
 * is the index of an operation of the same instruction.
 */
record Op(int code, Operand out, Operand[] in, long target, Runnable action) {
  /** A branch within an instruction, whose one input is its condition. */
  static final int SKIP = -1;

  /** What has an {@code action}: everything but branches, loads and stores. */
  static final int ACT = -2;

  static Op of(Runnable action) {
    return new Op(ACT, null, null, 0, action);
  }
}
