package ghidraguard.read;

import ghidraguard.project.Context;
import ghidraguard.wire.Failure;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;

/** Answers a list of questions so that one bad item spoils only its own row. */
final class Rows {
  /** Makes the row for one item. */
  interface Answer<T, R> {
    R to(T item) throws Exception;
  }

  private Rows() {}

  static <T, R> List<R> each(
      Context context, List<T> items, Answer<T, R> answer, BiFunction<T, Failure, R> failed) {
    List<R> rows = new ArrayList<>();
    for (T item : items) {
      try {
        rows.add(answer.to(item));
      } catch (Exception e) {
        rows.add(failed.apply(item, context.request().explain(e)));
      }
      context.request().checkRunning();
    }
    return rows;
  }
}
