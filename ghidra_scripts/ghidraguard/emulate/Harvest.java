package ghidraguard.emulate;

import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * Collects the text that a walk writes. It looks around calls, after loops and at the end, when a
 * string is likely to be whole and not yet wiped.
 */
final class Harvest {
  private static final int MOST_FOUND = 5000;
  private static final int MOST_CHARACTERS = 1 << 20;
  private static final int ARGUMENTS_LOOKED_AT = 6;

  /** The shortest string that is passed to a call, that ends in a zero, and that does neither. */
  private static final int SHORTEST_PASSED = 3;

  private static final int SHORTEST_ENDED = 5;
  private static final int SHORTEST_OPEN = 8;

  /** Fewer new bytes than this are taken for one turn of a loop that is still decoding. */
  private static final int FEWEST_FRESH = 4;

  private final Walk walk;
  private final Memory memory;
  private final Map<String, Found> found = new LinkedHashMap<>();

  /** By where it starts in memory, the latest string. */
  private final Map<Long, Found> latest = new HashMap<>();

  private long characters;
  private boolean isFull;

  /** A string, and the function's own instruction at which it was first seen. */
  static final class Found {
    Text text;
    long site;

    /** The function that this instruction was calling, or null. */
    Long callee;

    boolean isOnStack;
    boolean isComputed;
    boolean isByLibrary;
    boolean hasZero;
    boolean isPassed;

    /** Only a loop's end showed it, so another loop may go on to decode it. */
    boolean isTentative;

    String value() {
      return text.value();
    }

    /** A loop leaves pointers into a string behind, which look like arguments. */
    boolean isTailOf(Found other) {
      return other != this && other.value().endsWith(value()) && (other.isPassed || !isPassed);
    }
  }

  Harvest(Walk walk) {
    this.walk = walk;
    memory = walk.memory;
  }

  void beforeCall(Long callee) {
    search(walk.frame == null && walk.isAtNewSite(), false);
    Operand pointer = walk.registers.stackPointer;
    if (!pointer.isKnown() || !walk.machine.image.isStack(pointer.bits())) {
      return;
    }
    for (Convention.Slot slot : walk.machine.convention.arguments.subList(0, ARGUMENTS_LOOKED_AT)) {
      Text text = passed(walk.machine.convention.read(slot, memory));
      // A loop that decodes in place may measure the string at every turn.
      if (text != null && (callee == null || !walk.machine.nameOf(callee).contains("strlen"))) {
        add(text, true, false);
      }
    }
  }

  private Text passed(Operand argument) {
    boolean isCandidate = argument.isKnown() && isWrittenNear(argument.bits());
    Text text = isCandidate ? Text.at(memory, argument.bits()) : null;
    if (text == null) {
      return null;
    }
    walk.steps += (text.end() - text.start()) / Long.BYTES;
    int shortest = memory.peek(text.end()) == 0 ? SHORTEST_PASSED : SHORTEST_OPEN;
    return text.value().length() < shortest ? null : text;
  }

  /** A decoder may leave some characters as they were. */
  private boolean isWrittenNear(long address) {
    int notes = 0;
    for (int i = 0; i < SHORTEST_PASSED; i++) {
      notes |= memory.notes(address + i);
    }
    return (notes & Notes.WRITTEN) != 0;
  }

  void beforeReturn() {
    search(walk.frame.outer() == null && walk.isAtNewSite(), false);
  }

  void afterLoop() {
    search(true, true);
  }

  void atEnd() {
    search(true, false);
  }

  private void search(boolean isThorough, boolean isTentative) {
    int note = isThorough ? Notes.WRITTEN : Notes.FRESH;
    for (long page : isThorough ? memory.unsearched : memory.fresh) {
      walk.machine.request.checkRunning();
      byte[] notes = memory.page(page).notes;
      long done = page;
      for (int word = 0; word < Image.PAGE; word += Long.BYTES) {
        if (Cells.get(notes, word, Notes.spread(note)) == 0) {
          continue;
        }
        for (long at = Math.max(done, page + word); at < page + word + Long.BYTES; at = done) {
          boolean isStart =
              (notes[(int) (at - page)] & note) != 0 && Text.isCharacter(memory, at, 1);
          done = isStart ? searchAround(at, isThorough, isTentative) : at + 1;
        }
      }
    }
    memory.age();
    if (isThorough) {
      memory.unsearched.clear();
    }
  }

