package ghidraguard.structs;

import ghidra.program.model.lang.Register;
import ghidra.program.model.pcode.HighFunction;
import ghidra.program.model.pcode.HighVariable;
import ghidra.program.model.pcode.LocalSymbolMap;
import ghidra.program.model.pcode.Varnode;
import java.util.stream.Stream;

/** Where a callee gets an argument. */
sealed interface Slot {
  /** Returns the value that is there at a function's entry, or null. */
  Varnode in(HighFunction function);

  record Numbered(int index) implements Slot {
    @Override
    public Varnode in(HighFunction function) {
      LocalSymbolMap locals = function.getLocalSymbolMap();
      HighVariable parameter =
          index < locals.getNumParams() ? locals.getParamSymbol(index).getHighVariable() : null;
      return parameter == null
          ? null
          : Stream.of(parameter.getInstances()).filter(Varnode::isInput).findAny().orElse(null);
    }
  }

  record InRegister(Register register) implements Slot {
    /** The decompiler has no value for a register that it takes to be unused. */
    @Override
    public Varnode in(HighFunction function) {
      Varnode input = function.findInputVarnode(register.getNumBytes(), register.getAddress());
      return input == null ? new Varnode(register.getAddress(), register.getNumBytes()) : input;
    }
  }
}
