package ghidraguard.cpp;

import ghidraguard.cpp.Image.Pointer;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;

/**
 * Reads the RTTI of MSVC. Before a vtable's first slot lies a pointer to a locator, which leads to
 * the class's type descriptor and to a list of the class and its bases at any depth.
 */
final class Microsoft {
  private static final int LOCATOR_OFFSET = 4;
  private static final int LOCATOR_TYPE = 12;
  private static final int LOCATOR_HIERARCHY = 16;
  private static final int HIERARCHY_COUNT = 8;
  private static final int HIERARCHY_LIST = 12;
  private static final int BASE_OWN_BASES = 4;
  private static final int BASE_OFFSET = 8;
  private static final int BASE_VBTABLE = 12;
  private static final int BASE_FLAGS = 20;
  private static final int BASE_HIERARCHY = 24;
  private static final int HAS_HIERARCHY = 0x40;

  private final Image image;

  /** The mangled name in each type descriptor. */
  private final Map<Long, String> names = new HashMap<>();

  private final Map<Long, CppClass> classes = new LinkedHashMap<>();

  /** The classes whose own list has been read, which says more than that of a derived class. */
  private final Set<CppClass> described = new HashSet<>();

  private Microsoft(Image image) {
    this.image = image;
  }

  static Collection<CppClass> read(Image image) {
    Microsoft reader = new Microsoft(image);
    for (long at : image.find(".?A")) {
      String name = at % Integer.BYTES == 0 ? image.text(at) : "";
      if (name.matches("\\.\\?A[UV].+@@")) {
        reader.names.put(at - 2L * image.word, name);
      }
    }
    if (!reader.names.isEmpty()) {
      reader.findVtables();
    }
    return reader.classes.values();
  }

  private void findVtables() {
    for (Pointer use : image.pointers(this::isLocator)) {
      long first = use.at() + image.word;
      if (image.code(image.pointer(first)) != null) {
        image.checkRunning();
        CppClass owner = type(link(use.to() + LOCATOR_TYPE));
        describe(owner, link(use.to() + LOCATOR_HIERARCHY), 0);
        long offset = image.integer(use.to() + LOCATOR_OFFSET);
        new Vtable(
            image,
            owner,
            first,
            offset,
            at -> image.pointer(at) == 0 || isLocator(image.pointer(at)));
      }
    }
  }

  private boolean isLocator(long at) {
    return at % Integer.BYTES == 0
        && image.block(at) != null
        && names.containsKey(link(at + LOCATOR_TYPE))
        && image.integer(at) == (image.word == Long.BYTES ? 1 : 0);
  }

  /** In 64-bit programs these count from the start of the image. */
  private long link(long at) {
    long base = image.word == Long.BYTES ? image.program.getImageBase().getOffset() : 0;
    return base + Integer.toUnsignedLong(image.integer(at));
  }

  private CppClass type(long descriptor) {
    return classes.computeIfAbsent(descriptor, it -> new CppClass(names.get(it), false));
  }

  /**
   * In the list each base is followed by its own bases, so skipping those leaves the direct ones.
   */
  private void describe(CppClass type, long hierarchy, int depth) {
    if (depth > CppClass.MOST_BASES || !described.add(type)) {
      return;
    }
    int count = Math.min(image.integer(hierarchy + HIERARCHY_COUNT), CppClass.MOST_BASES);
    long list = link(hierarchy + HIERARCHY_LIST);
    long index = 1;
    while (index < count) {
      long entry = link(list + index * Integer.BYTES);
      if (!names.containsKey(link(entry))) {
        return;
      }
      CppClass base = type(link(entry));
      boolean isVirtual = image.integer(entry + BASE_VBTABLE) != -1;
      type.bases.add(new CppClass.Base(base, image.integer(entry + BASE_OFFSET), isVirtual));
      if ((image.integer(entry + BASE_FLAGS) & HAS_HIERARCHY) != 0) {
        describe(base, link(entry + BASE_HIERARCHY), depth + 1);
      }
      index += 1 + Integer.toUnsignedLong(image.integer(entry + BASE_OWN_BASES));
    }
  }
}
