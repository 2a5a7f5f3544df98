package ghidraguard.edit;

import ghidra.program.model.listing.Program;
import ghidraguard.project.Context;
import ghidraguard.read.Lookup;
import ghidraguard.wire.Args;
import ghidraguard.wire.Kind;
import java.util.Set;

/**
 * One edit. The kind {@code two_words} is the class {@code kinds.TwoWords}, of which each edit gets
 * an instance of its own.
 */
public abstract class Edit {
  protected Context context;
  protected Program program;
  protected Lookup lookup;
  protected Variables variables;

  /** The paths of the types that only the caller has worked on. Replacing one is no delete. */
  protected Set<String> ownTypes;

  boolean mayDelete;

  /** An edit that may replace a type, which shows only by making it. */
  public interface Replacing {
    /** Returns the path of a type that {@code apply} replaced and was not the caller's, or null. */
    String replaced();
  }

  /** Looks at the program before any edit of the batch is made. A failure here is ignored. */
  protected void prepare(Args edit) {}

  /** Pins the edit's addresses, and names the places that {@link #apply} is about to change. */
  protected abstract void record(Recording recording, Args edit);

  /** Makes the edit, and says what it did. */
  protected abstract String apply(Args edit) throws Exception;

  /** Takes a step of this kind back. Returns why it cannot, or null. */
  protected abstract String undo(Replay step);

  /** Makes a step of this kind again, on a snapshot. Returns why it cannot, or null. */
  protected String redo(Replay step) {
    return step.repeat(step.movedEdit()).error();
  }

  /** Fails unless this edit was allowed to remove or replace something. */
  protected final void checkMayDelete(String what) {
    if (!mayDelete) {
      throw Kind.DENIED.because("%s needs the `delete` effect", what);
    }
  }

  /** An edit that is undone by setting the recorded values back. */
  public abstract static class ByValues extends Edit {
    @Override
    protected final String undo(Replay step) {
      return step.setBefore();
    }
  }

  /** An edit that is undone by going back to a snapshot, and making the others again. */
  public abstract static class BySnapshot extends Edit {
    @Override
    protected final String undo(Replay step) {
      return "only a snapshot can take this edit back";
    }
  }
}
