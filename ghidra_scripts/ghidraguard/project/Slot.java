package ghidraguard.project;

import ghidra.framework.model.DomainFile;
import ghidra.framework.model.DomainFolder;
import ghidra.program.model.listing.Program;
import ghidra.util.exception.CancelledException;
import ghidra.util.exception.VersionException;
import ghidra.util.task.TaskMonitor;
import ghidraguard.wire.Failure;
import ghidraguard.wire.Kind;
import ghidraguard.wire.Request;
import java.io.IOException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/** One place in the project, with the program there while it is open. */
final class Slot {
  private static final long POLL_MILLIS = 20;

  final String path;
  final ReadWriteLock lock = new ReentrantReadWriteLock(true);

  /** Requests that hold or await the lock; guarded by the {@link Programs} that owns this slot. */
  int users;

  /** Long work that holds the write lock, which others are told about instead of waiting. */
  volatile String job;

  private final Store store;
  private final Decompilers decompilers;
  private volatile Program program;

  Slot(String path, Store store, Decompilers decompilers) {
    this.path = path;
    this.store = store;
    this.decompilers = decompilers;
  }

  void acquire(Lock wanted, Request request) throws InterruptedException {
    do {
      request.checkRunning();
      String holder = job;
      if (holder != null) {
        throw Kind.BUSY.because("`%s` is being %s; try again when that is done", name(), holder);
      }
    } while (!wanted.tryLock(POLL_MILLIS, TimeUnit.MILLISECONDS));
  }

  String name() {
    return path.substring(path.lastIndexOf('/') + 1);
  }

  DomainFile file() {
    DomainFile file = store.programAt(path);
    if (file == null) {
      throw Store.unknown(name());
    }
    return file;
  }

  /** Returns the folder for a new program in this place, unless that would replace too much. */
  DomainFolder folderToWrite(boolean mayReplace) {
    DomainFile old = store.root().getProjectData().getFile(path);
    if (old != null && (!mayReplace || store.programAt(path) == null)) {
      throw Kind.DENIED.because("the project already holds `%s`", name());
    }
    return old == null ? store.root() : old.getParent();
  }

  /** Returns text that changes with every save, or null while no program is here. */
  String revision() {
    DomainFile file = store.programAt(path);
    return file == null ? null : Store.revision(file);
  }

  boolean isOpen() {
    return program != null;
  }

  synchronized Program open(Request request) throws Exception {
    if (program == null) {
      try {
        program = (Program) file().getDomainObject(this, true, false, request.monitor());
      } catch (VersionException e) {
        throw Kind.GHIDRA_ERROR.because(
            "`%s` was saved by a Ghidra that this one cannot read: %s", name(), Failure.reason(e));
      }
    }
    return program;
  }

  /** Saves what changed. Failing that it forgets it, so that no later save can slip it in. */
  void save() throws IOException, CancelledException {
    try {
      if (program.isChanged()) {
        program.save(null, TaskMonitor.DUMMY);
        program.clearUndo();
      }
    } catch (IOException | RuntimeException e) {
      close();
      throw e;
    }
  }

  /** Closes the program without saving. */
  synchronized void close() {
    if (program != null) {
      decompilers.forget(program);
      program.release(this);
      program = null;
    }
  }
}
