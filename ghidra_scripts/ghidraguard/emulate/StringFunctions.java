package ghidraguard.emulate;

import java.util.Set;
import java.util.function.ToIntFunction;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;

/** Models of measuring, copying, comparing and searching strings. */
final class StringFunctions {
  private static final long ALL = Long.MAX_VALUE;

  private StringFunctions() {}

  static void define() {
    defineForWidth("str", "A", c -> 1);
    defineForWidth("wcs", "W", c -> c.wide());
    Library.define("stpcpy", c -> append(c, c.word(0), 1, ALL));
    Library.define("strcpy_chk", c -> checkedAppend(c, c.word(0)));
    Library.define("strcat_chk", c -> checkedAppend(c, end(c, 1)));
    Library.define("strncpy_chk", MemoryFunctions.checked(c -> copyPadded(c, 1)));
    Library.define("strndup", c -> duplicate(c, 1, c.size(1)));
    Library.define("memcmp bcmp", c -> compare(c, 1, c.size(2), Comparison.BYTES));
    Library.define("strcasecmp stricmp", c -> compare(c, 1, ALL, Comparison.ANY_CASE));
    Library.define("strncasecmp strnicmp", c -> compare(c, 1, c.size(2), Comparison.ANY_CASE));
    Library.define("memchr", StringFunctions::findByte);
    Library.define("strchr", c -> pointer(c, (c.text(0) + '\0').indexOf(c.integer(1) & 0xff)));
    Library.define("strrchr", c -> pointer(c, (c.text(0) + '\0').lastIndexOf(c.integer(1) & 0xff)));
    Library.define("strstr", StringFunctions::findText);
    Library.define("strspn", c -> span(c, true));
    Library.define("strcspn", c -> span(c, false));
    Library.defineWindows("MultiByteToWideChar", 6, c -> convert(c, 1, 2));
    Library.defineWindows("WideCharToMultiByte", 8, c -> convert(c, 2, 1));
  }

  private enum Comparison {
    BYTES,
    STRINGS,
    ANY_CASE
  }

  private static void defineForWidth(String prefix, String suffix, ToIntFunction<Call> unit) {
    ToLongFunction<Call> length = c -> c.length(c.word(0), unit.applyAsInt(c));
    ToLongFunction<Call> copy = c -> appended(c, c.word(0), unit.applyAsInt(c), ALL);
    ToLongFunction<Call> join =
        c -> appended(c, end(c, unit.applyAsInt(c)), unit.applyAsInt(c), ALL);
    Library.define(prefix + "len", length);
    Library.define(prefix + "nlen", c -> c.length(c.word(0), unit.applyAsInt(c), c.size(1)));
    Library.define(prefix + "cpy", copy);
    Library.define(prefix + "ncpy", c -> copyPadded(c, unit.applyAsInt(c)));
    Library.define(prefix + "cat", join);
    Library.define(
        prefix + "ncat",
        c -> appended(c, end(c, unit.applyAsInt(c)), unit.applyAsInt(c), c.size(2)));
    Library.define(prefix + "dup", c -> duplicate(c, unit.applyAsInt(c), ALL));
    Library.define(prefix + "cmp", c -> compare(c, unit.applyAsInt(c), ALL, Comparison.STRINGS));
    Library.define(
        prefix + "ncmp", c -> compare(c, unit.applyAsInt(c), c.size(2), Comparison.STRINGS));
    Library.defineWindows("lstrlen" + suffix, 1, c -> c.word(0) == 0 ? 0 : length.applyAsLong(c));
    Library.defineWindows("lstrcpy" + suffix, 2, copy);
    Library.defineWindows("lstrcat" + suffix, 2, join);
    Library.defineWindows(
        "lstrcmp" + suffix, 2, c -> collate(c, unit.applyAsInt(c), Comparison.STRINGS));
    Library.defineWindows(
        "lstrcmpi" + suffix, 2, c -> collate(c, unit.applyAsInt(c), Comparison.ANY_CASE));
  }

  private static long end(Call call, int unit) {
    return call.word(0) + unit * call.length(call.word(0), unit);
  }

