package ghidraguard.read;

import ghidra.program.model.address.Address;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Program;
import ghidraguard.Compat;
import ghidraguard.project.Context;
import ghidraguard.wire.Table;
import java.util.List;
import java.util.Locale;

/** Comments, of every type. */
public final class Comments {
  /** The places beside an address where a comment can stand. */
  public static final List<String> SLOTS = List.of("PLATE", "PRE", "EOL", "POST", "REPEATABLE");

  record Row(
      String address,
      String commentType,
      String comment,
      String function,
      String functionAddress) {}

  private Comments() {}

  /** Sends the table of comments, by address. */
  public static Object list(Context context) {
    Program program = context.program();
    FunctionNames names = new FunctionNames(program);
    Table table = context.request().table();
    for (Address address :
        program.getListing().getCommentAddressIterator(program.getMemory(), true)) {
      Function around = program.getFunctionManager().getFunctionContaining(address);
      for (String slot : SLOTS) {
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
