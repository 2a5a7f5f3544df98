package ghidraguard.ops;

import ghidra.program.model.listing.Function;
import ghidraguard.cpp.VirtualCalls;
import ghidraguard.project.Context;
import ghidraguard.read.FunctionNames;
import java.util.List;

/** Lists a function's virtual calls, each with its first possible targets. */
public final class VirtualCallsIn implements ReadOp {
  private static final int TARGETS_SHOWN = 10;

  record Target(String name, String address) {}

  record Row(
      String address,
      int slot,
      boolean isNarrowed,
      int targetCount,
      List<Target> possibleTargets) {}

  @Override
  public Object run(Context context) {
    Function function = context.lookup().function(context.args().text("function"));
    FunctionNames names = new FunctionNames(context.program());
    return new VirtualCalls(context.program(), context.request())
        .in(function).stream().map(site -> row(site, names)).toList();
  }

  private static Row row(VirtualCalls.Site site, FunctionNames names) {
    List<Target> shown =
        site.targets().stream()
            .limit(TARGETS_SHOWN)
            .map(target -> new Target(names.labelAt(target), target.toString()))
            .toList();
    return new Row(
        site.address().toString(), site.slot(), site.isNarrowed(), site.targets().size(), shown);
  }
}
