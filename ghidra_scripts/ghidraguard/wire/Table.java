package ghidraguard.wire;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** Sends a long result in parts, so that it is never held whole. */
public final class Table {
  private static final int ROWS_PER_FRAME = 500;
  private static final long MAX_HOLD_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

  private final Request request;
  private final List<Object> pending = new ArrayList<>();
  private long count;
  private long lastFlush = System.nanoTime();

  /** The result that closes a table. */
  public record End(long count) {}

  Table(Request request) {
    this.request = request;
  }

  /** Adds a row, or fails if the request has been stopped. */
  public void add(Object row) {
    request.checkRunning();
    pending.add(row);
    count++;
    if (pending.size() == ROWS_PER_FRAME || System.nanoTime() - lastFlush > MAX_HOLD_NANOS) {
      flush();
    }
  }

  /** Sends the remaining rows. */
  public End finish() {
    flush();
    return new End(count);
  }

  private void flush() {
    if (!pending.isEmpty()) {
      request.sendRows(pending);
      pending.clear();
      lastFlush = System.nanoTime();
    }
  }
}
