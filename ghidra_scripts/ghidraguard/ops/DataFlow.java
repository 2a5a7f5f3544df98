package ghidraguard.ops;

import ghidra.program.model.listing.Function;
import ghidraguard.flow.Clobbers;
import ghidraguard.flow.Summary;
import ghidraguard.project.Context;
import ghidraguard.read.FunctionNames;
import ghidraguard.read.Listings;
import ghidraguard.wire.Table;
import java.util.List;

/** Sends how data moves in each of a run of the functions that have code of their own. */
public final class DataFlow implements ReadOp {
  @Override
  public Object run(Context context) throws Exception {
    List<Function> all =
        Listings.functions(context.program()).stream()
            .filter(function -> !function.isThunk() && !function.isExternal())
            .toList();
    long skip = context.args().integer("skip");
    context.monitor().initialize(all.size());
    context.monitor().setProgress(skip);
    context.monitor().setMessage("Following data");

    FunctionNames names = new FunctionNames(context.program());
    Clobbers clobbers = new Clobbers();
    Table table = context.request().table();
    AllCores.each(
        context,
        all.stream().skip(skip).limit(context.args().integer("count")).toList(),
        function -> Summary.Body.of(context.markup(function), clobbers),
        (function, body) -> table.add(Summary.of(function, names.label(function), body)));
    return table.finish();
  }
}