  /** Considers the run of characters around one, and returns where to go on. */
  private long searchAround(long at, boolean isThorough, boolean isTentative) {
    int unit = Text.unitAround(memory, at);
    long start = at;
    long end = at;
    while (at - start < Text.MOST_BYTES && Text.isCharacter(memory, start - unit, unit)) {
      start -= unit;
    }
    while (end - start < 2 * Text.MOST_BYTES && Text.isCharacter(memory, end, unit)) {
      end += unit;
    }
    walk.steps += (end - start) / Long.BYTES;
    if (end - start >= SHORTEST_ENDED && end - start <= Text.MOST_BYTES) {
      Text text = trimmed(Text.between(memory, start, end, unit));
      if (isWhole(text) && (isThorough || text.count(memory, Notes.FRESH) >= FEWEST_FRESH)) {
        add(text, false, isTentative);
      }
    }
    return end;
  }

  /** Drops the file's own bytes from both ends, unless the decoder leaves some as they are. */
  private Text trimmed(Text text) {
    long start = text.start();
    long end = text.end();
    while (!isWritten(start)) {
      start += text.unit();
    }
    while (!isWritten(end - text.unit())) {
      end -= text.unit();
    }
    return text.count(memory, Notes.WRITTEN) < end - start
        ? text
        : Text.between(memory, start, end, text.unit());
  }

  private boolean isWritten(long address) {
    return (memory.notes(address) & Notes.WRITTEN) != 0;
  }

  /** Tells it from the printable bytes that keys and tables have by chance. */
  private boolean isWhole(Text text) {
    int after = memory.peek(text.end());
    int length = text.value().length();
    return after == 0
        ? length
            >= (memory.peek(text.start() - 1) > 0 && isWritten(text.start() - 1)
                ? SHORTEST_OPEN
                : SHORTEST_ENDED)
        : length >= SHORTEST_OPEN && (after < 0 || !isWritten(text.end()));
  }

  private void add(Text text, boolean isPassed, boolean isTentative) {
    if (text.value().chars().distinct().count() < 2) {
      return;
    }
    Found known = found.get(text.value());
    if (known == null) {
      isFull |= found.size() == MOST_FOUND || characters > MOST_CHARACTERS;
      if (isFull) {
        return;
      }
      known = describe(text);
      known.isTentative = isTentative;
      found.put(text.value(), known);
      characters += text.value().length();
    }
    known.isPassed |= isPassed;
    known.isTentative &= isTentative;
    Found earlier = latest.put(text.start(), known);
    if (earlier != null && earlier != known && isStageOf(earlier, text)) {
      found.remove(earlier.value());
    }
  }

  private static boolean isStageOf(Found earlier, Text later) {
    return !earlier.isPassed && later.value().startsWith(earlier.value())
        || earlier.isTentative
            && (earlier.text.end() == later.end() || earlier.value().startsWith(later.value()));
  }

  private Found describe(Text text) {
    Found string = new Found();
    string.text = text;
    string.site = walk.site == null ? walk.root.getEntryPoint().getOffset() : walk.site.address;
    string.callee = walk.frame == null ? null : walk.machine.pastThunks(walk.frame.firstCallee());
    string.isOnStack = walk.machine.image.isStack(text.start());
    string.isComputed = 2 * text.count(memory, Notes.COMPUTED) > text.value().length();
    string.isByLibrary = text.count(memory, Notes.BY_LIBRARY) > 0;
    string.hasZero = memory.peek(text.end()) == 0;
    return string;
  }

  /** Tells whether strings were left out, as there were too many. */
  boolean isFull() {
    return isFull;
  }

  /** Returns the strings in the order found, without those that are only parts of others. */
  List<Found> found() {
    Map<Long, List<Found>> byEnd =
        found.values().stream().collect(Collectors.groupingBy(it -> it.text.end()));
    List<Found> wider =
        found.values().stream()
            .filter(it -> it.text.unit() == 1 && it.text.raw().length() > it.value().length())
            .toList();
    return found.values().stream()
        .filter(it -> byEnd.get(it.text.end()).stream().noneMatch(it::isTailOf))
        .filter(
            it ->
                it.isPassed
                    || wider.stream().noneMatch(whole -> whole.value().contains(it.value())))
        .toList();
  }
}
