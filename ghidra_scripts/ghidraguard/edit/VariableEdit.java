package ghidraguard.edit;

import ghidraguard.wire.Args;

/** An edit of the {@code variable} of a {@code function}. */
public abstract class VariableEdit extends Edit.ByValues {
  @Override
  protected final void prepare(Args edit) {
    variables.remember(edit);
  }

  @Override
  protected final void record(Recording recording, Args edit) {
    recording.watchVariables(recording.function("function"));
  }

  /** The decompiler numbers its variables afresh, so the edit's name for one may not hold. */
  @Override
  protected final String redo(Replay step) {
    return step.setAfter();
  }
}
