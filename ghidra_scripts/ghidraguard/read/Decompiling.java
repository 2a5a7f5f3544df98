package ghidraguard.read;

import ghidra.app.decompiler.DecompiledFunction;
import ghidra.program.model.address.Address;
import ghidra.program.model.listing.Function;
import ghidra.util.Msg;
import ghidraguard.project.Context;
import ghidraguard.project.Decompilers;
import ghidraguard.wire.Failure;
import ghidraguard.wire.Table;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

/** Turns functions into C. */
public final class Decompiling {
  /** Functions in flight for each core: enough that a slow one does not leave the rest idle. */
  private static final int LOOKAHEAD = 64;

  private static final int FAILURES_SHOWN = 5;

  record Row(
      String target,
      String name,
      String namespace,
      String label,
      String address,
      String signature,
      String c,
      String error,
      String errorKind) {}

  record Code(String name, String namespace, String label, String address, String c) {}

  record End(long count, int failed) {}

  private Decompiling() {}

  /** Decompiles the functions that the request names. */
  public static Object some(Context context) {
    Lookup lookup = Lookup.forReading(context);
    FunctionNames names = new FunctionNames(context.program());
    return Rows.each(
        context,
        context.args().texts("functions"),
        target -> {
          Function function = lookup.function(target);
          DecompiledFunction code = context.decompile(function).getDecompiledFunction();
          return new Row(
              target,
              function.getName(),
              Names.namespace(function.getSymbol()),
              names.label(function),
              function.getEntryPoint().toString(),
              Functions.signature(function),
              code.getC(),
              null,
              null);
        },
        (target, failure) ->
            new Row(
                target, null, null, null, null, null, null, failure.getMessage(), failure.kind()));
  }

  /** Sends the C of every function that has code of its own, made on all cores. */
  public static Object all(Context context) throws InterruptedException, ExecutionException {
    List<Function> functions = remaining(context);
    context.monitor().initialize(functions.size());
    context.monitor().setMessage("Decompiling");

    FunctionNames names = new FunctionNames(context.program());
    Table table = context.request().table();
    List<String> failed = new ArrayList<>();
    ExecutorService workers = Executors.newFixedThreadPool(Decompilers.CORES);
    try {
      Iterator<Function> unstarted = functions.iterator();
      Deque<Future<String>> started = new ArrayDeque<>();
      for (Function function : functions) {
        while (unstarted.hasNext() && started.size() < LOOKAHEAD * Decompilers.CORES) {
          Function next = unstarted.next();
          started.addLast(workers.submit(() -> codeOrNull(context, next)));
        }
        String code = started.removeFirst().get();
        String label = names.label(function);
        if (code == null) {
          failed.add(label);
        } else {
          String namespace = Names.namespace(function.getSymbol());
          String address = function.getEntryPoint().toString();
          table.add(new Code(function.getName(), namespace, label, address, code));
        }
      }
    } finally {
      // No worker may outlive the request's hold on the program.
      workers.shutdown();
      workers.awaitTermination(1, TimeUnit.DAYS);
    }
    warnOfFailures(context, failed);
    return new End(table.finish().count(), failed.size());
  }

  private static List<Function> remaining(Context context) {
    String text = context.args().text("after", null);
    Address after = text == null ? null : Lookup.forReading(context).address(text);
    return Functions.all(context.program()).stream()
        .filter(function -> !function.isThunk() && !function.isExternal())
        .filter(function -> after == null || function.getEntryPoint().compareTo(after) > 0)
        .toList();
  }

  private static String codeOrNull(Context context, Function function) {
    try {
      return context.decompile(function).getDecompiledFunction().getC();
    } catch (RuntimeException e) {
      context.request().checkRunning();
      Msg.warn(Decompiling.class, Failure.reason(e));
      return null;
    } finally {
      context.monitor().incrementProgress(1);
    }
  }

  private static void warnOfFailures(Context context, List<String> failed) {
    if (!failed.isEmpty()) {
      context
          .request()
          .warn(
              "decompile_failed",
              "%d of the functions did not decompile and are left out, among them %s",
              failed.size(),
              failed.subList(0, Math.min(failed.size(), FAILURES_SHOWN)));
    }
  }
}
