package ghidraguard.ops;

import ghidraguard.project.Context;
import ghidraguard.project.Exports;

/** Writes the C of the whole program. */
public final class ExportC implements ReadOp {
  @Override
  public Object run(Context context) throws Exception {
    return Exports.code(context);
  }
}
