package ghidraguard.wire;

import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/**
 * Collects garbage before the heap is full.
 *
 * <p>Ghidra's databases have finalizers, so a closed program outlives one full collection. Left to
 * itself, the JVM would take those for live data, and enlarge the heap at each collection.
 */
final class HeapSweep implements Runnable {
  private static final long PERIOD_SECONDS = 20;
  private static final double GROWTH_WORTH_IT = 1.25;

  /** Keeps the pauses to a hundredth of the time, however large the heap. */
  private static final int RESTS_PER_PAUSE = 100;

  private long notBefore = System.nanoTime();
  private long usedAfterLast;

  private HeapSweep() {}

  static void start(ScheduledThreadPoolExecutor timer) {
    timer.scheduleWithFixedDelay(new HeapSweep(), PERIOD_SECONDS, PERIOD_SECONDS, TimeUnit.SECONDS);
  }

  @Override
  public void run() {
    long start = System.nanoTime();
    if (start - notBefore >= 0 && used() > GROWTH_WORTH_IT * usedAfterLast) {
      System.gc();
      usedAfterLast = used();
      notBefore = start + RESTS_PER_PAUSE * (System.nanoTime() - start);
    }
  }

  private static long used() {
    return Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
  }
}
