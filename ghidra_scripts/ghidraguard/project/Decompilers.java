package ghidraguard.project;

import ghidra.app.decompiler.DecompInterface;
import ghidra.app.decompiler.DecompileOptions;
import ghidra.app.decompiler.DecompileResults;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Program;
import ghidraguard.wire.Kind;
import ghidraguard.wire.Request;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/** A bounded pool of native decompiler processes, shared by all programs. */
public final class Decompilers {
  public static final int CORES = Runtime.getRuntime().availableProcessors();

  /** More than the cores, so that a single function gets through beside a whole program. */
  private static final int MAX_PROCESSES = CORES + 2;

  /** Ghidra takes 0 for no limit, and counts milliseconds in an int. */
  private static final int SECONDS_PER_FUNCTION =
      (int) Math.min(Long.getLong("ghidraguard.decompile_s", 60), Integer.MAX_VALUE / 1000);

  /** Ghidra's most. With a statement on one line, a rename moves nothing else in the C. */
  private static final int LINE_WIDTH = 10_000;

  private static final long POLL_MILLIS = 20;

  private final Semaphore turns = new Semaphore(MAX_PROCESSES, true);

  /** Most recently used first. */
  private final Deque<DecompInterface> idle = new ArrayDeque<>();

  private int lent;

  Decompilers() {}

  DecompileResults decompile(Function function, boolean withTree, Request request) {
    awaitTurn(request);
    try {
      DecompileResults results = run(function, withTree, request);
      request.checkRunning();
      if (results != null && hasTimedOut(results)) {
        throw Kind.GHIDRA_ERROR.because(
            "decompiling `%s` took over %d s; use disassemble instead",
            function.getName(), SECONDS_PER_FUNCTION);
      }
      if (results == null || !results.decompileCompleted()) {
        throw Kind.GHIDRA_ERROR.because(
            "cannot decompile `%s`: %s",
            function.getName(), results == null ? "stopped" : results.getErrorMessage().strip());
      }
      return results;
    } finally {
      turns.release();
    }
  }

  /** Ends the processes of a program that is about to close. */
  synchronized void forget(Program program) {
    for (DecompInterface decompiler : List.copyOf(idle)) {
      if (decompiler.getProgram() == program) {
        idle.remove(decompiler);
        end(decompiler);
      }
    }
  }

  synchronized int count() {
    return lent + idle.size();
  }

  /** Ghidra sets its flag only once the process is disposed of, which can be too late. */
  private static boolean hasTimedOut(DecompileResults results) {
    String error = results.getErrorMessage();
    return results.isTimedOut() || (error != null && error.contains("process: timeout"));
  }

  private void awaitTurn(Request request) {
    try {
      do {
        request.checkRunning();
      } while (!turns.tryAcquire(POLL_MILLIS, TimeUnit.MILLISECONDS));
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw Kind.CANCELLED.because("the request was interrupted");
    }
  }

  private DecompileResults run(Function function, boolean withTree, Request request) {
    Program program = function.getProgram();
    DecompInterface decompiler = borrow(program, request.args().flag("is_ahead"));
    boolean healthy = false;
    try {
      if (decompiler.getProgram() == null) {
        start(decompiler, program);
      }
      if (withTree) {
        decompiler.toggleSyntaxTree(true);
      }
      DecompileResults results =
          decompiler.decompileFunction(function, SECONDS_PER_FUNCTION, request.monitor());
      healthy =
          results != null
              && results.decompileCompleted()
              && (!withTree || decompiler.toggleSyntaxTree(false));
      return results;
    } finally {
      giveBack(decompiler, healthy);
    }
  }

  private static void start(DecompInterface decompiler, Program program) {
    DecompileOptions options = new DecompileOptions();
    options.grabFromProgram(program);
    options.setMaxWidth(LINE_WIDTH);
    decompiler.setOptions(options);
    decompiler.toggleSyntaxTree(false);
    if (!decompiler.openProgram(program)) {
      throw Kind.GHIDRA_ERROR.because(
          "the decompiler did not start: %s", decompiler.getLastMessage());
    }
  }

  /**
   * Work ahead of time leaves one process to the callers, as giving way to them costs it its own.
   */
  private synchronized DecompInterface borrow(Program program, boolean isAhead) {
    lent++;
    int toLeave = isAhead ? 1 : 0;
    for (DecompInterface decompiler : idle) {
      if (decompiler.getProgram() == program && toLeave-- == 0) {
        idle.remove(decompiler);
        return decompiler;
      }
    }
    if (count() > MAX_PROCESSES) {
      end(idle.removeLast());
    }
    return new DecompInterface();
  }

  private synchronized void giveBack(DecompInterface decompiler, boolean healthy) {
    lent--;
    if (healthy) {
      idle.addFirst(decompiler);
    } else {
      end(decompiler);
    }
  }

  private static void end(DecompInterface decompiler) {
    decompiler.stopProcess();
    decompiler.dispose();
  }
}
