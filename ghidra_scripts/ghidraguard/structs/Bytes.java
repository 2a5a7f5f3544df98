package ghidraguard.structs;

import ghidra.program.model.listing.Instruction;
import ghidra.program.model.listing.Program;
import ghidra.program.model.pcode.HighFunction;
import ghidra.program.model.pcode.PcodeOp;
import ghidra.program.model.pcode.Varnode;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Iterator;
import java.util.List;
import java.util.stream.Stream;

/**
 * Which bytes of an access matter. The compiler and the decompiler both widen a load and then cut
 * or mask it, and change a part of a word by writing the rest back as it was.
 */
final class Bytes {
  private static final int MOST_DEPTH = 16;
  private static final int MOST_STEPS = 200;

  private final HighFunction function;
  private final Program program;
  private final Sums sums;
  private final boolean isBigEndian;
  private int steps;
  private int stepsBack;

  /** The address of a value's least significant byte. */
  private record Cell(boolean isOnStack, Sum address) {}

  Bytes(HighFunction function, Sums sums) {
    this.function = function;
    program = function.getFunction().getProgram();
    this.sums = sums;
    isBigEndian = program.getLanguage().isBigEndian();
  }

  /** Returns the bytes of a loaded value that something uses, in the order of memory. */
  BitSet loaded(Varnode value) {
    steps = 0;
    return inMemory(used(value, 0), value);
  }

  /** The same for a variable that is an operation's input. */
  BitSet read(PcodeOp op, int slot) {
    steps = 0;
    return inMemory(usedBy(op, slot, 0), op.getInput(slot));
  }

  /** Returns the bytes that a store, or an assignment to a variable, may change. */
  BitSet written(PcodeOp op) {
    return inMemory(changed(op), op.getOpcode() == PcodeOp.STORE ? op.getInput(2) : op.getOutput());
  }

  /** The same for a value that becomes a variable's where paths meet, or at a call. */
  BitSet merged(Varnode value, Varnode variable) {
    return inMemory(differing(value, cell(variable)), value);
  }

  static boolean isMerge(PcodeOp op) {
    return op.getOpcode() == PcodeOp.MULTIEQUAL || op.getOpcode() == PcodeOp.INDIRECT;
  }

  private BitSet inMemory(BigInteger bits, Varnode value) {
    BitSet bytes = new BitSet();
    for (int nth = 0; nth < value.getSize(); nth++) {
      if (bits.shiftRight(nth * Byte.SIZE).byteValue() != 0) {
        bytes.set(isBigEndian ? value.getSize() - 1 - nth : nth);
      }
    }
    return bytes;
  }

  private BigInteger used(Varnode value, int depth) {
    Iterator<PcodeOp> uses = value.getDescendants();
    if (!uses.hasNext() || depth > MOST_DEPTH || ++steps > MOST_STEPS) {
      return Bits.all(value);
    }
    BigInteger bits = BigInteger.ZERO;
    while (uses.hasNext()) {
      PcodeOp use = uses.next();
      for (int slot = 0; slot < use.getNumInputs(); slot++) {
        if (use.getInput(slot) == value) {
          bits = bits.or(usedBy(use, slot, depth));
        }
      }
    }
    return bits;
  }

  private BigInteger usedBy(PcodeOp op, int slot, int depth) {
    if (op.getOpcode() == PcodeOp.STORE && slot == 2) {
      return changed(op);
    }
    Varnode input = op.getInput(slot);
    if (isMerge(op) && isVariable(op.getOutput())) {
      return differing(input, cell(op.getOutput()));
    }
    Integer shift = Bits.shift(op, slot);
    if (shift == null) {
      return Bits.all(input);
    }
    BigInteger wanted = isVariable(op.getOutput()) ? changed(op) : used(op.getOutput(), depth + 1);
    BigInteger bits = Bits.reached(op, slot, wanted).shiftRight(shift);
    int sign = input.getSize() * Byte.SIZE - 1;
    boolean needsSign = Bits.extendsSign(op) && bits.bitLength() > sign;
    return (needsSign ? bits.setBit(sign) : bits).and(Bits.all(input));
  }

