package ghidraguard.ops;

import ghidraguard.project.Context;
import ghidraguard.project.Exports;

/** Writes the file that was imported, with its patches. */
public final class ExportFile implements ReadOp {
  @Override
  public Object run(Context context) throws Exception {
    return Exports.patched(context);
  }
}
