package ghidraguard.flow;

import ghidra.program.model.pcode.PcodeOp;
import ghidra.program.model.pcode.Varnode;
import java.util.Set;

/** The pointers that the decompiler cuts in two where an unaligned store of zeros has ended. */
record Cuts(Values values, Image image) {
  /** Returns the pointers that two pieces make. */
  Set<Pointer> joinedBy(PcodeOp piece) {
    Varnode low = piece.getInput(1);
    if (piece.getOutput().getSize() != image.pointerSize() || !hasOddSize(low)) {
      return Set.of();
    }
    return values.isExposed(low)
        ? image.read(Values.addressOf(low), image.pointerSize()).pointers()
        : startingWith(low);
  }

  /** Returns the pointers that a value is the low bytes of. */
  Set<Pointer> startingWith(Varnode low) {
    Varnode original = Tree.original(low);
    if (!hasOddSize(low) || !Tree.isDefinedBy(original, PcodeOp.SUBPIECE)) {
      return Set.of();
    }
    Varnode whole = original.getDef().getInput(0);
    boolean isStart = original.getDef().getInput(1).getOffset() == 0;
    return isStart && whole.getSize() == image.pointerSize()
        ? values.of(whole).pointers()
        : Set.of();
  }

  /** Tells whether no number has its size. */
  private static boolean hasOddSize(Varnode value) {
    return Integer.bitCount(value.getSize()) > 1;
  }
}
