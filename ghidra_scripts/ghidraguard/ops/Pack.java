package ghidraguard.ops;

import ghidraguard.project.Context;
import ghidraguard.project.Exports;

/** Writes a packed copy of the program. */
public final class Pack implements ReadOp {
  @Override
  public Object run(Context context) throws Exception {
    return Exports.pack(context);
  }
}
