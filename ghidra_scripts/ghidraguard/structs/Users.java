package ghidraguard.structs;

import ghidra.program.model.address.Address;
import ghidra.program.model.address.AddressSet;
import ghidra.program.model.listing.Data;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Program;
import ghidra.program.model.mem.MemoryBlock;
import ghidra.program.model.symbol.RefType;
import ghidra.program.model.symbol.Reference;
import ghidra.program.model.symbol.ReferenceManager;
import ghidraguard.flow.Instructions;
import ghidraguard.project.Context;
import ghidraguard.read.Listings;
import ghidraguard.read.Thunks;
import java.util.Collection;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/** The functions in which the decompiler can know of a struct, so that no other is decompiled. */
final class Users {
  /** How far from a section's anchor GCC addresses a variable. */
  private static final int ANCHOR_REACH = 4096;

  private final Program program;
  private final Map<Address, Function> found = new TreeMap<>();
  private final AddressSet surroundings = new AddressSet();

  private Users(Program program) {
    this.program = program;
  }

  /**
   * Returns those with a variable that leads to the field, their callers, and the users of data.
   */
  static Users of(Context context, Field field) {
    Users users = new Users(context.program());
    for (Function function : Listings.functions(context.program())) {
      context.request().checkRunning();
      boolean isInSignature =
          field.isReachedFrom(function.getReturnType())
              || Stream.of(function.getParameters())
                  .anyMatch(it -> field.isReachedFrom(it.getDataType()));
      if (isInSignature) {
        Thunks.entries(function).forEach(entry -> users.addReferrers(entry, false));
      }
      if (isInSignature
          || Stream.of(function.getLocalVariables())
              .anyMatch(it -> field.isReachedFrom(it.getDataType()))) {
        users.add(function);
      }
    }
    for (Data data : context.program().getListing().getDefinedData(true)) {
      context.request().checkRunning();
      if (field.isReachedFrom(data.getDataType())) {
        users.addUsers(data);
      }
    }
    return users;
  }

  Collection<Function> functions() {
    return found.values();
  }

  /**
   * Returns the other functions that take an address near such data. Optimised code gets to several
   * variables from one address, and where it adds an index, analysis makes no reference.
   */
  Collection<Function> neighbours(Context context) {
    Users near = new Users(program);
    ReferenceManager references = program.getReferenceManager();
    for (Address place : references.getReferenceDestinationIterator(surroundings, true)) {
      for (Reference reference : references.getReferencesTo(place)) {
        RefType type = reference.getReferenceType();
        if (type.isData() && !type.isRead() && !type.isWrite()) {
          near.addReferrer(reference, true);
        }
      }
    }
    if (!surroundings.isEmpty() && Instructions.areAarch64(program)) {
      for (Function function : Listings.functions(program)) {
        context.request().checkRunning();
        if (Anchors.takesAny(function, surroundings)) {
          near.add(function);
        }
      }
    }
    near.found.keySet().removeAll(found.keySet());
    return near.functions();
  }

  private void addUsers(Data data) {
    Address first = data.getMinAddress();
    Address last = data.getMaxAddress();
    ReferenceManager references = program.getReferenceManager();
    references
        .getReferenceDestinationIterator(new AddressSet(first, last), true)
        .forEach(place -> addReferrers(place, true));
    MemoryBlock block = program.getMemory().getBlock(first);
    if (block != null) {
      surroundings.add(
          first.subtract(Math.min(ANCHOR_REACH, first.subtract(block.getStart()))),
          last.add(Math.min(ANCHOR_REACH, block.getEnd().subtract(last))));
    }
  }

  private void addReferrers(Address place, boolean throughPointers) {
    for (Reference reference : program.getReferenceManager().getReferencesTo(place)) {
      addReferrer(reference, throughPointers);
    }
  }

  /** Code may get to data through a pointer that lies in other data, as in the linker's table. */
  private void addReferrer(Reference reference, boolean throughPointers) {
    Address from = reference.getFromAddress();
    Function user = program.getFunctionManager().getFunctionContaining(from);
    if (user != null) {
      add(user);
    } else if (throughPointers) {
      addReferrers(from, false);
    }
  }

  private void add(Function function) {
    if (!function.isThunk() && !function.isExternal()) {
      found.put(function.getEntryPoint(), function);
    }
  }
}
