package ghidraguard.emulate;

import ghidra.program.model.lang.Language;
import ghidra.program.model.lang.Register;
import ghidra.program.model.listing.Program;
import ghidra.program.model.pcode.Varnode;
import java.util.Objects;
import java.util.stream.Stream;

/** The processor's registers, followed by the temporaries of one instruction. */
final class Registers {
  static final int TEMPORARY_BYTES = 1 << 15;

  final Cells cells;

  /** Where the temporaries start. */
  final int end;

  final Operand stackPointer;

  /** Set in ARM's Thumb mode. Other processors have a constant here. */
  final Operand thumb;

  private final Language language;
  private final Layout layout;

  Registers(Program program) {
    language = program.getLanguage();
    Stream<Register> all =
        language.getRegisters().stream().filter(it -> it.getAddress().isRegisterAddress());
    layout = new Layout(all.map(Registers::varnode), 0);
    end = layout.end;
    cells = new Cells(end + TEMPORARY_BYTES);
    stackPointer = of(program.getCompilerSpec().getStackPointer());
    thumb = Objects.requireNonNullElse(named("TB"), Operand.constant(0, 1));
  }

  private static Varnode varnode(Register register) {
    return new Varnode(register.getAddress(), register.getMinimumByteSize());
  }

  Operand of(Varnode register) {
    return new Operand(cells, layout.place(register.getOffset()), register.getSize());
  }

  Operand of(Register register) {
    return of(varnode(register));
  }

  /** Returns null if this processor has no such register. */
  Operand named(String name) {
    Register register = language.getRegister(name);
    return register == null ? null : of(register);
  }

  void setIfPresent(String name, long value) {
    Operand register = named(name);
    if (register != null) {
      register.set(value);
    }
  }

  void restore(Cells saved) {
    cells.take(0, saved, 0, saved.size);
  }
}
