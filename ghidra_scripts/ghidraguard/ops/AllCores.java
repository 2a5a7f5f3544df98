package ghidraguard.ops;

import ghidra.program.model.listing.Function;
import ghidra.util.Msg;
import ghidraguard.project.Context;
import ghidraguard.project.Decompilers;
import ghidraguard.wire.Failure;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import java.util.function.Supplier;

/** Works on many functions at once, and counts each towards the request's progress. */
final class AllCores {
  /** Functions in flight for each core: enough that a slow one does not leave the rest idle. */
  private static final int LOOKAHEAD = 64;

  private AllCores() {}

  /** Hands each result to {@code done}, in order. It is null where the work failed. */
  static <T> void each(
      Context context,
      List<Function> functions,
      java.util.function.Function<Function, T> work,
      BiConsumer<Function, T> done)
      throws InterruptedException, ExecutionException {
    ExecutorService workers = Executors.newFixedThreadPool(Decompilers.CORES);
    try {
      Iterator<Function> unstarted = functions.iterator();
      Deque<Future<T>> started = new ArrayDeque<>();
      for (Function function : functions) {
        while (unstarted.hasNext() && started.size() < LOOKAHEAD * Decompilers.CORES) {
          Function next = unstarted.next();
          started.addLast(workers.submit(() -> orNull(context, () -> work.apply(next))));
        }
        done.accept(function, started.removeFirst().get());
      }
    } finally {
      // No worker may outlive the request's hold on the program.
      workers.shutdown();
      workers.awaitTermination(1, TimeUnit.DAYS);
    }
  }

  private static <T> T orNull(Context context, Supplier<T> work) {
    try {
      return work.get();
    } catch (RuntimeException e) {
      context.request().checkRunning();
      Msg.warn(AllCores.class, Failure.reason(e));
      return null;
    } finally {
      context.monitor().incrementProgress(1);
    }
  }
}
