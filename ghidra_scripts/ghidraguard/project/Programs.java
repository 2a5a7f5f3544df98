package ghidraguard.project;

import ghidra.framework.model.DomainFile;
import ghidra.framework.model.DomainFolder;
import ghidra.program.model.listing.Program;
import ghidraguard.wire.Args;
import ghidraguard.wire.Request;
import ghidraguard.wire.WriteErrors;
import java.io.File;
import java.util.List;
import java.util.concurrent.locks.ReadWriteLock;

/** Lends out programs, to many readers or one writer each. */
public final class Programs {
  private final Store store;
  private final Slots slots;
  private final Decompilers decompilers = new Decompilers();

  /** An op on the program that the request names. */
  public interface Work {
    /** Returns the op's result. */
    Object run(Context context) throws Exception;
  }

  /** An op that changes the program that the request names. */
  public interface Change {
    /** Returns the op's result. */
    Draft run(Context context) throws Exception;
  }

  /** Makes a recorded step again. */
  public interface Redo {
    /** Returns why it cannot, or null. */
    String run(Context context, Args step);
  }

  /**
   * A change's result, the program's revisions on either side of it, and whether it awaits a save.
   */
  public record Written(Object result, String before, String after, boolean isUnsaved) {}

  /** What the engine holds at the moment. */
  public record Status(
      boolean projectOpen,
      List<String> openPrograms,
      int decompilers,
      long heapUsed,
      long heapMax) {}

  public Programs(Store store, Redo redo) {
    this.store = store;
    slots = new Slots(path -> new Slot(path, store, decompilers, new Unsaved(redo)), store);
  }

  /** Runs work that changes nothing. */
  public Object read(Request request, Work work) throws Exception {
    return shared(
        request,
        slot -> {
          try {
            return run(work, request, slot.open(request));
          } catch (Exception e) {
            slot.isSpoiled |= request.sawWriteFail() || WriteErrors.in(e) != null;
            throw e;
          }
        });
  }

  /** Runs work alone, and either keeps its changes or drops them all. */
  public Written write(Request request, Change change) throws Exception {
    return alone(
        request,
        slot -> {
          String before = slot.revision();
          boolean isKept = false;
          try {
            Draft draft = (Draft) run(change::run, request, slot.openToWrite(request));
            if (draft.keep()) {
              if (request.args().has("further_origins")) {
                Provenance.stamp(slot.open(request), request.args());
              }
              slot.keep(draft, request);
              isKept = true;
            }
            return slot.written(draft, before);
          } finally {
            if (!isKept) {
              slot.close();
            }
          }
        });
  }

  /** Saves the edits that the program's file lacks. Its revision stays as it is. */
  public void save(Request request) throws Exception {
    alone(
        request,
        slot -> {
          slot.saveEdits(request);
          return null;
        });
  }

  /** Drops the edits of the last request that left them unsaved, as their record has failed. */
  public void retract(Request request) throws Exception {
    alone(
        request,
        slot -> {
          slot.unsaved.retract();
          slot.close();
          return null;
        });
  }

  /** Runs work on the packed program at {@code path}, which then takes the named one's place. */
  public Written rebuild(Request request, Change change) throws Exception {
    return alone(
        request,
        slot -> {
          String before = slot.revision();
          DomainFolder folder = slot.folderToWrite(request.args().flag("replace"));
          Draft draft;
          DomainFile written = null;
          try (Loading loading = Loading.packed(new File(request.args().text("path")), request)) {
            try {
              draft = change.run(new Context(request, loading.program(), decompilers));
            } finally {
              decompilers.forget(loading.program());
            }
            request.checkRunning();
            request.checkWrites();
            Provenance.stamp(loading.program(), request.args());
            if (draft.keep()) {
              slot.askLeave(draft, request);
              written = Handover.begin(folder, slot.name(), loading.program());
            }
          }
          if (written != null) {
            slot.close();
            Handover.finish(written, slot.name());
          }
          return slot.written(draft, before);
        });
  }

  /** Returns the named program's revision, or null if there is no such program. */
  public String revision(Request request) throws Exception {
    return shared(request, Slot::revision);
  }

  /** Returns the receipt in the named program's file. */
  public Receipt receipt(Request request) throws Exception {
    return shared(request, Slot::receipt);
  }

  /** Runs work on a private copy of the program, whose changes are thrown away. */
  public Object onCopy(Request request, Work work) throws Exception {
    return shared(
        request,
        slot -> {
          Program copy =
              (Program)
                  slot.file()
                      .getReadOnlyDomainObject(this, DomainFile.DEFAULT_VERSION, request.monitor());
          try {
            store.checkListedWhole(slot.file());
            slot.unsaved.catchUp(new Context(request, copy, decompilers));
            return run(work, request, copy);
          } finally {
            decompilers.forget(copy);
            Closing.release(copy, this);
          }
        });
  }

  /** Packs the program's file without opening it. If that lacks edits, {@code failure} stands. */
  void packAsStored(Request request, File packed, Exception failure) throws Exception {
    shared(
        request,
        slot -> {
          if (slot.hasUnsaved()) {
            throw failure;
          }
          slot.file().packFile(packed, request.monitor());
          return null;
        });
  }

  /** Closes every program without saving, and releases the project's lock. */
  public void closeProject() {
    slots.closeProject();
  }

  /** Reports without waiting for any program. */
  public Status status() {
    Runtime runtime = Runtime.getRuntime();
    return new Status(
        store.isOpen(),
        slots.openNames(),
        decompilers.count(),
        runtime.totalMemory() - runtime.freeMemory(),
        runtime.maxMemory());
  }

  /** Runs work alone. With a {@code job}, such as "imported", others are turned away meanwhile. */
  <T> T exclusively(Request request, String name, String job, Slots.Work<T> work) throws Exception {
    return slots.locked(
        request,
        name,
        ReadWriteLock::writeLock,
        slot -> {
          slot.job = job;
          try {
            return work.run(slot);
          } finally {
            slot.job = null;
          }
        });
  }

  private <T> T shared(Request request, Slots.Work<T> work) throws Exception {
    return slots.locked(request, request.args().text("program"), ReadWriteLock::readLock, work);
  }

  private <T> T alone(Request request, Slots.Work<T> work) throws Exception {
    return exclusively(request, request.args().text("program"), null, work);
  }

  private Object run(Work work, Request request, Program program) throws Exception {
    Provenance.warnIfIncomplete(program, request);
    Object result = work.run(new Context(request, program, decompilers));
    request.checkWrites();
    return result;
  }
}
