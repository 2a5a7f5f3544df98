package ghidraguard.emulate;

import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;

/** The memory of one path through a function: the pages that it has changed, over the image's. */
final class Memory {
  /** For a whole run or exploration, with all its copies of pages. */
  static final int MOST_BYTES = 32 << 20;

  private static final int PAGE = Image.PAGE;
  private static final int ALIGNMENT = 16;
  private static final long NO_PAGE = 1;

  /** The pages that were written since the last search for strings, and the last thorough one. */
  final Set<Long> fresh = new HashSet<>();

  final Set<Long> unsearched = new HashSet<>();

  /** Where the program last read what nothing had set. */
  long lastUnsetRead;

  private final Image image;
  private final boolean isStrict;
  private final Map<Long, Cells> changed = new HashMap<>();

  /** The changed pages that no saved state shares. */
  private final Set<Long> own = new HashSet<>();

  private final Map<String, Long> made = new HashMap<>();
  private long spent;
  private long heapEnd;
  private long lowestOnStack;
  private long readStart = NO_PAGE;
  private Cells readPage;
  private long writeStart = NO_PAGE;
  private Cells writePage;

  record Saved(
      Map<Long, Cells> changed,
      Set<Long> unsearched,
      Map<String, Long> made,
      long heapEnd,
      long lowestOnStack) {}

  /** Unless strict, it gives unknown bytes for a bad read, and allows any write to the image. */
  Memory(Image image, boolean isStrict) {
    this.image = image;
    this.isStrict = isStrict;
    heapEnd = image.heap;
    lowestOnStack = image.stackTop;
  }

  static long pageOf(long address) {
    return address & -PAGE;
  }

  Saved snapshot() {
    spend(PAGE + (long) ALIGNMENT * changed.size());
    disown();
    return new Saved(
        Map.copyOf(changed), Set.copyOf(unsearched), Map.copyOf(made), heapEnd, lowestOnStack);
  }

  void restore(Saved saved) {
    disown();
    changed.clear();
    changed.putAll(saved.changed);
    fresh.clear();
    unsearched.clear();
    unsearched.addAll(saved.unsearched);
    made.clear();
    made.putAll(saved.made);
    heapEnd = saved.heapEnd;
    lowestOnStack = saved.lowestOnStack;
  }

  private void disown() {
    own.clear();
    readStart = NO_PAGE;
    writeStart = NO_PAGE;
  }

  void spend(long bytes) {
    if (bytes < 0 || bytes > MOST_BYTES - spent) {
      throw Stop.Reason.MEMORY.because("it needs more than %d MiB of memory", MOST_BYTES >> 20);
    }
    spent += bytes;
  }

  /** Returns the page around an address, to read. */
  Cells page(long address) {
    long start = pageOf(address);
    if (start != readStart) {
      Cells page = changed.get(start);
      readPage = page == null ? image.page(start) : page;
      readStart = start;
    }
    return readPage;
  }

  private Cells ownPage(long start) {
    if (!own.contains(start)) {
      spend(PAGE);
      changed.put(start, page(start).copy(PAGE));
      own.add(start);
      readStart = NO_PAGE;
    }
    return changed.get(start);
  }

  int notes(long address) {
    return page(address).notes[(int) address & PAGE - 1] & 0xff;
  }

  /** Returns a byte, or -1 if it is unknown. */
  int peek(long address) {
    Cells page = page(address);
    int at = (int) address & PAGE - 1;
    return page.unknown[at] == 0 ? page.bits[at] & 0xff : -1;
  }

  void read(long address, Operand into) {
    for (int done = 0; done < into.size; ) {
      Cells page = page(address + done);
      if (page == Image.UNMAPPED && isStrict) {
        throw fault("reads", address + done);
      }
      int at = (int) (address + done) & PAGE - 1;
      int length = Math.min(into.size - done, PAGE - at);
      into.cells.take(into.at + done, page, at, length);
      done += length;
    }
    int notes = into.notes();
    if ((notes & Notes.OF_MEMORY) != 0) {
      into.cells.changeNotes(into.at, into.size, Notes.OF_MEMORY, 0);
    }
    if ((notes & (Notes.UNSET_MEMORY | Notes.WRITTEN)) == Notes.UNSET_MEMORY) {
      lastUnsetRead = address;
    }
  }

