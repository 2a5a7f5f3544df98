package ghidraguard.edit.kinds;

import ghidra.program.model.address.Address;
import ghidra.program.model.symbol.Symbol;
import ghidra.util.exception.UsrException;
import ghidraguard.edit.Edit;
import ghidraguard.edit.Recording;
import ghidraguard.edit.Symbols;
import ghidraguard.wire.Args;
import ghidraguard.wire.Kind;

/** Moves a function or a label into a namespace. */
public final class SetNamespace extends Edit.ByValues {
  @Override
  protected void record(Recording recording, Args edit) {
    recording.watchSymbol(recording.inMemory("target"));
  }

  @Override
  protected String apply(Args edit) throws UsrException {
    Address address = lookup.inMemory(edit.text("target"));
    Symbol symbol = program.getSymbolTable().getPrimarySymbol(address);
    if (symbol == null || symbol.isDynamic()) {
      throw Kind.NOT_FOUND.because(
          "no function or label is at %s; name it with rename_data", address);
    }
    symbol.setNamespace(Symbols.namespace(program, edit.text("namespace")));
    return String.format("the symbol at %s is now `%s`", address, symbol.getName(true));
  }
}
