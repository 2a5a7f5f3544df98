package ghidraguard.cpp;

import ghidra.program.model.address.Address;
import ghidra.program.model.listing.Function;
import ghidra.program.model.symbol.Reference;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** A program's classes, and how their vtables relate. */
public final class Hierarchy {
  private static final String PURE_NAMES = "_*(cxa_(pure|deleted)_virtual|purecall)";

  public final List<CppClass> classes = new ArrayList<>();

  final Map<Long, Vtable> vtables = new HashMap<>();

  private final Map<Address, List<Vtable>> holders = new HashMap<>();
  private final Set<Address> pure = new HashSet<>();

  /** For each class, those that hold it, and where. */
  private final Map<CppClass, List<CppClass.Base>> wholes = new HashMap<>();

  private final Set<CppClass> withVirtualBases = new HashSet<>();

  Hierarchy(Image image) {
    if (image.word == Integer.BYTES || image.word == Long.BYTES) {
      classes.addAll(Itanium.read(image));
      classes.addAll(Microsoft.read(image));
    }
    for (CppClass type : classes) {
      image.checkRunning();
      type.vtables.sort(Comparator.comparingLong(table -> table.offset));
      type.vtables.forEach(this::index);
      for (CppClass.Base part : type.parts()) {
        wholes
            .computeIfAbsent(part.type(), unused -> new ArrayList<>())
            .add(new CppClass.Base(type, part.offset(), part.isVirtual()));
        if (part.isVirtual()) {
          withVirtualBases.add(type);
        }
      }
    }
    if (!vtables.isEmpty()) {
      findPure(image);
    }
  }

  /** Tells whether a slot's function only reports that the class has none there. */
  public boolean isPure(Address function) {
    return pure.contains(function);
  }

  /** Returns where the slots of all vtables lead. */
  public Set<Address> methods() {
    return holders.keySet();
  }

  List<Vtable> holding(Address function) {
    return holders.getOrDefault(function, List.of());
  }

  /**
   * Returns the tables that can be in a table's place, moved by {@code shift}, in an object of its
   * class or of a derived one. Null if the class has none there.
   */
  Set<Vtable> inPlaceOf(Vtable table, long shift) {
    long offset = table.offset + shift;
    if (table.owner.vtables.stream().noneMatch(it -> it.offset == offset)) {
      return null;
    }
    Set<Vtable> found = new HashSet<>();
    for (CppClass.Base whole : wholes.get(table.owner)) {
      for (Vtable other : whole.type().vtables) {
        // Each derived class puts the virtual bases where it likes.
        boolean isSameLayout =
            other.owner == table.owner && !other.isForConstruction && !table.isForConstruction;
        boolean mayMove =
            whole.isVirtual()
                || withVirtualBases.contains(table.owner) && offset != 0 && !isSameLayout;
        if (mayMove || other.offset == whole.offset() + offset) {
          found.add(other);
        }
      }
    }
    return found;
  }

  private void index(Vtable table) {
    vtables.put(table.address.getOffset(), table);
    for (Address function : new HashSet<>(table.slots)) {
      if (function != null) {
        holders.computeIfAbsent(function, unused -> new ArrayList<>()).add(table);
      }
    }
  }

  private void findPure(Image image) {
    for (Address function : holders.keySet()) {
      if (image.hasName(function.getOffset(), name -> name.matches(PURE_NAMES))) {
        pure.add(function);
      }
    }
    // In a static program, only its message gives it away.
    for (long message : image.find("pure virtual method called")) {
      for (Reference use :
          image.program.getReferenceManager().getReferencesTo(image.address(message))) {
        Function user =
            image.program.getFunctionManager().getFunctionContaining(use.getFromAddress());
        if (user != null) {
          pure.add(user.getEntryPoint());
        }
      }
    }
  }
}
