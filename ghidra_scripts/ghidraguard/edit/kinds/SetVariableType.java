package ghidraguard.edit.kinds;

import ghidra.program.model.data.DataType;
import ghidra.program.model.listing.Function;
import ghidra.util.exception.UsrException;
import ghidraguard.c.StandardTypes;
import ghidraguard.edit.VariableEdit;
import ghidraguard.wire.Args;

/** Gives a parameter or a local a type. */
public final class SetVariableType extends VariableEdit {
  @Override
  protected String apply(Args edit) throws UsrException {
    Function function = lookup.function(edit.text("function"));
    String name = edit.text("variable");
    DataType type = StandardTypes.resolve(program, edit.text("type"));
    variables.retype(function, name, type);
    return String.format("`%s` in `%s` is now `%s`", name, function.getName(), type.getName());
  }
}
