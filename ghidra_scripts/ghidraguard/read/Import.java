package ghidraguard.read;

import ghidra.program.model.address.Address;
import ghidra.program.model.listing.Data;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Program;
import ghidra.program.model.mem.MemoryBlock;
import ghidra.program.model.symbol.RefType;
import ghidra.program.model.symbol.Reference;
import ghidra.program.model.symbol.Symbol;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * An import, which has several addresses: Ghidra's external one, the stubs that bear its name, and
 * the slots that the loader fills in. Code may refer to any of them.
 */
public final class Import {
  private static final Pattern BLOCK_OF_SLOTS =
      Pattern.compile("\\.got(\\.plt)?|__(auth_)?got|__(la|nl)_symbol_ptr");

  private final Program program;

  /** The address that its name stands for comes first. */
  private final List<Address> places = new ArrayList<>();

  private Import(Program program, Symbol external) {
    this.program = program;
    places.addAll(stubs(external));
    places.add(external.getAddress());
    for (Address place : List.copyOf(places)) {
      referencesTo(place).stream()
          .filter(
              reference ->
                  isSlot(program, reference) && !places.contains(reference.getFromAddress()))
          .forEach(reference -> places.add(reference.getFromAddress()));
    }
  }

  /** Returns the import that has this address, or null. */
  public static Import at(Program program, Address address) {
    Address named = address;
    for (Reference reference : program.getReferenceManager().getReferencesFrom(address)) {
      named = isSlot(program, reference) ? reference.getToAddress() : named;
    }
    for (Symbol symbol : program.getSymbolTable().getSymbols(named)) {
      for (Symbol external : program.getSymbolTable().getExternalSymbols(symbol.getName())) {
        Import found = new Import(program, external);
        if (found.places.contains(address)) {
          return found;
        }
      }
    }
    return null;
  }

  /** Returns its uses, once each, without the steps from one of its addresses to the next. */
  public List<Reference> references() {
    List<Reference> references = referencesTo(places.get(0));
    Set<Address> seen = new HashSet<>(places);
    references.forEach(reference -> seen.add(reference.getFromAddress()));
    for (Address place : places.subList(1, places.size())) {
      for (Reference reference : referencesTo(place)) {
        Address from = reference.getFromAddress();
        Function user = program.getFunctionManager().getFunctionContaining(from);
        boolean isUse =
            user == null ? !isToTable(reference) : !places.contains(user.getEntryPoint());
        if (isUse && seen.add(from)) {
          references.add(reference);
        }
      }
    }
    return references;
  }

  /** A header that points to the table of slots happens to point to the first of them too. */
  private boolean isToTable(Reference reference) {
    Data target = program.getListing().getDataAt(reference.getToAddress());
    return target != null
        && target.isPointer()
        && reference.getReferenceType().equals(RefType.DATA);
  }

  /** Returns the places in memory that stand for it under its own name. */
  private Set<Address> stubs(Symbol external) {
    Set<Address> stubs = new TreeSet<>();
    Address[] thunks =
        external.getObject() instanceof Function function
            ? function.getFunctionThunkAddresses(true)
            : null;
    if (thunks != null) {
      Stream.of(thunks)
          .filter(
              thunk ->
                  program
                      .getFunctionManager()
                      .getFunctionAt(thunk)
                      .getName()
                      .equals(external.getName()))
          .forEach(stubs::add);
    } else if (!external.hasReferences()) {
      // Nothing links imported data, or on some loaders a function, to its stand-in.
      program.getSymbolTable().getGlobalSymbols(external.getName()).stream()
          .map(Symbol::getAddress)
          .filter(Address::isMemoryAddress)
          .forEach(stubs::add);
    }
    return stubs;
  }

  private static boolean isSlot(Program program, Reference reference) {
    Data data = program.getListing().getDefinedDataAt(reference.getFromAddress());
    MemoryBlock block = program.getMemory().getBlock(reference.getFromAddress());
    return data != null
        && block != null
        && (reference.isExternalReference() || BLOCK_OF_SLOTS.matcher(block.getName()).matches());
  }

  private List<Reference> referencesTo(Address address) {
    List<Reference> references = new ArrayList<>();
    program.getReferenceManager().getReferencesTo(address).forEach(references::add);
    return references;
  }
}
