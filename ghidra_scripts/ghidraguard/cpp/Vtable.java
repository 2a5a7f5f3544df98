package ghidraguard.cpp;

import ghidra.program.model.address.Address;
import ghidra.program.model.symbol.RefType;
import ghidra.program.model.symbol.Reference;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongPredicate;

/** A table of virtual functions. */
public final class Vtable {
  private static final int MOST_SLOTS = 4096;

  final CppClass owner;

  /** Its first slot, which is where objects point. */
  public final Address address;

  /** Where in an object the pointer to it lies. */
  public final long offset;

  /** Null stands for an empty slot, as GCC leaves those that nothing can call. */
  public final List<Address> slots = new ArrayList<>();

  /** Whether objects have it only while a class that derives from its owner is being built. */
  public boolean isForConstruction;

  /** Reads slots for as long as they point to code, up to where something else starts. */
  Vtable(Image image, CppClass owner, long start, long offset, LongPredicate startsOther) {
    this.owner = owner;
    this.offset = offset;
    address = image.address(start);
    int filled = 0;
    for (long at = start; slots.size() < MOST_SLOTS; at += image.word) {
      long pointer = image.pointer(at);
      Address code = image.code(pointer);
      if (code == null && pointer != 0
          || image.block(at) == null
          || startsOther.test(at)
          || at != start && isAddressTaken(image, at)) {
        break;
      }
      slots.add(code);
      filled = code == null ? filled : slots.size();
    }
    slots.subList(filled, slots.size()).clear();
    owner.vtables.add(this);
  }

  /** Code reads a slot, but takes the address only of a table: here starts another. */
  private static boolean isAddressTaken(Image image, long at) {
    for (Reference use : image.program.getReferenceManager().getReferencesTo(image.address(at))) {
      if (use.getReferenceType() == RefType.DATA || use.getReferenceType() == RefType.PARAM) {
        return true;
      }
    }
    return false;
  }
}