  private BigInteger changed(PcodeOp op) {
    BigInteger bits = differing(op);
    Varnode value = op.getOpcode() == PcodeOp.STORE ? op.getInput(2) : op.getOutput();
    return bits.signum() == 0 && restores(op) ? Bits.all(value) : bits;
  }

  private BigInteger differing(PcodeOp op) {
    if (op.getOpcode() == PcodeOp.STORE) {
      return differing(op.getInput(2), cell(false, sums.of(op.getInput(1)), op.getInput(2)));
    }
    stepsBack = 0;
    return bytesBesides(keptBy(op, cell(op.getOutput()), 0, 0), op.getOutput());
  }

  private BigInteger differing(Varnode value, Cell target) {
    stepsBack = 0;
    return bytesBesides(kept(value, target, 0, 0), value);
  }

  /** Returns whole bytes, as clearing one bit also reads and writes those beside it. */
  private static BigInteger bytesBesides(BigInteger kept, Varnode value) {
    return Bits.wholeBytes(Bits.all(value).andNot(kept));
  }

  /**
   * Tells whether code really puts an old value back. The decompiler also splits a store by fields,
   * and splits, joins and copies variables in place.
   */
  private boolean restores(PcodeOp op) {
    if (op.getOpcode() == PcodeOp.STORE) {
      List<PcodeOp> parts = new ArrayList<>();
      function.getPcodeOps(op.getSeqnum().getTarget()).forEachRemaining(parts::add);
      return parts.stream()
          .noneMatch(it -> it.getOpcode() == PcodeOp.STORE && differing(it).signum() != 0);
    }
    if (op.getOpcode() != PcodeOp.COPY) {
      return false;
    }
    Instruction instruction = program.getListing().getInstructionAt(op.getSeqnum().getTarget());
    return !op.getOutput().getAddress().equals(op.getInput(0).getAddress())
        && instruction != null
        && !instruction.getFlowType().isCall()
        && Stream.of(instruction.getPcode()).anyMatch(Bytes::writesMemory);
  }

  private static boolean writesMemory(PcodeOp op) {
    return op.getOpcode() == PcodeOp.STORE || op.getOutput() != null && op.getOutput().isAddress();
  }

  /** Returns the bits of a value that a cell had, if they go to it so many bits up. */
  private BigInteger kept(Varnode value, Cell target, int position, int depth) {
    Cell source = cell(value);
    if (source != null && position % Byte.SIZE == 0) {
      Sum distance = Sum.of((isBigEndian ? -position : position) / Byte.SIZE);
      if (source.equals(new Cell(target.isOnStack(), target.address().plus(distance)))) {
        return Bits.all(value);
      }
    }
    return value.getDef() == null || depth > MOST_DEPTH || ++stepsBack > MOST_STEPS
        ? BigInteger.ZERO
        : keptBy(value.getDef(), target, position, depth + 1);
  }

  private BigInteger keptBy(PcodeOp op, Cell target, int position, int depth) {
    BigInteger bits = BigInteger.ZERO;
    for (int slot = 0; slot < op.getNumInputs(); slot++) {
      Integer shift = Bits.shift(op, slot);
      if (shift != null) {
        BigInteger old = kept(op.getInput(slot), target, position + shift, depth);
        bits = bits.or(old.shiftLeft(shift).and(Bits.unaltered(op, slot)));
      }
    }
    return bits.and(Bits.all(op.getOutput()));
  }

  /** Returns where a variable lies or a value was loaded from, and else null. */
  private Cell cell(Varnode value) {
    PcodeOp source = value.getDef();
    if (isVariable(value)) {
      return cell(value.getAddress().isStackAddress(), Sum.of(value.getOffset()), value);
    }
    return source != null && source.getOpcode() == PcodeOp.LOAD
        ? cell(false, sums.of(source.getInput(1)), value)
        : null;
  }

  private Cell cell(boolean isOnStack, Sum start, Varnode value) {
    return new Cell(isOnStack, start.plus(Sum.of(isBigEndian ? value.getSize() - 1 : 0)));
  }

  private static boolean isVariable(Varnode value) {
    return value.isAddress() || value.getAddress().isStackAddress();
  }
}
