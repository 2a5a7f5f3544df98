package ghidraguard.edit.kinds;

import ghidra.util.exception.UsrException;
import ghidraguard.edit.Edit;
import ghidraguard.edit.Recording;
import ghidraguard.edit.Symbols;
import ghidraguard.wire.Args;

/** Names a function. */
public final class RenameFunction extends Edit.ByValues {
  @Override
  protected void record(Recording recording, Args edit) {
    recording.watchSymbol(recording.function("target").getEntryPoint());
  }

  @Override
  protected String apply(Args edit) throws UsrException {
    return Symbols.rename(lookup.function(edit.text("target")).getSymbol(), edit.text("new_name"));
  }

  @Override
  protected void prepare(Args edit) {
    variables.expectRename(edit.text("target"), edit.text("new_name"));
  }
}
