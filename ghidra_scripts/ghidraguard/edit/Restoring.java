package ghidraguard.edit;

import ghidraguard.project.Context;
import ghidraguard.project.Draft;
import ghidraguard.wire.Args;
import java.util.ArrayList;
import java.util.List;

/** Takes recorded {@link Step}s back, and then makes others again. */
public final class Restoring {
  /**
   * What became of the steps.
   *
   * @param undone why each step could not be undone, or null
   * @param reaches what each that was undone has altered
   * @param failedStep the first that could not be made again
   */
  record Report(
      List<String> undone, List<Reach.Report> reaches, Integer failedStep, String failure) {}

  private Restoring() {}

  /**
   * Keeps nothing if a step cannot be made again, since that would lose someone's work, or if one
   * that {@code is_required} cannot be undone.
   */
  public static Draft apply(Context context) {
    List<String> undone = new ArrayList<>();
    List<Reach.Report> reaches = new ArrayList<>();
    for (Args step : context.args().objects("undo")) {
      Replay replay = new Replay(context, step);
      String failure = replay.run(Edit::undo);
      undone.add(failure);
      if (failure == null) {
        reaches.add(replay.reached());
      } else if (step.flag("is_required")) {
        return new Draft(new Report(undone, reaches, null, null), false);
      }
    }
    boolean isOnSnapshot = context.args().has("path");
    List<Args> again = context.args().objects("redo");
    for (int index = 0; index < again.size(); index++) {
      Replay step = new Replay(context, again.get(index));
      // In place, later steps have been made already, and the edit itself could overwrite them.
      String failure = isOnSnapshot ? step.run(Edit::redo) : step.setAfter();
      context.request().checkRunning();
      if (failure != null) {
        return new Draft(new Report(undone, reaches, index, failure), false);
      }
    }
    context.request().checkRunning();
    boolean hasChanged = isOnSnapshot || !reaches.isEmpty() || !again.isEmpty();
    return new Draft(
        new Report(undone, reaches, null, null), hasChanged && !context.args().flag("dry_run"));
  }
}
