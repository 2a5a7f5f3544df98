package ghidraguard.wire;

/** The ways in which the JVM ends. Every acknowledged change is on disk, so none of them waits. */
final class Exit {
  private static final int OUT_OF_MEMORY = 3;

  /** Given up when the heap is full, so that there is room to say so. */
  private static byte[] reserve = new byte[4 << 20];

  private static volatile Runnable lastWords = () -> {};

  private Exit() {}

  static void beforeOutOfMemoryExit(Runnable report) {
    lastWords = report;
  }

  /** Ends the JVM if the heap ran out, which leaves Ghidra's state in doubt even when caught. */
  static void ifOutOfMemory(Throwable thrown) {
    for (Throwable cause = thrown; cause != null; cause = cause.getCause()) {
      if (cause instanceof OutOfMemoryError) {
        outOfMemory();
      }
    }
  }

  static synchronized void outOfMemory() {
    reserve = null;
    try {
      lastWords.run();
    } finally {
      now(OUT_OF_MEMORY);
    }
  }

  static void now(int status) {
    try {
      ProcessHandle.current().descendants().forEach(ProcessHandle::destroyForcibly);
    } finally {
      Runtime.getRuntime().halt(status);
    }
  }
}
