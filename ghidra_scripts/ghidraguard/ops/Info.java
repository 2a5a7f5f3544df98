package ghidraguard.ops;

import ghidraguard.project.Context;
import ghidraguard.project.ProgramInfo;

/** Summarises the program. */
public final class Info implements ReadOp {
  @Override
  public Object run(Context context) {
    return ProgramInfo.of(context.program());
  }
}
