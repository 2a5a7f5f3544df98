package ghidraguard.ops;

import ghidraguard.project.Context;

/** Sends the table of analysis options. */
public final class AnalysisOptions implements ReadOp {
  @Override
  public Object run(Context context) {
    return ghidraguard.project.AnalysisOptions.list(context);
  }

  @Override
  public boolean needsCopy() {
    return true;
  }
}
