package ghidraguard.wire;

import ghidra.util.exception.UsrException;
import ghidra.util.task.TaskMonitor;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.atomic.AtomicReference;

/** One request in flight: its arguments, its monitor, and what it sends besides a result. */
public final class Request {
  private final long id;
  private final Args args;
  private final Channel channel;
  private final ProgressMonitor monitor;
  private final Set<Warning> warnings = new LinkedHashSet<>();
  private final AtomicReference<Kind> stopped = new AtomicReference<>();
  private final CompletableFuture<Boolean> leave = new CompletableFuture<>();
  private final WriteErrors.Logged earlierError = WriteErrors.latest();
  private long bytesOfRows;

  private record Warning(String code, String message) {}

  Request(long id, Args args, Channel channel) {
    this.id = id;
    this.args = args;
    this.channel = channel;
    this.monitor =
        new ProgressMonitor(progress -> channel.send(id, "progress", progress, List.of()));
  }

  public Args args() {
    return args;
  }

  /** Returns the monitor that reports this request's progress and stops Ghidra's work on it. */
  public TaskMonitor monitor() {
    return monitor;
  }

  /** Starts a table, to be sent in parts. */
  public Table table() {
    return new Table(this);
  }

  /** Adds a warning to the reply. */
  public synchronized void warn(String code, String format, Object... values) {
    warnings.add(new Warning(code, String.format(format, values)));
  }

  public boolean wasCancelled() {
    return stopped.get() == Kind.CANCELLED;
  }

  public boolean timedOut() {
    return stopped.get() == Kind.TIMEOUT;
  }

  /** Fails if the request was cancelled or is past its deadline. */
  public void checkRunning() {
    if (stopped.get() != null) {
      throw stopFailure();
    }
  }

  /** Says whether a write has failed meanwhile, which Ghidra may have passed over. */
  public boolean sawWriteFail() {
    return WriteErrors.latest() != earlierError;
  }

  /** Fails if so, since the work may then be wrong. */
  public void checkWrites() {
    if (sawWriteFail()) {
      throw Kind.GHIDRA_ERROR.because(
          "nothing was changed, as a write of Ghidra's failed: %s", WriteErrors.latest().cause());
    }
  }

  /** Tells the caller what is about to be saved, and fails unless it says to go on. */
  public void askLeave(Object intent) {
    channel.send(id, "rows", List.of(intent), List.of());
    if (!leave.join()) {
      throw stopFailure();
    }
  }

  /** Turns whatever was thrown into an error for the caller. */
  public Failure explain(Throwable thrown) {
    Exit.ifOutOfMemory(thrown);
    if (thrown instanceof Failure failure) {
      return failure;
    }
    if (thrown instanceof ExecutionException && thrown.getCause() != null) {
      return explain(thrown.getCause());
    }
    if (stopped.get() != null) {
      return stopFailure();
    }
    if (!(thrown instanceof UsrException)) {
      Log.INSTANCE.error(this, "request failed", thrown);
    }
    return Kind.GHIDRA_ERROR.because("%s", Failure.reason(thrown));
  }

  void stop(Kind why) {
    stopped.compareAndSet(null, why);
    monitor.cancel();
    // What was done in time is kept after a deadline.
    if (why == Kind.CANCELLED) {
      leave.complete(false);
    }
  }

  /** Stops a read that has offered to let edits go first. */
  public void giveWay() {
    stop(Kind.BUSY);
  }

  void proceed() {
    leave.complete(true);
  }

  /** Fails instead if the request's {@code most_bytes} would be passed. */
  void sendRows(List<?> rows) {
    byte[] frame = Channel.frame(id, "rows", rows, List.of());
    bytesOfRows += frame.length;
    if (args.has("most_bytes") && bytesOfRows > args.integer("most_bytes")) {
      throw Kind.ERROR.because("the table is larger than `most_bytes`");
    }
    channel.write(frame);
  }

  synchronized List<?> warnings() {
    return List.copyOf(warnings);
  }

  private Failure stopFailure() {
    if (stopped.get() == Kind.BUSY) {
      return Kind.BUSY.because("an edit of the program went first; call again");
    }
    return timedOut()
        ? Kind.TIMEOUT.because("the deadline passed before Ghidra finished")
        : Kind.CANCELLED.because("the request was cancelled");
  }
}
