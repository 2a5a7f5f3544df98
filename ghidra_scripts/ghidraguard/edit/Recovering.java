package ghidraguard.edit;

import ghidraguard.project.Context;
import ghidraguard.project.Draft;
import ghidraguard.wire.Args;
import java.util.ArrayList;
import java.util.List;

/** Makes the steps of a journal again, which a crash kept from being saved. */
public final class Recovering {
  private Recovering() {}

  /** Returns why a step cannot be made again, or null. */
  public static String redo(Context context, Args step) {
    return new Replay(context, step).run(Edit::redo);
  }

  /**
   * Returns a line for each step that is left out. If another tool has changed the program since,
   * its values stay.
   */
  public static Draft apply(Context context) {
    boolean isChangedSince = context.args().flag("is_changed_since");
    List<Args> made = new ArrayList<>();
    List<String> leftOut = new ArrayList<>();
    for (Args step : context.args().objects("steps")) {
      String failure = isChangedSince ? new Replay(context, step).overtaken() : null;
      failure = failure == null ? redo(context, step) : failure;
      context.request().checkRunning();
      if (failure == null) {
        made.add(step);
      } else {
        leftOut.add(step.text("detail") + ": " + failure);
      }
    }
    // Nothing that is kept about the journal's revision may pass for true of this program.
    String suffix = isChangedSince || !leftOut.isEmpty() ? "+" : "";
    return new Draft(leftOut, true, made, context.args().text("revision") + suffix);
  }
}
