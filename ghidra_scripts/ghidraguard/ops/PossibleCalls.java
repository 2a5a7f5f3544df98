package ghidraguard.ops;

import ghidra.program.model.address.Address;
import ghidra.program.model.listing.FunctionManager;
import ghidraguard.cpp.VirtualCalls;
import ghidraguard.project.Context;
import ghidraguard.wire.Table;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/** Sends the table of whom each function may call through a vtable. */
public final class PossibleCalls implements ReadOp {
  /** A call with more targets would connect everything to everything. */
  private static final int MOST_TARGETS = 200;

  record Caller(String address, List<String> callees) {}

  @Override
  public Object run(Context context) {
    FunctionManager functions = context.program().getFunctionManager();
    Map<Address, Set<Address>> callees = new TreeMap<>();
    int omitted = 0;
    for (VirtualCalls.Site site : new VirtualCalls(context.program(), context.request()).all()) {
      if (site.targets().size() > MOST_TARGETS) {
        omitted++;
      } else {
        Address caller = functions.getFunctionContaining(site.address()).getEntryPoint();
        callees.computeIfAbsent(caller, unused -> new TreeSet<>()).addAll(site.targets());
      }
    }
    if (omitted > 0) {
      context
          .request()
          .warn(
              "virtual_calls_omitted",
              "%d of the program's virtual calls have over %d possible targets and are not"
                  + " followed; list_xrefs_from shows them",
              omitted,
              MOST_TARGETS);
    }
    Table table = context.request().table();
    callees.forEach(
        (caller, all) ->
            table.add(new Caller(caller.toString(), all.stream().map(Address::toString).toList())));
    return table.finish();
  }
}
