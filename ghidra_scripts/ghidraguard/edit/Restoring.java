package ghidraguard.edit;

import ghidraguard.project.Context;
import ghidraguard.project.Draft;
import ghidraguard.wire.Args;
import java.util.ArrayList;
import java.util.List;

/** Takes recorded {@link Step}s back, and then makes others again. */
public final class Restoring {
  /** Why each step could not be undone, or null; and the first that could not be made again. */
  record Report(List<String> undone, Integer failedStep, String failure) {}

  private Restoring() {}

  /** Keeps nothing if a step cannot be made again, since that would lose someone's work. */
  public static Draft apply(Context context) {
    List<String> undone = new ArrayList<>();
    for (Args step : context.args().objects("undo")) {
      undone.add(new Replay(context, step).run(Edit::undo));
    }
    List<Args> again = context.args().objects("redo");
    for (int index = 0; index < again.size(); index++) {
      String failure = new Replay(context, again.get(index)).run(Edit::redo);
      context.request().checkRunning();
      if (failure != null) {
        return new Draft(new Report(undone, index, failure), false);
      }
    }
    context.request().checkRunning();
    return new Draft(new Report(undone, null, null), !context.args().flag("dry_run"));
  }
}
