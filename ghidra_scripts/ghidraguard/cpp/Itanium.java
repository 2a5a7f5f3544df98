package ghidraguard.cpp;

import ghidra.program.model.mem.MemoryBlock;
import ghidra.program.model.symbol.Symbol;
import ghidraguard.cpp.Image.Pointer;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Reads the RTTI of GCC and Clang. A {@code type_info} starts with a pointer to the vtable of its
 * kind and one to its name. Before a vtable's first slot lie its offset and its {@code type_info}.
 */
final class Itanium {
  /** The start of the name of each kind of {@code type_info}. */
  private static final String KIND = "N10__cxxabiv1";

  private static final String WITHOUT_BASE = KIND + "17__class_type_infoE";
  private static final String WITH_ONE_BASE = KIND + "20__si_class_type_infoE";
  private static final String WITH_BASES = KIND + "21__vmi_class_type_infoE";

  /** A star marks a type that is private to its file. */
  private static final Pattern TYPE_NAME = Pattern.compile("\\*?([\\dNSZ][^\\s\\p{Cntrl}]+)");

  private static final Pattern TYPE_INFO_SYMBOL = Pattern.compile("_?_ZTI([^@]+).*");
  private static final long LARGEST_OBJECT = 1 << 28;

  private final Image image;

  /** The kind that each first word of a {@code type_info} stands for. */
  private final Map<Long, String> kinds = new HashMap<>();

  private final Map<Long, CppClass> classes = new LinkedHashMap<>();

  /** The words of each {@code type_info}, which are no part of a vtable. */
  private final Set<Long> taken = new HashSet<>();

  private Itanium(Image image) {
    this.image = image;
  }

  static Collection<CppClass> read(Image image) {
    List<Long> kindNames = image.find(KIND);
    Itanium reader = new Itanium(image);
    if (!kindNames.isEmpty()) {
      reader.findKinds(kindNames);
      reader.findClasses();
      reader.findVtables();
    }
    return reader.classes.values();
  }

  private void findKinds(List<Long> kindNames) {
    Map<Long, String> names = new HashMap<>();
    for (long at : kindNames) {
      String name = image.text(at).replaceFirst("@.*", "");
      names.put(at, name);
      for (String prefix : List.of("_ZTV", "__ZTV")) {
        for (Symbol symbol : image.program.getSymbolTable().getSymbols(prefix + name)) {
          if (symbol.getAddress().isMemoryAddress()) {
            kinds.put(symbol.getAddress().getOffset() + 2L * image.word, name);
          }
        }
      }
    }
    // A static program has no such symbols, but the kinds are classes with RTTI of their own.
    Map<Long, String> infos = new HashMap<>();
    image
        .pointers(names::containsKey)
        .forEach(it -> infos.put(it.at() - image.word, names.get(it.to())));
    for (Pointer use : infos.isEmpty() ? List.<Pointer>of() : image.pointers(infos::containsKey)) {
      if (image.pointer(use.at() - image.word) == 0) {
        kinds.put(use.at() + image.word, infos.get(use.to()));
      }
    }
  }

  private void findClasses() {
    List<Pointer> infos = new ArrayList<>();
    for (Pointer info : image.pointers(kinds::containsKey)) {
      long nameAt = image.pointer(info.at() + image.word);
      // A pointer to an import can equal a kind, as Ghidra packs the imports closely.
      String text = image.code(nameAt) == null || isMixed(nameAt) ? image.text(nameAt) : "";
      Matcher name = TYPE_NAME.matcher(text);
      if (!text.isEmpty()) {
        taken.add(info.at());
      }
      if (Set.of(WITHOUT_BASE, WITH_ONE_BASE, WITH_BASES).contains(kinds.get(info.to()))
          && name.matches()) {
        image.checkRunning();
        classes.put(info.at(), new CppClass(name.group(1), false));
        infos.add(info);
      }
    }
    for (Pointer info : infos) {
      readBases(classes.get(info.at()), kinds.get(info.to()), info.at() + 2L * image.word);
    }
  }

  /** Without sections, constants share a block with the code. */
  private boolean isMixed(long at) {
    return !image.block(at).getName().matches("\\.(text|plt.*)|__text")
        && image.program.getListing().getInstructionAt(image.address(at)) == null;
  }

