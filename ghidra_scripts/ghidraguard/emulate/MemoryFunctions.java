package ghidraguard.emulate;

import java.util.function.ToLongFunction;

/** Models of copying, filling and allocating. */
final class MemoryFunctions {
  private static final int HEAP_ZERO_MEMORY = 8;
  private static final int LOCAL_MOVEABLE = 2;
  private static final int LOCAL_ZERO = 0x40;

  private MemoryFunctions() {}

  static void define() {
    ToLongFunction<Call> copy = c -> c.copy(c.word(0), c.word(1), c.size(2));
    ToLongFunction<Call> zero = c -> c.fill(c.word(0), 0, c.size(1));
    ToLongFunction<Call> fill = c -> c.fill(c.word(0), c.argument(1, 1).bits(), c.size(2));
    Library.define("memcpy memmove aeabi_memcpy aeabi_memcpy4 aeabi_memcpy8 aeabi_memmove", copy);
    Library.define("memcpy_chk memmove_chk", checked(copy));
    Library.define("mempcpy", c -> copy.applyAsLong(c) + c.size(2));
    Library.define("memset", fill);
    Library.define("memset_chk", checked(fill));
    Library.define("bzero explicit_bzero aeabi_memclr aeabi_memclr4 aeabi_memclr8", zero);
    Library.define(
        "malloc Znwm Znam Znwj Znaj operator.new operator.new[]",
        c -> allocate(c, c.size(0), false));
    Library.define("calloc", c -> allocate(c, product(c.size(0), c.size(1)), true));
    Library.define(
        "errno errno_location",
        c -> c.memory.once("errno", () -> allocate(c, Integer.BYTES, true)));
    Library.define("realloc", MemoryFunctions::reallocate);
    Library.define(
        "free ZdlPv ZdaPv ZdlPvm operator.delete operator.delete[]", c -> free(c, c.word(0)));

    Library.defineWindows("RtlMoveMemory RtlCopyMemory", 3, copy);
    Library.defineWindows("RtlZeroMemory", 2, zero);
    Library.defineWindows(
        "RtlFillMemory", 3, c -> c.fill(c.word(0), c.argument(2, 1).bits(), c.size(1)));
    Library.defineWindows("GetProcessHeap", 0, c -> c.walk.machine.image.heap);
    Library.defineWindows(
        "HeapAlloc RtlAllocateHeap",
        3,
        c -> allocate(c, c.size(2), (c.integer(1) & HEAP_ZERO_MEMORY) != 0));
    Library.defineWindows("HeapFree RtlFreeHeap", 3, c -> free(c, c.word(2)) + 1);
    Library.defineWindows("LocalAlloc GlobalAlloc", 2, MemoryFunctions::allocateLocal);
    Library.defineWindows("LocalFree GlobalFree", 1, c -> free(c, c.word(0)));
    Library.defineWindows("VirtualAlloc", 4, MemoryFunctions::allocatePages);
    Library.defineWindows("VirtualFree", 3, c -> free(c, c.word(0)) + 1);
  }

  /** The fortified form has the room at its destination as a fourth argument. */
  static ToLongFunction<Call> checked(ToLongFunction<Call> plain) {
    return c -> {
      checkRoom(c.size(2), c.size(3));
      return plain.applyAsLong(c);
    };
  }

  static void checkRoom(long needed, long room) {
    if (needed > room) {
      throw Stop.Reason.FAULT.because("it aborts, as %d bytes do not fit in %d", needed, room);
    }
  }

  private static long product(long a, long b) {
    return Math.multiplyHigh(a, b) == 0 ? a * b : -1;
  }

  static long allocate(Call call, long size, boolean isZeroed) {
    long buffer = call.memory.allocate(size == 0 ? 1 : size);
    call.walk.spend(size / Long.BYTES);
    return isZeroed ? call.fill(buffer, 0, size) : buffer;
  }

  private static long allocateLocal(Call call) {
    if ((call.integer(0) & LOCAL_MOVEABLE) != 0) {
      throw call.unmodelled("moveable memory");
    }
    return allocate(call, call.size(1), (call.integer(0) & LOCAL_ZERO) != 0);
  }

  private static long allocatePages(Call call) {
    if (call.word(0) != 0) {
      throw call.unmodelled("a chosen address");
    }
    return allocate(call, call.size(1) + 0xfff & ~0xfff, true);
  }

  private static long reallocate(Call call) {
    long old = call.word(0);
    long buffer = allocate(call, call.size(1), false);
    if (old != 0) {
      call.copy(buffer, old, Math.min(call.size(1), call.memory.sizeOf(old)));
      free(call, old);
    }
    return buffer;
  }

  private static long free(Call call, long buffer) {
    if (buffer != 0) {
      int size = call.memory.sizeOf(buffer);
      call.walk.spend(size / Long.BYTES);
      call.memory.forget(buffer, size, Notes.UNSET_MEMORY | Notes.LOCKED);
    }
    return 0;
  }
}
