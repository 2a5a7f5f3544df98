package ghidraguard.project;

import ghidra.program.model.address.Address;
import ghidra.program.model.address.AddressSet;
import ghidra.program.model.listing.Program;
import ghidra.program.model.mem.MemoryAccessException;
import ghidra.program.model.util.IntPropertyMap;
import ghidra.program.model.util.PropertyMapManager;
import ghidra.util.exception.DuplicateNameException;

/**
 * Remembers in a program what its patched bytes were at first. Ghidra itself cannot tell a patch
 * from a change that its loader made.
 */
public final class Patches {
  private static final String MAP = "Bytes before patching";

  private Patches() {}

  /** Call this before the bytes are overwritten. */
  public static void note(Program program, AddressSet range)
      throws DuplicateNameException, MemoryAccessException {
    PropertyMapManager maps = program.getUsrPropertyManager();
    IntPropertyMap first = maps.getIntPropertyMap(MAP);
    first = first == null ? maps.createIntPropertyMap(MAP) : first;
    for (Address address : range.getAddresses(true)) {
      if (!first.hasProperty(address)) {
        first.add(address, program.getMemory().getByte(address));
      }
    }
  }

  /** Returns the bytes that patches have left with another value. */
  static AddressSet of(Program program) throws MemoryAccessException {
    AddressSet changed = new AddressSet();
    IntPropertyMap first = program.getUsrPropertyManager().getIntPropertyMap(MAP);
    if (first != null) {
      for (Address address :
          first.getPropertyIterator(program.getMemory().getAllInitializedAddressSet())) {
        if (first.get(address) != program.getMemory().getByte(address)) {
          changed.add(address);
        }
      }
    }
    return changed;
  }
}
