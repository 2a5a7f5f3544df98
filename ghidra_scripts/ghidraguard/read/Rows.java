package ghidraguard.read;

import ghidraguard.wire.Failure;
import ghidraguard.wire.Request;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;

/** Answers a list of questions so that one bad item spoils only its own row. */
public final class Rows {
  /** Makes the row for one item. */
  public interface Answer<T, R> {
    R to(T item) throws Exception;
  }

  private Rows() {}

  /** Returns the answer to each item, or what {@code failed} makes of its failure. */
  public static <T, R> List<R> each(
      Request request, List<T> items, Answer<T, R> answer, BiFunction<T, Failure, R> failed) {
    List<R> rows = new ArrayList<>();
    for (T item : items) {
      try {
        rows.add(answer.to(item));
      } catch (Exception e) {
        rows.add(failed.apply(item, request.explain(e)));
      }
      request.checkRunning();
    }
    return rows;
  }
}
