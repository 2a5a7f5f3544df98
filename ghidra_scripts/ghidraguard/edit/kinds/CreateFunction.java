package ghidraguard.edit.kinds;

import ghidra.program.model.address.AddressSetView;
import ghidra.program.model.listing.Function;
import ghidra.program.model.symbol.SourceType;
import ghidra.util.exception.UsrException;
import ghidraguard.edit.ListingEdit;
import ghidraguard.project.Code;
import ghidraguard.wire.Args;
import ghidraguard.wire.Kind;

/** Makes a function, and those that it calls. */
public final class CreateFunction extends ListingEdit {
  @Override
  protected String apply(Args edit) throws UsrException {
    Start start = start(edit);
    Function existing = program.getFunctionManager().getFunctionAt(start.address());
    if (existing != null) {
      throw Kind.BAD_ARGUMENT.because(
          "`%s` already starts at %s", existing.getName(), start.address());
    }
    AddressSetView decoded = decode(start, null);
    int callees = Code.makeCalledFunctions(program, decoded, start.address(), context.monitor());
    Function function = Code.makeFunction(program, start.address(), context.monitor());
    if (function == null) {
      throw Kind.GHIDRA_ERROR.because("Ghidra can make no function at %s", start.address());
    }
    if (edit.has("name")) {
      function.setName(edit.text("name"), SourceType.USER_DEFINED);
    }
    return String.format(
        "created `%s` (%d bytes) at %s%s",
        function.getName(),
        function.getBody().getNumAddresses(),
        start.address(),
        callees == 0 ? "" : ", and " + callees + " more that it reaches");
  }
}
