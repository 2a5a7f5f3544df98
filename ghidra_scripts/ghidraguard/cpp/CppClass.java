package ghidraguard.cpp;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** A class that has run-time type information. */
public final class CppClass {
  /** Bases of one class that are followed. A hostile file's may form a ring. */
  static final int MOST_BASES = 1000;

  final String mangledName;

  /** Whether another library defines it, so that its bases and vtables are not known. */
  public final boolean isImported;

  public final List<Base> bases = new ArrayList<>();
  public final List<Vtable> vtables = new ArrayList<>();

  /** A class within another. The offset means nothing if the way to it is virtual. */
  public record Base(CppClass type, long offset, boolean isVirtual) {}

  CppClass(String mangledName, boolean isImported) {
    this.mangledName = mangledName;
    this.isImported = isImported;
  }

  /** Returns the class itself and its bases at any depth. */
  Set<Base> parts() {
    Set<Base> parts = new LinkedHashSet<>();
    Deque<Base> pending = new ArrayDeque<>(List.of(new Base(this, 0, false)));
    while (!pending.isEmpty() && parts.size() < MOST_BASES) {
      Base part = pending.removeFirst();
      if (parts.add(part)) {
        for (Base base : part.type().bases) {
          boolean isVirtual = part.isVirtual() || base.isVirtual();
          pending.add(
              new Base(base.type(), isVirtual ? 0 : part.offset() + base.offset(), isVirtual));
        }
      }
    }
    return parts;
  }

  boolean hasVirtualBases() {
    return parts().stream().anyMatch(Base::isVirtual);
  }
}
