package ghidraguard.project;

import ghidra.program.model.listing.Program;
import ghidraguard.wire.Failure;
import ghidraguard.wire.Unsound;

/** Lets go of a program, even after a save of it has failed. */
final class Closing {
  private Closing() {}

  /**
   * Ghidra locks a program for a save, and keeps the lock if its first write fails. It would then
   * refuse to close the program, and the next transaction would wait for ever.
   */
  static void release(Program program, Object consumer) {
    try {
      while (program.isLocked()) {
        program.unlock();
      }
      program.release(consumer);
    } catch (RuntimeException e) {
      Unsound.because("Ghidra could not close a program: " + Failure.reason(e));
    }
  }
}
