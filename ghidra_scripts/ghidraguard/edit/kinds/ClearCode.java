package ghidraguard.edit.kinds;

import ghidra.program.model.address.Address;
import ghidra.program.model.address.AddressRange;
import ghidra.program.model.address.AddressSet;
import ghidra.program.model.address.AddressSetView;
import ghidra.program.model.listing.Function;
import ghidraguard.edit.ListingEdit;
import ghidraguard.wire.Args;
import java.util.ArrayList;
import java.util.List;

/** Turns code and data back into bytes. */
public final class ClearCode extends ListingEdit {
  @Override
  protected String apply(Args edit) {
    Address start = lookup.inMemory(edit.text("address"));
    Function function = program.getFunctionManager().getFunctionAt(start);
    AddressSetView range = new AddressSet(start);
    if (edit.has("end") || edit.has("size")) {
      range = range(start, edit);
    } else if (function != null) {
      range = function.getBody();
    }
    List<Address> entries = new ArrayList<>();
    program
        .getFunctionManager()
        .getFunctions(range, true)
        .forEach(it -> entries.add(it.getEntryPoint()));
    entries.forEach(program.getFunctionManager()::removeFunction);
    for (AddressRange part : range) {
      program.getListing().clearCodeUnits(part.getMinAddress(), part.getMaxAddress(), false);
    }
    return String.format(
        "cleared %s to %s, with %d functions",
        range.getMinAddress(), range.getMaxAddress(), entries.size());
  }
}
