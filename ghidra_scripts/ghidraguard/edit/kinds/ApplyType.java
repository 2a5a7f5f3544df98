package ghidraguard.edit.kinds;

import ghidra.program.model.address.Address;
import ghidra.program.model.address.AddressOverflowException;
import ghidra.program.model.data.DataType;
import ghidra.program.model.data.DataUtilities;
import ghidra.program.model.listing.Data;
import ghidra.program.model.util.CodeUnitInsertionException;
import ghidraguard.c.StandardTypes;
import ghidraguard.edit.ListingEdit;
import ghidraguard.wire.Args;
import ghidraguard.wire.Failure;
import ghidraguard.wire.Kind;

/** Makes data of a type at an address. */
public final class ApplyType extends ListingEdit {
  @Override
  protected String apply(Args edit) {
    Address address = lookup.inMemory(edit.text("address"));
    DataType type = StandardTypes.resolve(program, edit.text("type"));
    boolean clear = edit.flag("clear");
    try {
      if (clear && type.getLength() > 0) {
        // Unlike createData, this also removes instructions.
        program
            .getListing()
            .clearCodeUnits(address, address.addNoWrap(type.getLength() - 1L), false);
      }
      Data data =
          DataUtilities.createData(
              program,
              address,
              type,
              -1,
              clear
                  ? DataUtilities.ClearDataMode.CLEAR_ALL_CONFLICT_DATA
                  : DataUtilities.ClearDataMode.CLEAR_ALL_UNDEFINED_CONFLICT_DATA);
      return String.format(
          "applied `%s` (%d bytes) at %s", type.getName(), data.getLength(), address);
    } catch (CodeUnitInsertionException | AddressOverflowException e) {
      throw Kind.BAD_ARGUMENT.because(
          "cannot apply `%s` at %s: %s%s",
          type.getName(),
          address,
          Failure.reason(e),
          clear ? "" : "; pass clear=true to overwrite what is there");
    }
  }
}
