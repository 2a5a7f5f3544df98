package ghidraguard.wire;

import java.lang.management.ManagementFactory;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** Notices a heap so nearly full that the JVM would collect garbage for minutes before failing. */
final class HeapWatch implements Runnable {
  private static final long PERIOD_SECONDS = 5;
  private static final double HOPELESS_SHARE = 0.9;
  private static final int PERIODS_TOLERATED = 3;

  private long lastCheck = System.nanoTime();
  private long lastCollecting;
  private int hopelessPeriods;

  private HeapWatch() {}

  static void start(ScheduledThreadPoolExecutor timer) {
    timer.scheduleWithFixedDelay(new HeapWatch(), PERIOD_SECONDS, PERIOD_SECONDS, TimeUnit.SECONDS);
  }

  @Override
  public void run() {
    long now = System.nanoTime();
    long collecting =
        ManagementFactory.getGarbageCollectorMXBeans().stream()
            .mapToLong(collector -> TimeUnit.MILLISECONDS.toNanos(collector.getCollectionTime()))
            .sum();
    Runtime heap = Runtime.getRuntime();
    boolean hopeless =
        collecting - lastCollecting > HOPELESS_SHARE * (now - lastCheck)
            && heap.totalMemory() >= HOPELESS_SHARE * heap.maxMemory();
    hopelessPeriods = hopeless ? hopelessPeriods + 1 : 0;
    lastCheck = now;
    lastCollecting = collecting;
    if (hopelessPeriods == PERIODS_TOLERATED) {
      Exit.outOfMemory();
    }
  }
}
