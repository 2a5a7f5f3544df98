package ghidraguard.ops;

import ghidraguard.project.Context;
import ghidraguard.read.FunctionNames;
import ghidraguard.read.FunctionSummary;

/** Describes the function that a name or an entry address stands for. */
public final class Function implements ReadOp {
  @Override
  public Object run(Context context) {
    var function = context.lookup().function(context.args().text("function"));
    return FunctionSummary.of(function, new FunctionNames(context.program()));
  }
}
