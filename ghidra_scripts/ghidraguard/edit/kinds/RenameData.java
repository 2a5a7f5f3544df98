package ghidraguard.edit.kinds;

import ghidra.program.model.symbol.Namespace;
import ghidra.program.model.symbol.SourceType;
import ghidra.program.model.symbol.Symbol;
import ghidra.program.model.symbol.SymbolTable;
import ghidra.util.exception.UsrException;
import ghidraguard.edit.Edit;
import ghidraguard.edit.Recording;
import ghidraguard.edit.Symbols;
import ghidraguard.read.Lookup;
import ghidraguard.wire.Args;

/** Names a global, or puts a label at an address. */
public final class RenameData extends Edit.ByValues {
  @Override
  protected void record(Recording recording, Args edit) {
    recording.watchSymbol(recording.pin("address", lookup.target(edit.text("address")).address()));
  }

  @Override
  protected String apply(Args edit) throws UsrException {
    Lookup.Target target = lookup.target(edit.text("address"));
    String name = edit.text("new_name");
    SymbolTable symbols = program.getSymbolTable();
    Symbol symbol = symbols.getPrimarySymbol(target.address());
    if (symbol != null && !(symbol.isDynamic() && name.contains(Namespace.DELIMITER))) {
      return Symbols.rename(symbol, name);
    }
    Symbols.rename(symbols.createLabel(target.address(), name, SourceType.USER_DEFINED), name);
    return String.format("created label `%s` at %s", name, target.address());
  }
}
