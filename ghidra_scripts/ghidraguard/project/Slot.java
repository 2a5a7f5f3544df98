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
import ghidraguard.wire.WriteErrors;
import java.io.IOException;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/** One place in the project, with the program there while it is open. */
final class Slot {
  private static final long POLL_MILLIS = 20;

  /** Most functions are decompiled sooner than a new decompiler would start. */
  private static final int POLLS_BEFORE_INTERRUPTING = 10;

  final String path;
  final ReadWriteLock lock = new ReentrantReadWriteLock(true);
  final Unsaved unsaved;

  /** Requests that hold or await the lock; guarded by the {@link Slots} that owns this slot. */
  int users;

  /** Long work that holds the write lock, which others are told about instead of waiting. */
  volatile String job;

  /** Whether a write has failed under a reader, after which Ghidra's buffers may be unsound. */
  volatile boolean isSpoiled;

  private final AtomicInteger waitingWriters = new AtomicInteger();
  private final Set<Request> givingWay = ConcurrentHashMap.newKeySet();
  private final Store store;
  private final Decompilers decompilers;
  private volatile Program program;

  Slot(String path, Store store, Decompilers decompilers, Unsaved unsaved) {
    this.path = path;
    this.store = store;
    this.decompilers = decompilers;
    this.unsaved = unsaved;
  }

  /**
   * A request polls, so that it can be cancelled and holds up no reader meanwhile. Readers that
   * overlap could thus keep a writer out for ever, so those of a long series give way to it.
   */
  void acquire(Lock wanted, Request request) throws InterruptedException {
    boolean isWriter = wanted == lock.writeLock();
    boolean givesWay = request.args().flag("gives_way");
    waitingWriters.addAndGet(isWriter ? 1 : 0);
    try {
      for (int polls = 0; true; polls++) {
        request.checkRunning();
        String holder = job;
        if (holder != null) {
          throw Kind.BUSY.because("`%s` is being %s; try again when that is done", name(), holder);
        }
        if (isWriter && polls >= POLLS_BEFORE_INTERRUPTING) {
          givingWay.forEach(Request::giveWay);
        }
        if (givesWay && waitingWriters.get() > 0) {
          Thread.sleep(POLL_MILLIS);
        } else if (wanted.tryLock(POLL_MILLIS, TimeUnit.MILLISECONDS)) {
          break;
        }
      }
    } finally {
      waitingWriters.addAndGet(isWriter ? -1 : 0);
    }
    if (givesWay) {
      givingWay.add(request);
    }
  }

  void release(Lock held, Request request) {
    givingWay.remove(request);
    held.unlock();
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
        store.checkListedWhole(file());
        unsaved.catchUp(new Context(request, program, decompilers));
      } catch (VersionException e) {
        throw Kind.GHIDRA_ERROR.because(
            "`%s` was saved by a Ghidra that this one cannot read: %s", name(), Failure.reason(e));
      } catch (IOException e) {
        if (WriteErrors.in(e) != null) {
          throw Kind.GHIDRA_ERROR.because(
              "Ghidra could not open `%s`: %s", name(), WriteErrors.in(e));
        }
        throw Kind.GHIDRA_ERROR.because(
            "Ghidra could not read `%s`, whose file in `%s` may be damaged or cut off: %s",
            name(), store.placeOf(file()), Failure.reason(e));
      } catch (RuntimeException e) {
        close();
        throw e;
      }
    }
    return program;
  }

  /**
   * Ghidra prepares each save by a copy in the background. Once that has failed, as on a disk that
   * was full, it takes the program for read-only until it is opened again.
   */
  Program openToWrite(Request request) throws Exception {
    if (program != null && (isSpoiled || !program.canSave())) {
      WriteErrors.forgetTheCopiers();
      close();
    }
    return open(request);
  }

  /** Puts the save off if the changes can be made again. */
  void keep(Draft draft, Request request) throws CancelledException {
    DomainFile file = program.getDomainFile();
    if (draft.steps() != null && draft.steps().isEmpty()) {
      return;
    }
    if (draft.steps() != null && Unsaved.isPossible(file)) {
      program.clearUndo();
      unsaved.add(
          draft.steps(), Objects.requireNonNullElse(draft.revision(), Unsaved.newRevision(file)));
      return;
    }
    if (askLeave(draft, request)) {
      Receipt.leave(program, request.args().text("call"));
    }
    save();
  }

  /** Waits until the call that a request names has noted the change. Says whether it names one. */
  boolean askLeave(Draft draft, Request request) {
    boolean isRecorded = request.args().has("call");
    if (isRecorded) {
      request.askLeave(written(draft, revision()));
    }
    return isRecorded;
  }

  Receipt receipt() {
    return store.receipt(file());
  }

  /** Saves what changed. Failing that it forgets it, so that no later save can slip it in. */
  void save() throws CancelledException {
    write(false);
  }

  /** Saves the unsaved edits, if there are any. Failing that, they stay unsaved. */
  void saveEdits(Request request) throws Exception {
    if (hasUnsaved()) {
      openToWrite(request);
      write(true);
    }
  }

  private void write(boolean isOnlyEdits) throws CancelledException {
    try {
      unsaved.mark(program, isOnlyEdits);
      if (program.isChanged()) {
        program.save(null, TaskMonitor.DUMMY);
        program.clearUndo();
      }
      unsaved.clear();
    } catch (IOException | RuntimeException e) {
      close();
      throw Kind.GHIDRA_ERROR.because(
          "Ghidra could not save `%s`: %s", name(), WriteErrors.ofSave(e));
    }
  }

  /** Closes the program without saving. */
  synchronized void close() {
    Program open = program;
    program = null;
    isSpoiled = false;
    if (open != null) {
      decompilers.forget(open);
      Closing.release(open, this);
    }
  }
}
