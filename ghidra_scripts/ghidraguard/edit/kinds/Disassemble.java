package ghidraguard.edit.kinds;

import ghidra.program.model.address.Address;
import ghidra.program.model.address.AddressSetView;
import ghidra.program.model.listing.Data;
import ghidraguard.edit.ListingEdit;
import ghidraguard.project.Code;
import ghidraguard.wire.Args;

/** Turns bytes into instructions. */
public final class Disassemble extends ListingEdit {
  @Override
  protected String apply(Args edit) {
    Start start = start(edit);
    AddressSetView within =
        edit.has("end") || edit.has("size") ? range(start.address(), edit) : null;
    long bytes = decode(start, within).getNumAddresses();
    if (within != null) {
      // A range is swept, since code in it need not be reached from its start.
      Data gap = program.getListing().getUndefinedDataAfter(start.address(), context.monitor());
      while (gap != null && within.contains(gap.getAddress())) {
        context.request().checkRunning();
        Address next = gap.getAddress();
        bytes +=
            Code.decode(program, next, start.mode(), within, context.monitor()).getNumAddresses();
        gap = program.getListing().getUndefinedDataAfter(next, context.monitor());
      }
    }
    return String.format("disassembled %d bytes from %s", bytes, start.address());
  }
}
