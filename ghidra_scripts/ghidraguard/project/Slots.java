package ghidraguard.project;

import ghidraguard.wire.Kind;
import ghidraguard.wire.Request;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.function.Function;

/** The places of the project that are in use. The programs of the most recent ones stay open. */
final class Slots {
  private static final int MAX_OPEN = Integer.getInteger("ghidraguard.openPrograms", 8);

  private final Function<String, Slot> newSlot;
  private final Store store;

  /** By project path, least recently used first. */
  private final Map<String, Slot> slots = new LinkedHashMap<>(16, 0.75f, true);

  interface Work<T> {
    T run(Slot slot) throws Exception;
  }

  Slots(Function<String, Slot> newSlot, Store store) {
    this.newSlot = newSlot;
    this.store = store;
  }

  synchronized void closeProject() {
    for (Slot slot : slots.values()) {
      if (slot.users > 0) {
        throw Kind.BUSY.because("`%s` is still in use", slot.name());
      }
    }
    slots.values().forEach(Slot::close);
    slots.clear();
    store.close();
  }

  synchronized List<String> openNames() {
    return slots.values().stream().filter(Slot::isOpen).map(Slot::name).sorted().toList();
  }

  <T> T locked(Request request, String name, Function<ReadWriteLock, Lock> side, Work<T> work)
      throws Exception {
    Slot slot = enter(isOpenAtTheTop(name) ? "/" + name : store.pathOf(name));
    try {
      Lock lock = side.apply(slot.lock);
      slot.acquire(lock, request);
      try {
        return work.run(slot);
      } finally {
        slot.release(lock, request);
      }
    } finally {
      leave(slot);
    }
  }

  /** Spares most requests the project's own lookup, which goes to the disk. */
  private synchronized boolean isOpenAtTheTop(String name) {
    Slot slot = name.contains("/") ? null : slots.get("/" + name);
    return slot != null && slot.isOpen();
  }

  private synchronized Slot enter(String path) {
    Slot slot = slots.computeIfAbsent(path, newSlot);
    slot.users++;
    return slot;
  }

  private synchronized void leave(Slot left) {
    left.users--;
    if (left.users == 0 && left.isSpoiled) {
      left.close();
    }
    long surplus = slots.values().stream().filter(Slot::isOpen).count() - MAX_OPEN;
    slots.values().stream()
        .filter(slot -> slot.users == 0 && slot.isOpen())
        .limit(Math.max(surplus, 0))
        .forEach(Slot::close);
    slots.values().removeIf(slot -> slot.users == 0 && !slot.isOpen() && !slot.hasUnsaved());
  }
}
