package ghidraguard.ops;

import ghidra.program.model.address.Address;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Program;
import ghidraguard.compat.Compat;
import ghidraguard.project.Context;
import ghidraguard.read.FunctionNames;
import ghidraguard.read.Listings;
import ghidraguard.wire.Table;
import java.util.Locale;

/** Sends the table of comments, by address. */
public final class Comments implements ReadOp {
  record Row(
      String address,
      String commentType,
      String comment,
      String function,
      String functionAddress) {}

  @Override
  public Object run(Context context) {
    Program program = context.program();
    FunctionNames names = new FunctionNames(program);
    Table table = context.request().table();
    for (Address address :
        program.getListing().getCommentAddressIterator(program.getMemory(), true)) {
      Function around = program.getFunctionManager().getFunctionContaining(address);
      for (String slot : Listings.COMMENT_SLOTS) {
        String comment = Compat.comment(program.getListing(), address, slot);
        if (comment != null) {
          table.add(
              new Row(
                  address.toString(),
                  slot.toLowerCase(Locale.ROOT),
                  comment,
                  around == null ? null : names.label(around),
                  around == null ? null : around.getEntryPoint().toString()));
        }
      }
    }
    return table.finish();
  }
}
