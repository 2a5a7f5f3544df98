package ghidraguard.ops;

import ghidra.program.model.address.Address;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.FunctionManager;
import ghidra.program.model.symbol.RefType;
import ghidra.program.model.symbol.Reference;
import ghidraguard.project.Context;
import ghidraguard.read.FunctionNames;
import ghidraguard.read.Listings;
import ghidraguard.wire.Table;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/** Sends the table of who calls whom. */
public final class Calls implements ReadOp {
  record Caller(String name, String label, String address, List<String> callees) {}

  @Override
  public Object run(Context context) {
    FunctionNames names = new FunctionNames(context.program());
    Table table = context.request().table();
    for (Function function : Listings.functions(context.program())) {
      table.add(
          new Caller(
              function.getName(),
              names.label(function),
              function.getEntryPoint().toString(),
              callees(function).stream().map(Address::toString).toList()));
    }
    return table.finish();
  }

  /** A jump to another function is a tail call, and counts; taking its address does not. */
  private static Set<Address> callees(Function caller) {
    Set<Address> callees = new TreeSet<>();
    if (caller.isThunk()) {
      callees.add(caller.getThunkedFunction(false).getEntryPoint());
      return callees;
    }
    FunctionManager functions = caller.getProgram().getFunctionManager();
    for (Reference reference : Listings.referencesFrom(caller)) {
      RefType type = reference.getReferenceType();
      Address to = reference.getToAddress();
      boolean transfers = type.isCall() || type.isJump() && !to.equals(caller.getEntryPoint());
      if (transfers && functions.getFunctionAt(to) != null) {
        callees.add(to);
      }
    }
    return callees;
  }
}