  private void readBases(CppClass type, String kind, long at) {
    if (kind.equals(WITH_ONE_BASE)) {
      addBase(type, at, 0);
    } else if (kind.equals(WITH_BASES)) {
      int count = Math.min(image.integer(at + Integer.BYTES), CppClass.MOST_BASES);
      for (int i = 0; i < count; i++) {
        long entry = at + 2L * Integer.BYTES + 2L * image.word * i;
        addBase(type, entry, image.signed(image.pointer(entry + image.word)));
      }
    }
  }

  private void addBase(CppClass type, long at, long offsetAndFlags) {
    long info = image.pointer(at);
    taken.add(at);
    for (String symbol : classes.containsKey(info) ? List.<String>of() : image.names(info)) {
      Matcher name = TYPE_INFO_SYMBOL.matcher(symbol);
      if (name.matches()) {
        classes.putIfAbsent(info, new CppClass(name.group(1), true));
      }
    }
    if (classes.containsKey(info)) {
      boolean isVirtual = (offsetAndFlags & 1) != 0;
      type.bases.add(new CppClass.Base(classes.get(info), offsetAndFlags >> 8, isVirtual));
    }
  }

  private void findVtables() {
    List<Vtable> all = new ArrayList<>();
    for (Pointer use : image.pointers(classes::containsKey)) {
      image.checkRunning();
      CppClass owner = classes.get(use.to());
      long offset = -image.signed(image.pointer(use.at() - image.word));
      boolean isPlausible =
          offset > -LARGEST_OBJECT && offset < LARGEST_OBJECT && offset % image.word == 0;
      if (isPlausible && !taken.contains(use.at()) && !isVariable(use.at())) {
        Vtable table = new Vtable(image, owner, use.at() + image.word, offset, taken::contains);
        // Without functions, a class has a vtable only to say where its virtual bases are.
        if (table.slots.isEmpty() && (!owner.hasVirtualBases() || baseDistance(table) == 0)) {
          owner.vtables.remove(table);
        } else {
          all.add(table);
        }
      }
    }
    markConstruction(all);
  }

  /** Exception tables point to a {@code type_info} through such a word. */
  private boolean isVariable(long at) {
    MemoryBlock block = image.block(at);
    return block.getName().equals(".data") || image.block(at + image.word) == null;
  }

  private long baseDistance(Vtable table) {
    long distance = 0;
    for (CppClass.Base base : table.owner.bases) {
      long at = table.address.getOffset() + (base.isVirtual() ? base.offset() : -3L * image.word);
      distance = Math.max(distance, Math.abs(image.signed(image.pointer(at))));
    }
    return distance;
  }

  /**
   * A class with virtual bases has further vtables for when it is built as part of another. That
   * one's VTT lists them after its own. If the VTT was optimised away, the tightest layout is
   * taken.
   */
  private void markConstruction(List<Vtable> all) {
    Map<Long, List<Vtable>> groupAt = new HashMap<>();
    Map<CppClass, List<List<Vtable>>> groups = new HashMap<>();
    for (Vtable table : all.stream().filter(it -> it.owner.hasVirtualBases()).toList()) {
      List<List<Vtable>> own = groups.computeIfAbsent(table.owner, unused -> new ArrayList<>());
      if (table.offset == 0 || own.isEmpty()) {
        own.add(new ArrayList<>());
      }
      own.get(own.size() - 1).add(table);
      groupAt.put(table.address.getOffset(), own.get(own.size() - 1));
    }
    CppClass whole = null;
    long last = 0;
    for (Pointer entry :
        groupAt.isEmpty() ? List.<Pointer>of() : image.pointers(groupAt::containsKey)) {
      List<Vtable> group = groupAt.get(entry.to());
      CppClass owner = group.get(0).owner;
      boolean goesOn = entry.at() == last + image.word && !isVariable(entry.at());
      if (!goesOn || whole.parts().stream().noneMatch(part -> part.type() == owner)) {
        whole = owner;
      } else if (whole != owner) {
        group.forEach(table -> table.isForConstruction = true);
      }
      last = entry.at();
    }
    for (List<List<Vtable>> own : groups.values()) {
      own.stream()
          .filter(group -> !group.get(0).isForConstruction)
          .sorted(Comparator.comparingLong(group -> baseDistance(group.get(0))))
          .skip(1)
          .forEach(group -> group.forEach(table -> table.isForConstruction = true));
    }
  }
}
