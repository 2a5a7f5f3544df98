package ghidraguard.ops;

import ghidraguard.edit.Batch;
import ghidraguard.project.Context;

/** Rehearses the type definitions of a batch, to learn what each would replace. */
public final class ReplacedTypes implements ReadOp {
  @Override
  public Object run(Context context) {
    return Batch.replacedTypes(context);
  }

  @Override
  public boolean needsCopy() {
    return true;
  }
}
