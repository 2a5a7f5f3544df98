package ghidraguard.edit.kinds;

import ghidra.program.model.listing.Function;
import ghidra.util.exception.UsrException;
import ghidraguard.edit.VariableEdit;
import ghidraguard.wire.Args;

/** Names a parameter or a local. */
public final class RenameVariable extends VariableEdit {
  @Override
  protected String apply(Args edit) throws UsrException {
    Function function = lookup.function(edit.text("function"));
    String old = edit.text("variable");
    String name = edit.text("new_name");
    variables.rename(function, old, name);
    return String.format("renamed `%s` to `%s` in `%s`", old, name, function.getName());
  }
}
