package ghidraguard.structs;

import ghidra.program.model.data.DataType;
import ghidra.program.model.pcode.HighFunction;
import ghidra.program.model.pcode.PcodeOp;
import ghidra.program.model.pcode.Varnode;
import ghidraguard.flow.Clobbers;
import ghidraguard.wire.Request;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;

/** What one function does to a field, and which pointers near it the function passes on. */
final class Accesses {
  final List<Access> found = new ArrayList<>();
  final List<Argument> arguments = new ArrayList<>();

  private final Field field;
  private final Registers registers;
  private final Locator locator;
  private final Bytes bytes;

  /** The types of which the function steps through an array. */
  private final Set<DataType> inArrays = new HashSet<>();

  /** A use of the field, or else a read or a write of which that cannot be told. */
  record Access(PcodeOp op, String kind, boolean isCertain) {}

  record Argument(PcodeOp call, Slot slot, Location target) {}

  /** Takes the parameters whose locations a caller has told. */
  Accesses(
      HighFunction function,
      Field field,
      Map<Varnode, Location> given,
      Clobbers clobbers,
      Request request) {
    this.field = field;
    registers = new Registers(function, clobbers);
    locator = new Locator(function, field, given, registers);
    bytes = new Bytes(function, locator.sums);
    List<PcodeOp> ops = new ArrayList<>();
    function.getPcodeOps().forEachRemaining(ops::add);
    for (PcodeOp op : ops) {
      request.checkRunning();
      noteArrays(op);
    }
    for (PcodeOp op : ops) {
      request.checkRunning();
      if (!Bytes.isMerge(op)) {
        noteVariables(op);
        notePointers(op);
      } else if (locator.storage(op.getOutput()) != null) {
        noteAssignments(op);
      }
    }
  }

  /** Tells whether a limit was met, so that some may be missing. */
  boolean isCutShort() {
    return locator.isCutShort();
  }

  private void noteArrays(PcodeOp op) {
    if (op.getOpcode() == PcodeOp.LOAD || op.getOpcode() == PcodeOp.STORE) {
      for (Location target : locator.accessed(op)) {
        if (target.base() instanceof Base.Pointee pointee && target.walksArray()) {
          inArrays.add(pointee.type());
        }
      }
    }
  }

  private void noteVariables(PcodeOp op) {
    for (int slot = 0; slot < op.getNumInputs(); slot++) {
      int input = slot;
      noteVariable(op, "read", op.getInput(slot), () -> bytes.read(op, input));
    }
    if (op.getOutput() != null) {
      noteVariable(op, "write", op.getOutput(), () -> bytes.written(op));
    }
  }

  private void noteVariable(PcodeOp op, String kind, Varnode value, Supplier<BitSet> touched) {
    Location storage = locator.storage(value);
    if (storage != null) {
      note(op, kind, List.of(storage), value, touched);
    }
  }

  /** An assignment just before a call, or before paths meet, goes to a temporary. */
  private void noteAssignments(PcodeOp merge) {
    Varnode variable = merge.getOutput();
    Deque<Varnode> pending = new ArrayDeque<>(List.of(merge.getInputs()));
    Set<Varnode> seen = new HashSet<>();
    while (!pending.isEmpty()) {
      Varnode value = pending.removeFirst();
      PcodeOp source = value.getDef();
      if (source == null || value.getAddress().equals(variable.getAddress()) || !seen.add(value)) {
        continue;
      }
      if (Bytes.isMerge(source)) {
        pending.addAll(List.of(source.getInputs()));
      } else {
        noteVariable(source, "write", variable, () -> bytes.merged(value, variable));
      }
    }
  }

  private void notePointers(PcodeOp op) {
    switch (op.getOpcode()) {
      case PcodeOp.LOAD -> {
        Varnode value = op.getOutput();
        note(op, "read", locator.accessed(op), value, () -> bytes.loaded(value));
      }
      case PcodeOp.STORE -> {
        note(op, "write", locator.accessed(op), op.getInput(2), () -> bytes.written(op));
        notePassed(op, 2);
      }
      case PcodeOp.CALL, PcodeOp.CALLIND, PcodeOp.RETURN -> {
        for (int slot = 1; slot < op.getNumInputs(); slot++) {
          notePassed(op, slot);
        }
        if (op.getOpcode() == PcodeOp.CALL) {
          noteArguments(op);
        }
      }
      default -> {}
    }
  }

  private void note(
      PcodeOp op, String kind, List<Location> targets, Varnode value, Supplier<BitSet> touched) {
    for (Location target : targets) {
      // Most accesses are nowhere near the field, and which bytes matter takes longer to tell.
      if (judge(target, first(value.getSize())) != Verdict.OTHER) {
        Verdict verdict = judge(target, touched.get());
        if (verdict != Verdict.OTHER) {
          found.add(new Access(op, kind, verdict == Verdict.FIELD));
        }
      }
    }
  }

  private void notePassed(PcodeOp op, int slot) {
    Varnode pointer = op.getInput(slot);
    for (Location target : locator.targets(pointer)) {
      if (!isToWhole(pointer) && judge(target, first(1)) == Verdict.FIELD) {
        found.add(new Access(op, "address", true));
      }
    }
  }

  private void noteArguments(PcodeOp call) {
    for (int slot = 1; slot < call.getNumInputs(); slot++) {
      noteArgument(call, new Slot.Numbered(slot - 1), locator.sums.of(call.getInput(slot)));
    }
    registers
        .unshown(call)
        .forEach(
            (register, sum) ->
                noteArgument(call, new Slot.InRegister(register), locator.sums.expanded(sum)));
  }

  private void noteArgument(PcodeOp call, Slot slot, Sum value) {
    for (Location target : locator.targets(value)) {
      if (target.walksArray() || field.isIn(target.base().at(target.offset()))) {
        arguments.add(new Argument(call, slot, target));
      }
    }
  }

  /** The address of the first field is that of the whole, so only its type tells. */
  private boolean isToWhole(Varnode pointer) {
    PcodeOp source = pointer.getDef();
    return field.member.getOffset() == 0
        && (field.pointee(pointer) != null
            || source == null
            || source.getOpcode() != PcodeOp.PTRSUB);
  }

  private Verdict judge(Location target, BitSet touched) {
    boolean isInArray =
        target.base() instanceof Base.Pointee pointee && inArrays.contains(pointee.type());
    return Verdict.of(field, target, touched, isInArray);
  }

  private static BitSet first(int count) {
    BitSet all = new BitSet();
    all.set(0, count);
    return all;
  }
}
