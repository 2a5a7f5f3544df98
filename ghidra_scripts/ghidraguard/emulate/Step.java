package ghidraguard.emulate;

import ghidra.program.model.lang.RegisterValue;
import ghidra.program.model.listing.Instruction;

/** An instruction, ready to run. An import has a step too, with its name and no operations. */
final class Step {
  final long address;
  final Instruction instruction;
  final String importName;
  Op[] ops = {};

  /** Where its temporaries end among the registers. */
  int temporariesEnd;

  boolean isThumb;
  boolean isWritable;

  /** What the instruction passes on to the next, such as the conditions of Thumb's IT. */
  RegisterValue nextContext;

  Step next;

  /** The number of the last walk that ran it, and of the last that did so outside any call. */
  int seenBy;

  int seenAtRootBy;

  Step(long address, Instruction instruction, String importName) {
    this.address = address;
    this.instruction = instruction;
    this.importName = importName;
  }

  long end() {
    return address + instruction.getLength();
  }
}