  void write(long address, Operand value, int notes) {
    for (int done = 0; done < value.size; ) {
      int at = (int) (address + done) & PAGE - 1;
      int length = Math.min(value.size - done, PAGE - at);
      Cells page = writable(address + done, at, length);
      page.take(at, value.cells, value.at + done, length);
      page.changeNotes(at, length, 0, notes | Notes.WRITTEN | Notes.FRESH);
      done += length;
    }
    if (address < lowestOnStack && image.isStack(address)) {
      lowestOnStack = address;
    }
  }

  private Cells writable(long address, int at, int length) {
    long start = address - at;
    Cells page = start == writeStart ? writePage : page(start);
    if ((page.notes(at, length) & Notes.LOCKED) != 0
        && (isStrict || image.block(address) == null)) {
      throw fault("writes", address);
    }
    if (start != writeStart) {
      writePage = ownPage(start);
      writeStart = start;
      fresh.add(start);
      unsearched.add(start);
    }
    return writePage;
  }

  private Stop fault(String verb, long address) {
    String place = "which is not mapped";
    if (address >= image.heap && address < heapEnd + PAGE) {
      place = "outside its buffer";
    } else if (address < image.stackTop && address > image.threadBlock + PAGE) {
      place = "beyond the stack's " + (Image.STACK_BYTES >> 20) + " MiB";
    } else if (image.block(address) != null) {
      place = "which is read-only";
    }
    return Stop.Reason.FAULT.because("it %s %s, %s", verb, image.address(address), place);
  }

  /** Starts anew to note what is {@link #fresh}. */
  void age() {
    // Changing a shared page does no harm: what was fresh in it has now been searched.
    fresh.forEach(start -> changed.get(start).changeNotes(0, PAGE, Notes.FRESH, 0));
    fresh.clear();
    writeStart = NO_PAGE;
  }

  /** Forgets the frames of the functions that have returned. */
  void dropStackBelow(long pointer) {
    if (lowestOnStack < pointer && image.isStack(pointer)) {
      forget(lowestOnStack, pointer - lowestOnStack, Notes.UNSET_MEMORY);
      lowestOnStack = pointer;
    }
  }

  /** Returns a buffer of unknown bytes, with locked ones on both sides. */
  long allocate(long size) {
    if (size < 0 || size > MOST_BYTES) {
      spend(size);
    }
    long start = heapEnd + ALIGNMENT;
    forget(start, size, Notes.UNSET_MEMORY);
    heapEnd = start + size + ALIGNMENT & -ALIGNMENT;
    return start;
  }

  /** Returns a buffer that holds these bytes, which count as the caller's and not the program's. */
  long allocate(byte[] content) {
    long start = allocate(content.length);
    Cells cells = Cells.of(content);
    for (int i = 0; i < content.length; i++) {
      ownPage(pageOf(start + i)).take((int) (start + i) & PAGE - 1, cells, i, 1);
    }
    return start;
  }

  /** Returns the address of something of a library's own, which is made when first wanted. */
  long once(String name, Supplier<Long> make) {
    return made.computeIfAbsent(name, unused -> make.get());
  }

  /** Returns the size of a buffer that {@link #allocate} gave. */
  int sizeOf(long buffer) {
    if (buffer < image.heap || buffer > heapEnd || !isLocked(buffer - 1) || isLocked(buffer)) {
      throw Stop.Reason.FAULT.because("%s is not an allocated buffer", image.address(buffer));
    }
    int size = 1;
    while (!isLocked(buffer + size)) {
      size++;
    }
    return size;
  }

  private boolean isLocked(long address) {
    return (notes(address) & Notes.LOCKED) != 0;
  }

  void forget(long address, long size, int notes) {
    for (long done = 0; done < size; ) {
      int at = (int) (address + done) & PAGE - 1;
      int length = (int) Math.min(size - done, PAGE - at);
      ownPage(address + done - at).forget(at, length, notes);
      done += length;
    }
  }
}
