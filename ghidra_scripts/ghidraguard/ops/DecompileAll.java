package ghidraguard.ops;

import ghidra.program.model.listing.Function;
import ghidra.util.Msg;
import ghidraguard.project.Context;
import ghidraguard.project.Decompilers;
import ghidraguard.read.Listings;
import ghidraguard.wire.Failure;
import ghidraguard.wire.Table;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

/** Sends the C of every function that has code of its own, made on all cores. */
public final class DecompileAll implements ReadOp {
  /** Functions in flight for each core: enough that a slow one does not leave the rest idle. */
  private static final int LOOKAHEAD = 64;

  /** The code is null for a function that does not decompile. */
  record Code(String address, String c) {}

  @Override
  public Object run(Context context) throws InterruptedException, ExecutionException {
    List<Function> functions = remaining(context);
    context.monitor().initialize(functions.size());
    context.monitor().setMessage("Decompiling");

    Table table = context.request().table();
    ExecutorService workers = Executors.newFixedThreadPool(Decompilers.CORES);
    try {
      Iterator<Function> unstarted = functions.iterator();
      Deque<Future<String>> started = new ArrayDeque<>();
      for (Function function : functions) {
        while (unstarted.hasNext() && started.size() < LOOKAHEAD * Decompilers.CORES) {
          Function next = unstarted.next();
          started.addLast(workers.submit(() -> codeOrNull(context, next)));
        }
        table.add(new Code(function.getEntryPoint().toString(), started.removeFirst().get()));
      }
    } finally {
      // No worker may outlive the request's hold on the program.
      workers.shutdown();
      workers.awaitTermination(1, TimeUnit.DAYS);
    }
    return table.finish();
  }

  private static List<Function> remaining(Context context) {
    Set<String> known = new HashSet<>(context.args().texts("except"));
    return Listings.functions(context.program()).stream()
        .filter(function -> !function.isThunk() && !function.isExternal())
        .filter(function -> !known.contains(function.getEntryPoint().toString()))
        .toList();
  }

  private static String codeOrNull(Context context, Function function) {
    try {
      return context.code(function);
    } catch (RuntimeException e) {
      context.request().checkRunning();
      Msg.warn(DecompileAll.class, Failure.reason(e));
      return null;
    } finally {
      context.monitor().incrementProgress(1);
    }
  }
}
