package ghidraguard.read;

import ghidra.program.model.address.Address;
import ghidra.program.model.address.AddressFactory;
import ghidra.program.model.address.AddressFormatException;
import ghidra.program.model.address.AddressOutOfBoundsException;
import ghidra.program.model.address.AddressOverflowException;
import ghidra.program.model.address.AddressSpace;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.FunctionManager;
import ghidra.program.model.listing.Program;
import ghidra.program.model.symbol.Namespace;
import ghidra.program.model.symbol.Symbol;
import ghidraguard.wire.Failure;
import ghidraguard.wire.Kind;
import ghidraguard.wire.Request;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/** Finds what a caller means by an address or a name. */
public final class Lookup {
  private static final int CANDIDATES_SHOWN = 10;

  private final Program program;
  private final FunctionNames names;
  private final Consumer<String> onAmbiguity;

  /** A place, how it was found ({@code address}, {@code function}, {@code symbol}) and by whom. */
  public record Target(Address address, String kind, Function function) {}

  private Lookup(Program program, Consumer<String> onAmbiguity) {
    this.program = program;
    this.names = new FunctionNames(program);
    this.onAmbiguity = onAmbiguity;
  }

  /** Returns a lookup that takes the first of several candidates, and warns. */
  public static Lookup forReading(Program program, Request request) {
    return new Lookup(
        program,
        choices ->
            request.warn(
                "ambiguous_name", "%s; the first was used, give an address for another", choices));
  }

  /** Returns a lookup that refuses to choose between candidates. */
  public static Lookup on(Program program) {
    return new Lookup(
        program,
        choices -> {
          throw Kind.BAD_ARGUMENT.because("%s; give an address or a qualified name", choices);
        });
  }

  /** Finds a function by its entry address or its name. */
  public Function function(String text) {
    Address address = parseAddress(text);
    FunctionManager functions = program.getFunctionManager();
    Function found = address == null ? null : functions.getFunctionAt(address);
    if (found == null || found.isExternal()) {
      found = choose(text, names.exactly(text));
    }
    if (found == null) {
      found = choose(text, names.ignoringCase(text));
    }
    if (found == null && address == null && Expression.looksLikeOne(text)) {
      address = evaluate(text, null);
      found = functions.getFunctionAt(address);
    }
    if (found == null) {
      throw noFunction(text, address);
    }
    return found;
  }

  private Failure noFunction(String text, Address address) {
    FunctionManager functions = program.getFunctionManager();
    Function around = address == null ? null : functions.getFunctionContaining(address);
    if (around != null && !around.isExternal()) {
      return Kind.NOT_FOUND.because(
          "no function starts at `%s`; it lies inside `%s` at %s",
          text, around.getName(), around.getEntryPoint());
    }
    if (Names.symbols(program, text).stream().anyMatch(Symbol::isExternal)
        || address != null && address.isExternalAddress()) {
      return Kind.NOT_FOUND.because(
          "function not found: `%s` is an import, whose code is not in this program; list_xrefs_to"
              + " shows its uses",
          text);
    }
    List<String> known = new ArrayList<>();
    functions
        .getFunctions(true)
        .forEach(function -> known.add(spelled(function.getSymbol(), text)));
    return Kind.NOT_FOUND.because(
        "function not found: `%s`%s; see list_functions",
        text, address == null ? Nearest.hint(text, known) : "");
  }

  /** Names the symbols that are near a name. See {@link Nearest}. */
  String nearestSymbols(String text) {
    List<String> known = new ArrayList<>();
    if (parseAddress(text) == null) {
      for (Symbol symbol : program.getSymbolTable().getDefinedSymbols()) {
        if (symbol.getAddress().isMemoryAddress() || symbol.getAddress().isExternalAddress()) {
          known.add(spelled(symbol, text));
        }
      }
    }
    return Nearest.hint(text, known);
  }

  /** Returns a symbol's name, qualified if {@code like} is. */
  private static String spelled(Symbol symbol, String like) {
    return symbol.getName(like.contains(Namespace.DELIMITER));
  }

  /** Finds an address in memory, a function or any other symbol. */
  public Target target(String text) {
    Target plain = plainTarget(text);
    if (plain != null) {
      return plain;
    }
    if (!Expression.looksLikeOne(text)) {
      throw Kind.NOT_FOUND.because(
          "cannot resolve `%s`: it is no address in memory, function or symbol%s",
          text, nearestSymbols(text));
    }
    Address address = evaluate(text, null);
    if (!isMapped(address) && !isKnown(address)) {
      throw Kind.NOT_FOUND.because("`%s` is %s, outside the program's memory", text, address);
    }
    return new Target(address, "address", null);
  }

  /** Finds a target that lies in a block of memory. */
  public Address inMemory(String text) {
    Address address = target(text).address();
    if (!isMapped(address)) {
      throw Kind.NOT_FOUND.because("`%s` lies outside the program's memory", address);
    }
    return address;
  }

  /** Finds a target or any other address that memory could have. */
  public Address anywhere(String text) {
    return end(text, null);
  }

