package ghidraguard.emulate;

import ghidra.program.model.pcode.PcodeOp;

/**
 * One operation of p-code. A direct jump or call has its {@code target}, which for a {@code SKIP}
 * is the index of an operation of the same instruction.
 */
record Op(int code, Operand out, Operand[] in, long target, Runnable action) {
  /** A branch within an instruction, whose one input is its condition. */
  static final int SKIP = -1;

  /** What has an {@code action}: everything but branches, loads and stores. */
  static final int ACT = -2;

  /** Returns one that has no meaning here. */
  static Op lacking(Operand out) {
    return new Op(PcodeOp.UNIMPLEMENTED, out, null, 0, null);
  }

  /** Returns one that clears a register from a byte on. */
  static Op clearing(Operand register, int from) {
    Operand rest = register.part(from, register.size - from);
    Operand zero = new Cells(rest.size).all();
    return of(() -> rest.set(zero));
  }

  static Op of(Runnable action) {
    return new Op(ACT, null, null, 0, action);
  }
}
