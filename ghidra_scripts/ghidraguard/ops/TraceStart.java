package ghidraguard.ops;

import ghidra.program.model.address.Address;
import ghidra.program.model.listing.Function;
import ghidraguard.flow.Variable;
import ghidraguard.project.Context;
import ghidraguard.wire.Args;
import ghidraguard.wire.Kind;
import java.util.List;

/** Finds a variable, or an address, in the data flow of its function. */
public final class TraceStart implements ReadOp {
  record Start(String function, String address, List<List<Object>> places) {}

  @Override
  public Object run(Context context) {
    Args args = context.args();
    Address address = args.has("address") ? context.lookup().inMemory(args.text("address")) : null;
    Function function =
        args.has("function")
            ? context.lookup().function(args.text("function"))
            : context.program().getFunctionManager().getFunctionContaining(address);
    if (function == null) {
      throw Kind.NOT_FOUND.because("no function holds the address %s", address);
    }
    String entry = function.getEntryPoint().toString();
    return address == null
        ? new Start(
            entry, null, Variable.places(context.syntaxTree(function), args.text("variable")))
        : new Start(entry, address.toString(), List.of());
  }
}
