package ghidraguard.wire;

import ghidra.util.task.TaskMonitorAdapter;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;

/** A task monitor that passes Ghidra's progress on, a few times a second. */
final class ProgressMonitor extends TaskMonitorAdapter {
  private static final long INTERVAL_NANOS = TimeUnit.MILLISECONDS.toNanos(250);

  private final Consumer<Progress> listener;
  private final AtomicLong lastReport = new AtomicLong(System.nanoTime());
  private final AtomicLong done = new AtomicLong();
  private volatile long total;
  private volatile String message = "";

  record Progress(String message, long done, long total) {}

  ProgressMonitor(Consumer<Progress> listener) {
    super(true);
    this.listener = listener;
  }

  @Override
  public void setMessage(String text) {
    message = text == null ? "" : text;
    report();
  }

  @Override
  public String getMessage() {
    return message;
  }

  @Override
  public void initialize(long maximum) {
    total = maximum;
    done.set(0);
  }

  @Override
  public void setMaximum(long maximum) {
    total = maximum;
  }

  @Override
  public long getMaximum() {
    return total;
  }

  @Override
  public void setProgress(long value) {
    done.set(value);
    report();
  }

  @Override
  public void incrementProgress(long amount) {
    done.addAndGet(amount);
    report();
  }

  @Override
  public long getProgress() {
    return done.get();
  }

  @Override
  public void setCancelEnabled(boolean enabled) {
    // The caller can always cancel.
  }

  private void report() {
    long now = System.nanoTime();
    long last = lastReport.get();
    if (now - last >= INTERVAL_NANOS && lastReport.compareAndSet(last, now)) {
      listener.accept(new Progress(message, Math.max(0, done.get()), Math.max(0, total)));
    }
  }
}
