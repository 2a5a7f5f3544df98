package ghidraguard.read;

import ghidra.program.model.listing.Program;

/** A pointer to Thumb or MIPS16 code is odd. */
public final class CodePointer {
  private CodePointer() {}

  /** Returns the offset of the code that it leads to. */
  public static long target(Program program, long pointer) {
    return program.getRegister("ISAModeSwitch") == null ? pointer : pointer & ~1;
  }
}
