package ghidraguard.project;

import ghidraguard.wire.Args;
import java.util.List;

/**
 * The result of work that changed a program, and whether the changes are to be kept.
 *
 * @param steps all of the changes, as they can be made again; null if they have to be saved now
 * @param revision what the steps lead to; null for a new one
 */
public record Draft(Object result, boolean keep, List<Args> steps, String revision) {
  public Draft(Object result, boolean keep) {
    this(result, keep, null, null);
  }
}
