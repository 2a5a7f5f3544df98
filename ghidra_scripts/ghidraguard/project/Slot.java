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
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/** One place in the project, with the program there while it is open. */
final class Slot {
  private static final long POLL_MILLIS = 20;

  final String path;
  final ReadWriteLock lock = new ReentrantReadWriteLock(true);
  final Unsaved unsaved;

  /** Requests that hold or await the lock; guarded by the {@link Programs} that owns this slot. */
  int users;

  /** Long work that holds the write lock, which others are told about instead of waiting. */
  volatile String job;

  private final Store store;
  private final Decompilers decompilers;
  private volatile Program program;

  Slot(String path, Store store, Decompilers decompilers, Unsaved unsaved) {
    this.path = path;
    this.store = store;
    this.decompilers = decompilers;
    this.unsaved = unsaved;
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

  /** Returns text that changes whenever the program does, or null while no program is here. */
  String revision() {
    if (hasUnsaved()) {
      return unsaved.revision();
    }
    DomainFile file = store.programAt(path);
    return file == null ? null : store.revision(file);
  }

  Programs.Written written(Draft draft, String before) {
    return new Programs.Written(draft.result(), before, revision(), hasUnsaved());
  }

  boolean isOpen() {
    return program != null;
  }

  boolean hasUnsaved() {
    return unsaved.revision() != null;
  }

  synchronized Program open(Request request) throws Exception {
    if (program == null) {
      try {
        program = (Program) file().getDomainObject(this, true, false, request.monitor());
        unsaved.catchUp(new Context(request, program, decompilers));
      } catch (VersionException e) {
        throw Kind.GHIDRA_ERROR.because(
            "`%s` was saved by a Ghidra that this one cannot read: %s", name(), Failure.reason(e));
      } catch (RuntimeException e) {
        close();
        throw e;
      }
    }
    return program;
  }

  /** Puts the save off if the changes can be made again. */
  void keep(Draft draft) throws IOException, CancelledException {
    DomainFile file = program.getDomainFile();
    if (draft.steps() != null && draft.steps().isEmpty()) {
      return;
    }
    if (draft.steps() != null && Unsaved.isPossible(file)) {
      program.clearUndo();
      unsaved.add(
          draft.steps(), Objects.requireNonNullElse(draft.revision(), Unsaved.newRevision(file)));
    } else {
      save();
    }
  }

  /** Saves what changed. Failing that it forgets it, so that no later save can slip it in. */
  void save() throws IOException, CancelledException {
    write(false);
  }

  /** Saves the unsaved edits, if there are any. Failing that, they stay unsaved. */
  void saveEdits(Request request) throws Exception {
    if (hasUnsaved()) {
      open(request);
      write(true);
    }
  }

  private void write(boolean isOnlyEdits) throws IOException, CancelledException {
    try {
      unsaved.mark(program, isOnlyEdits);
      if (program.isChanged()) {
        program.save(null, TaskMonitor.DUMMY);
        program.clearUndo();
      }
      unsaved.clear();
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
