package ghidraguard.ops;

import ghidra.program.model.listing.Function;
import ghidraguard.project.Context;
import ghidraguard.read.Listings;
import ghidraguard.wire.Table;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ExecutionException;

/** Sends the C of every function that has code of its own, made on all cores. */
public final class DecompileAll implements ReadOp {
  /** The code is null for a function that does not decompile. */
  record Code(String address, String c) {}

  @Override
  public Object run(Context context) throws InterruptedException, ExecutionException {
    List<Function> functions = remaining(context);
    context.monitor().initialize(functions.size());
    context.monitor().setMessage("Decompiling");

    Table table = context.request().table();
    AllCores.each(
        context,
        functions,
        context::code,
        (function, c) -> table.add(new Code(function.getEntryPoint().toString(), c)));
    return table.finish();
  }

  private static List<Function> remaining(Context context) {
    Set<String> known = new HashSet<>(context.args().texts("except"));
    return Listings.functions(context.program()).stream()
        .filter(function -> !function.isThunk() && !function.isExternal())
        .filter(function -> !known.contains(function.getEntryPoint().toString()))
        .toList();
  }
}