  /** Copies the second argument and a zero, and returns where the zero is. */
  private static long append(Call call, long to, int unit, long most) {
    long size = unit * call.length(call.word(1), unit, most);
    call.put(call.copy(to, call.word(1), size) + size, 0, unit);
    return to + size;
  }

  private static long appended(Call call, long to, int unit, long most) {
    append(call, to, unit, most);
    return call.word(0);
  }

  private static long checkedAppend(Call call, long to) {
    MemoryFunctions.checkRoom(to - call.word(0) + call.length(call.word(1), 1) + 1, call.size(2));
    return appended(call, to, 1, ALL);
  }

  private static long copyPadded(Call call, int unit) {
    long most = Math.min(call.size(2), Integer.MAX_VALUE);
    long length = call.length(call.word(1), unit, most);
    call.fill(call.word(0) + unit * length, 0, unit * (most - length));
    return call.copy(call.word(0), call.word(1), unit * length);
  }

  private static long duplicate(Call call, int unit, long most) {
    long size = unit * call.length(call.word(0), unit, most);
    return call.copy(MemoryFunctions.allocate(call, size + unit, true), call.word(0), size);
  }

  /** C gives only the sign a meaning. The rest is as each platform's library usually has it. */
  private static long compare(Call call, int unit, long most, Comparison how) {
    long first = call.word(0);
    long second = call.word(1);
    for (long i = 0; i < most; i++) {
      long a = folded(call.get(first + i * unit, unit), how);
      long b = folded(call.get(second + i * unit, unit), how);
      if (a != b) {
        return call.isWindows() || unit > 1 ? Long.signum(a - b) : a - b;
      } else if (a == 0 && how != Comparison.BYTES) {
        break;
      }
    }
    return 0;
  }

  private static long folded(long letter, Comparison how) {
    return how == Comparison.ANY_CASE && letter >= 'A' && letter <= 'Z'
        ? letter + 'a' - 'A'
        : letter;
  }

  /** Windows orders strings by the locale, so only whether they differ is known. */
  private static long collate(Call call, int unit, Comparison how) {
    call.unknownResult = compare(call, unit, ALL, how) == 0 ? 0 : ~1L;
    return call.unknownResult == 0 ? 0 : 1;
  }

  private static long findByte(Call call) {
    long start = call.word(0);
    long wanted = call.argument(1, 1).bits();
    for (long i = 0, size = call.size(2); i < size; i++) {
      if (call.get(start + i, 1) == wanted) {
        return start + i;
      }
    }
    return 0;
  }

  /** Each comparison is a step, as there may be as many as the product of the lengths. */
  private static long findText(Call call) {
    String wanted = call.text(1);
    for (long start = call.word(0); ; start++) {
      int same = 0;
      while (same < wanted.length() && call.get(start + same, 1) == wanted.charAt(same)) {
        same++;
      }
      if (same == wanted.length()) {
        return start;
      } else if (call.get(start + same, 1) == 0) {
        return 0;
      }
    }
  }

  private static long pointer(Call call, int index) {
    return index < 0 ? 0 : call.word(0) + index;
  }

  private static long span(Call call, boolean isWithin) {
    Set<Integer> set = call.text(1).chars().boxed().collect(Collectors.toSet());
    return call.text(0).chars().takeWhile(letter -> set.contains(letter) == isWithin).count();
  }

  /** Converts ASCII, on which the usual code pages agree. */
  private static long convert(Call call, int from, int to) {
    long source = call.word(2);
    long length = call.integer(3) < 0 ? call.length(source, from) + 1 : call.integer(3);
    int room = call.integer(5);
    if (room != 0 && room < length) {
      throw call.unmodelled("a buffer that is too small");
    }
    for (long i = 0; i < length; i++) {
      long letter = call.get(source + i * from, from);
      if (letter > Byte.MAX_VALUE) {
        throw call.unmodelled("text beyond ASCII");
      } else if (room != 0) {
        call.put(call.word(4) + i * to, letter, to);
      }
    }
    return length;
  }
}
