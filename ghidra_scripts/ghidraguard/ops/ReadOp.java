package ghidraguard.ops;

import ghidraguard.project.Context;

/** An op that reads a program. {@code read.function_at} is the class {@code FunctionAt} here. */
public interface ReadOp {
  /** Returns the result, whose record components become snake-case JSON fields. */
  Object run(Context context) throws Exception;

  /** Tells whether the op changes the program as it works, and so needs a copy that is not kept. */
  default boolean needsCopy() {
    return false;
  }
}
