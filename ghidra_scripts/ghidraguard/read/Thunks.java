package ghidraguard.read;

import ghidra.program.model.address.Address;
import ghidra.program.model.listing.Function;
import java.util.ArrayList;
import java.util.List;

/** Functions that only jump to another, as those do by which a shared library calls its own. */
public final class Thunks {
  private Thunks() {}

  /** Returns the function that does the work. */
  public static Function past(Function function) {
    return function.isThunk() ? function.getThunkedFunction(true) : function;
  }

  /** Returns where a call of a function may go: its own entry, and those of its thunks. */
  public static List<Address> entries(Function function) {
    List<Address> entries = new ArrayList<>(List.of(function.getEntryPoint()));
    Address[] thunks = function.getFunctionThunkAddresses(true);
    entries.addAll(thunks == null ? List.of() : List.of(thunks));
    return entries;
  }
}