  /** Finds the end of a range, mapped or not, in which {@code $here} is the start. */
  public Address end(String text, Address start) {
    Target plain = plainTarget(text);
    Address address = plain == null ? parseAddress(text) : plain.address();
    if (address == null) {
      address = evaluate(text, start);
    }
    if (!address.isMemoryAddress()) {
      throw Kind.BAD_ARGUMENT.because("`%s` is no address of memory", text);
    }
    return address;
  }

  /** Reads a number of bytes, in which {@code $here} is the start. */
  public long size(String text, Address start) {
    BigInteger size =
        text.matches("\\d{1,30}") ? new BigInteger(text) : Expression.size(text, this, start);
    if (size.signum() <= 0 || size.bitLength() >= Long.SIZE) {
      throw Kind.BAD_ARGUMENT.because("the size `%s` is %d, which is out of range", text, size);
    }
    return size.longValue();
  }

  /** Returns the last address of so many bytes. */
  public Address last(Address start, long size) {
    try {
      return start.addNoWrap(size - 1);
    } catch (AddressOverflowException e) {
      throw Kind.BAD_ARGUMENT.because("%d bytes from %s run past the end of memory", size, start);
    }
  }

  /** Like {@link #target}, but without arithmetic, and null for what is not found. */
  Target plainTarget(String text) {
    Address address = parseAddress(text);
    if (address != null && program.getMemory().contains(address)) {
      return new Target(address, "address", null);
    }
    Function function = choose(text, names.exactly(text));
    if (function == null) {
      Symbol symbol = symbol(text);
      if (symbol != null) {
        return new Target(symbol.getAddress(), "symbol", null);
      }
      function = choose(text, names.ignoringCase(text));
    }
    if (function != null) {
      return new Target(function.getEntryPoint(), "function", function);
    }
    return address != null && isKnown(address) ? new Target(address, "address", null) : null;
  }

  boolean isMapped(Address address) {
    return program.getMemory().contains(address);
  }

  private Address evaluate(String text, Address here) {
    return Expression.address(text, this, here, program.getImageBase().getAddressSpace());
  }

  /** Finds an address, mapped or not, or the place of a name. */
  public Address address(String text) {
    Address address = parseAddress(text);
    Target named = address != null && isMapped(address) ? null : plainTarget(text);
    if (named != null) {
      return named.address();
    }
    if (address == null && Expression.looksLikeOne(text)) {
      return evaluate(text, null);
    }
    if (address == null) {
      throw Kind.BAD_ARGUMENT.because(
          "`%s` is neither a name in the program nor an address such as `00401000`%s",
          text, nearestSymbols(text));
    }
    return address;
  }

  /** Parses an address as Ghidra prints it or with {@code 0x}, or returns null. */
  public Address parseAddress(String given) {
    String text = given.strip();
    AddressFactory factory = program.getAddressFactory();
    try {
      Address exact = factory.getAddress(text);
      int colon = text.indexOf(':');
      if (exact != null || colon < 0) {
        return exact;
      }
      for (AddressSpace space : factory.getAllAddressSpaces()) {
        if (space.getName().equalsIgnoreCase(text.substring(0, colon))) {
          return space.getAddress(text.substring(colon + 1));
        }
      }
      return null;
    } catch (AddressFormatException | AddressOutOfBoundsException | IllegalArgumentException e) {
      return null;
    }
  }

  /** Imports and unmapped places appear in listings, so their addresses are taken back. */
  private boolean isKnown(Address address) {
    return (address.isMemoryAddress() || address.isExternalAddress())
        && (program.getSymbolTable().getPrimarySymbol(address) != null
            || program.getReferenceManager().hasReferencesTo(address));
  }

  private Function choose(String text, List<Function> candidates) {
    if (candidates.size() > 1) {
      reportAmbiguity(text, candidates.stream().map(Function::getSymbol).toList());
    }
    return candidates.isEmpty() ? null : candidates.get(0);
  }

  private Symbol symbol(String text) {
    Map<Address, Symbol> inMemory = new TreeMap<>();
    Map<Address, Symbol> imported = new TreeMap<>();
    for (Symbol symbol : Names.symbols(program, text)) {
      if (symbol.getAddress().isMemoryAddress()) {
        inMemory.putIfAbsent(symbol.getAddress(), symbol);
      } else if (symbol.getAddress().isExternalAddress()) {
        imported.putIfAbsent(symbol.getAddress(), symbol);
      }
    }
    List<Symbol> candidates = List.copyOf((inMemory.isEmpty() ? imported : inMemory).values());
    if (candidates.size() > 1) {
      reportAmbiguity(text, candidates);
    }
    return candidates.isEmpty() ? null : candidates.get(0);
  }

  private void reportAmbiguity(String text, List<Symbol> candidates) {
    String shown =
        candidates.stream()
            .limit(CANDIDATES_SHOWN)
            .map(symbol -> "`" + Names.qualified(symbol) + "` at " + symbol.getAddress())
            .collect(Collectors.joining(", "));
    int more = candidates.size() - CANDIDATES_SHOWN;
    onAmbiguity.accept(
        "`" + text + "` is ambiguous: " + shown + (more > 0 ? " and " + more + " more" : ""));
  }
}
