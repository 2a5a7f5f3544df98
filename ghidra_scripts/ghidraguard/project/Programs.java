package ghidraguard.project;

import ghidra.framework.model.DomainFile;
import ghidra.program.model.listing.Program;
import ghidraguard.wire.Kind;
import ghidraguard.wire.Request;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReadWriteLock;

/** Lends out programs, to many readers or one writer each, and keeps the recent ones open. */
public final class Programs {
  private static final int MAX_OPEN = Integer.getInteger("ghidraguard.openPrograms", 8);

  private final Store store;
  private final Decompilers decompilers = new Decompilers();

  /** By project path, least recently used first. */
  private final Map<String, Slot> slots = new LinkedHashMap<>(16, 0.75f, true);

  /** An op on the program that the request names. */
  public interface Work {
    /** Returns the op's result. */
    Object run(Context context) throws Exception;
  }

  interface SlotWork<T> {
    T run(Slot slot) throws Exception;
  }

  /** What the engine holds at the moment. */
  public record Status(
      boolean projectOpen,
      List<String> openPrograms,
      int decompilers,
      long heapUsed,
      long heapMax) {}

  public Programs(Store store) {
    this.store = store;
  }

  /** Runs work that changes nothing. */
  public Object read(Request request, Work work) throws Exception {
    return locked(
        request,
        request.args().text("program"),
        ReadWriteLock::readLock,
        slot -> run(work, request, slot.open(request)));
  }

  /** Runs work alone and saves its changes, or drops them all if it fails. */
  public Object write(Request request, Work work) throws Exception {
    return exclusively(
        request,
        request.args().text("program"),
        null,
        slot -> {
          try {
            Object result = run(work, request, slot.open(request));
            slot.save();
            return result;
          } catch (Exception | Error e) {
            slot.close();
            throw e;
          }
        });
  }

  /** Runs work on a private copy of the program, whose changes are thrown away. */
  public Object onCopy(Request request, Work work) throws Exception {
    return locked(
        request,
        request.args().text("program"),
        ReadWriteLock::readLock,
        slot -> {
          Program copy =
              (Program)
                  slot.file()
                      .getReadOnlyDomainObject(this, DomainFile.DEFAULT_VERSION, request.monitor());
          try {
            return run(work, request, copy);
          } finally {
            decompilers.forget(copy);
            copy.release(this);
          }
        });
  }

  /** Closes every program and releases the project's lock. */
  public synchronized void closeProject() {
    for (Slot slot : slots.values()) {
      if (slot.users > 0) {
        throw Kind.BUSY.because("`%s` is still in use", slot.name());
      }
    }
    slots.values().forEach(Slot::close);
    slots.clear();
    store.close();
  }

  /** Reports without waiting for any program. */
  public synchronized Status status() {
    Runtime runtime = Runtime.getRuntime();
    return new Status(
        store.isOpen(),
        slots.values().stream().filter(Slot::isOpen).map(Slot::name).sorted().toList(),
        decompilers.count(),
        runtime.totalMemory() - runtime.freeMemory(),
        runtime.maxMemory());
  }

  /** Runs work alone. With a {@code job}, such as "imported", others are turned away meanwhile. */
  <T> T exclusively(Request request, String name, String job, SlotWork<T> work) throws Exception {
    return locked(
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

  private Object run(Work work, Request request, Program program) throws Exception {
    Provenance.warnIfIncomplete(program, request);
    return work.run(new Context(request, program, decompilers));
  }

  private <T> T locked(
      Request request,
      String name,
      java.util.function.Function<ReadWriteLock, Lock> side,
      SlotWork<T> work)
      throws Exception {
    Slot slot = enter(store.pathOf(name));
    try {
      Lock lock = side.apply(slot.lock);
      slot.acquire(lock, request);
      try {
        return work.run(slot);
      } finally {
        lock.unlock();
      }
    } finally {
      leave(slot);
    }
  }

  private synchronized Slot enter(String path) {
    Slot slot = slots.computeIfAbsent(path, unused -> new Slot(path, store, decompilers));
    slot.users++;
    return slot;
  }

  private synchronized void leave(Slot left) {
    left.users--;
    slots.values().removeIf(slot -> slot.users == 0 && !slot.isOpen());
    Iterator<Slot> oldestFirst = slots.values().iterator();
    while (slots.size() > MAX_OPEN && oldestFirst.hasNext()) {
      Slot slot = oldestFirst.next();
      if (slot.users == 0) {
        slot.close();
        oldestFirst.remove();
      }
    }
  }
}
