package ghidraguard.wire;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.lang.management.ThreadMXBean;
import java.time.Duration;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;

/**
 * Notices a deadlock long before the deadlines of the requests in it. Java cannot see who holds
 * Ghidra's own lock, so a thread that waits for one and blocks another counts as deadlocked if
 * neither moves while the JVM is idle: a holder that was going to let go would be working.
 */
final class DeadlockWatch implements Runnable {
  private static final int PERIODS_TOLERATED = 3;
  private static final long TOLERATED_MILLIS = Long.getLong("ghidraguard.deadlock_s", 6) * 1000;

  /** CPU time is counted too coarsely for a shorter one. */
  private static final long LEAST_PERIOD_MILLIS = 50;

  private static final Duration PERIOD =
      Duration.ofMillis(Math.max(LEAST_PERIOD_MILLIS, TOLERATED_MILLIS / PERIODS_TOLERATED));
  private static final Duration IDLE = PERIOD.dividedBy(20);

  private final BooleanSupplier hasWork;
  private final Runnable giveUp;
  private Set<Wait> lastWaits = Set.of();
  private Duration lastWorked = Duration.ZERO;
  private int stillPeriods;

  /** The count tells one wait of a thread from its next. */
  private record Wait(long thread, long count) {}

  private DeadlockWatch(BooleanSupplier hasWork, Runnable giveUp) {
    this.hasWork = hasWork;
    this.giveUp = giveUp;
  }

  static void start(ScheduledThreadPoolExecutor timer, BooleanSupplier hasWork, Runnable giveUp) {
    long millis = PERIOD.toMillis();
    timer.scheduleWithFixedDelay(
        new DeadlockWatch(hasWork, giveUp), millis, millis, TimeUnit.MILLISECONDS);
  }

  @Override
  public void run() {
    if (!hasWork.getAsBoolean()) {
      return;
    }
    ThreadMXBean threads = ManagementFactory.getThreadMXBean();
    Set<Wait> waits = waitsInsideMonitors(threads);
    Duration worked =
        ProcessHandle.current().info().totalCpuDuration().orElse(lastWorked.plus(PERIOD));
    boolean isStill =
        waits.stream().anyMatch(lastWaits::contains)
            && worked.minus(lastWorked).compareTo(IDLE) < 0;
    stillPeriods = isStill ? stillPeriods + 1 : 0;
    lastWaits = waits;
    lastWorked = worked;
    if (stillPeriods >= PERIODS_TOLERATED || threads.findDeadlockedThreads() != null) {
      giveUp.run();
    }
  }

  private static Set<Wait> waitsInsideMonitors(ThreadMXBean threads) {
    Set<Wait> waits = new HashSet<>();
    for (ThreadInfo thread : threads.getThreadInfo(threads.getAllThreadIds())) {
      if (thread != null && thread.getLockOwnerId() > 0) {
        ThreadInfo owner = threads.getThreadInfo(thread.getLockOwnerId());
        if (owner != null
            && owner.getLockInfo() != null
            && owner.getLockInfo().getClassName().equals("ghidra.util.Lock")) {
          waits.add(new Wait(owner.getThreadId(), owner.getWaitedCount()));
        }
      }
    }
    return waits;
  }
}
