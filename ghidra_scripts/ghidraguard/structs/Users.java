package ghidraguard.structs;

import ghidra.program.model.address.Address;
import ghidra.program.model.address.AddressSet;
import ghidra.program.model.listing.Data;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Program;
import ghidra.program.model.symbol.Reference;
import ghidra.program.model.symbol.ReferenceManager;
import ghidraguard.project.Context;
import ghidraguard.read.Listings;
import ghidraguard.read.Thunks;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/** The functions in which the decompiler can know of a struct, so that no other is decompiled. */
final class Users {
  private final Program program;
  private final Map<Address, Function> found = new TreeMap<>();

  private Users(Program program) {
    this.program = program;
  }

  /**
   * Returns those with a variable that leads to the field, their callers, and the users of data.
   */
  static Collection<Function> of(Context context, Field field) {
    Users users = new Users(context.program());
    for (Function function : Listings.functions(context.program())) {
      context.request().checkRunning();
      boolean isInSignature =
          field.isReachedFrom(function.getReturnType())
              || Stream.of(function.getParameters())
                  .anyMatch(it -> field.isReachedFrom(it.getDataType()));
      if (isInSignature) {
        Thunks.entries(function).forEach(entry -> users.addReferrers(entry, entry, false));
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
        users.addReferrers(data.getMinAddress(), data.getMaxAddress(), true);
      }
    }
    return users.found.values();
  }

  /** Code may get to data through a pointer that lies in other data, as in the linker's table. */
  private void addReferrers(Address first, Address last, boolean throughPointers) {
    ReferenceManager references = program.getReferenceManager();
    Iterable<Address> places =
        first.equals(last)
            ? List.of(first)
            : references.getReferenceDestinationIterator(new AddressSet(first, last), true);
    for (Address place : places) {
      for (Reference reference : references.getReferencesTo(place)) {
        Address from = reference.getFromAddress();
        Function user = program.getFunctionManager().getFunctionContaining(from);
        if (user != null) {
          add(user);
        } else if (throughPointers) {
          addReferrers(from, from, false);
        }
      }
    }
  }

  private void add(Function function) {
    if (!function.isThunk() && !function.isExternal()) {
      found.put(function.getEntryPoint(), function);
    }
  }
}
