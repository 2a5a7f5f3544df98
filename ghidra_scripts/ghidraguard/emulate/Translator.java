package ghidraguard.emulate;

import ghidra.program.model.lang.Language;
import ghidra.program.model.listing.Instruction;
import ghidra.program.model.listing.Program;
import ghidra.program.model.mem.MemoryAccessException;
import ghidra.program.model.pcode.PcodeOp;
import ghidra.program.model.pcode.Varnode;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Turns an instruction's p-code into operations on {@link Operand}s. */
final class Translator {
  /** Given the same register twice, these make a result that does not depend on it. */
  private static final Pattern CANCELLING =
      Pattern.compile("V?(P?XOR(P[SD])?|P?SUB[BWDQ]?|SBB|PCMP(EQ|GT)[BWDQ])");

  private static final Operand ALWAYS = Operand.constant(1, 1);

  private final Language language;
  private final Platform platform;
  private final Registers registers;
  private final List<Op> ops = new ArrayList<>();
  private Errata errata;
  private Layout temporaries;
  private int end;

  Translator(Program program, Registers registers) {
    language = program.getLanguage();
    platform = Platform.of(program);
    this.registers = registers;
  }

  void translate(Step step) throws MemoryAccessException {
    ops.clear();
    end = registers.end;
    addCancelling(step.instruction);
    errata = new Errata(step.instruction, registers, platform);
    List<Op> replacement = errata.replacement();
    if (replacement == null) {
      addAll(step.instruction.getPcode());
    } else {
      ops.addAll(replacement);
    }
    errata.mend(ops);
    if (end > registers.cells.size) {
      throw Stop.Reason.INSTRUCTION.because("`%s` has too much p-code", step.instruction);
    }
    step.ops = ops.toArray(Op[]::new);
    step.temporariesEnd = end;
  }

  private void addAll(PcodeOp[] pcode) {
    Stream<Varnode> used =
        Stream.of(pcode)
            .flatMap(op -> Stream.concat(Stream.of(op.getOutput()), Stream.of(op.getInputs())));
    temporaries = new Layout(used.filter(it -> it != null && it.isUnique()), registers.end);
    end = temporaries.end;
    int[] starts = new int[pcode.length + 1];
    for (int i = 0; i < pcode.length; i++) {
      starts[i] = ops.size();
      add(pcode[i], i);
    }
    starts[pcode.length] = ops.size();
    ops.replaceAll(
        op ->
            op.code() == Op.SKIP
                ? new Op(Op.SKIP, null, op.in(), starts[(int) op.target()], null)
                : op);
  }

  private void addCancelling(Instruction instruction) {
    if (!CANCELLING.matcher(instruction.getMnemonicString()).matches()) {
      return;
    }
    Set<String> operands = new HashSet<>();
    for (int i = 0; i < instruction.getNumOperands(); i++) {
      operands.add(instruction.getDefaultOperandRepresentation(i));
    }
    Operand register = operands.size() == 1 ? registers.named(operands.iterator().next()) : null;
    if (register != null) {
      ops.add(Op.clearing(register, 0));
    }
  }

  private void add(PcodeOp op, int index) {
    int code = op.getOpcode();
    switch (code) {
      case PcodeOp.BRANCH, PcodeOp.CBRANCH, PcodeOp.CALL -> {
        Varnode target = op.getInput(0);
        Operand[] condition = {code == PcodeOp.CBRANCH ? input(op.getInput(1)) : ALWAYS};
        ops.add(
            target.isConstant()
                ? new Op(Op.SKIP, null, condition, index + (int) target.getOffset(), null)
                : new Op(code, null, condition, target.getOffset(), null));
      }
      case PcodeOp.BRANCHIND, PcodeOp.CALLIND, PcodeOp.RETURN ->
          ops.add(new Op(code, null, inputs(op, 0), 0, null));
      case PcodeOp.STORE -> ops.add(new Op(code, null, inputs(op, 1), 0, null));
      default -> addWithOutput(op);
    }
  }

  private void addWithOutput(PcodeOp op) {
    Varnode output = op.getOutput();
    Operand out = output == null ? null : place(output);
    int code = op.getOpcode();
    if (code == PcodeOp.LOAD) {
      ops.add(new Op(code, out, inputs(op, 1), 0, null));
    } else {
      Runnable action = action(op, out);
      ops.add(action == null ? Op.lacking(out) : Op.of(action));
    }
    if (output != null && output.isAddress()) {
      ops.add(new Op(PcodeOp.STORE, null, new Operand[] {addressOf(output), out}, 0, null));
    }
  }

  private Runnable action(PcodeOp op, Operand out) {
    if (op.getOpcode() == PcodeOp.CALLOTHER) {
      String name = language.getUserDefinedOpName((int) op.getInput(0).getOffset());
      return Intrinsics.of(name, out, inputs(op, 1));
    } else if (op.getOpcode() != PcodeOp.FLOAT_ROUND) {
      return Arithmetic.of(errata.opcode(op.getOpcode()), out, inputs(op, 0));
    }
    Operand control = registers.named("FPUControlWord");
    Operand number = input(op.getInput(0));
    return control == null
        ? null
        : Floats.roundForX86(
            out, number, number.size > Double.BYTES ? control : Operand.constant(0, 2));
  }

  private Operand[] inputs(PcodeOp op, int first) {
    return Stream.of(op.getInputs()).skip(first).map(this::input).toArray(Operand[]::new);
  }

  private Operand input(Varnode varnode) {
    Operand place = place(varnode);
    if (varnode.isAddress()) {
      ops.add(new Op(PcodeOp.LOAD, place, new Operand[] {addressOf(varnode)}, 0, null));
    }
    return place;
  }

  private static Operand addressOf(Varnode inMemory) {
    return Operand.constant(inMemory.getOffset(), Long.BYTES);
  }

  /** What lies in memory gets a new temporary. */
  private Operand place(Varnode varnode) {
    int size = varnode.getSize();
    if (varnode.isConstant()) {
      return Operand.constant(varnode.getOffset(), size);
    } else if (varnode.isRegister()) {
      return registers.of(varnode);
    } else if (varnode.isUnique()) {
      return new Operand(registers.cells, temporaries.place(varnode.getOffset()), size);
    }
    end += size;
    return new Operand(registers.cells, end - size, size);
  }
}
