package ghidraguard.ops;

import ghidraguard.project.Context;
import ghidraguard.read.FunctionNames;
import ghidraguard.read.FunctionSummary;
import ghidraguard.read.Listings;
import ghidraguard.wire.Table;

/** Sends the table of all functions. */
public final class Functions implements ReadOp {
  @Override
  public Object run(Context context) {
    FunctionNames names = new FunctionNames(context.program());
    Table table = context.request().table();
    Listings.functions(context.program())
        .forEach(function -> table.add(FunctionSummary.of(function, names)));
    return table.finish();
  }
}
