package ghidraguard.read;

import ghidra.program.model.address.Address;
import ghidra.program.model.listing.Program;
import ghidra.program.model.symbol.Namespace;
import ghidra.program.model.symbol.Symbol;
import ghidra.program.model.symbol.SymbolTable;
import ghidra.program.model.symbol.SymbolUtilities;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/** Bare and qualified symbol names. A leading {@code ::} stands for the global namespace. */
public final class Names {
  private static final String SEPARATOR = Namespace.DELIMITER;

  /** Automatic names that Ghidra cannot read back, such as {@code table[2].size}. */
  private static final Pattern MAYBE_AUTOMATIC = Pattern.compile("[.+\\[]|_\\p{XDigit}{4,}$");

  private Names() {}

  static String qualified(Symbol symbol) {
    String namespace = namespace(symbol);
    return (namespace == null ? "" : namespace) + SEPARATOR + symbol.getName();
  }

  /** Returns the full name of the symbol's namespace, or null for the global one. */
  public static String namespace(Symbol symbol) {
    Namespace parent = symbol.getParentNamespace();
    return parent == null || parent.isGlobal() ? null : parent.getName(true);
  }

  /** Tells whether the text is the symbol's name with none, some or all of its namespaces. */
  static boolean matches(Symbol symbol, String text, boolean ignoreCase) {
    String name = symbol.getName();
    if (!endsWith(text, name, ignoreCase)) {
      return false;
    }
    if (text.length() == name.length()) {
      return true;
    }
    String full = SEPARATOR + symbol.getName(true);
    return text.startsWith(SEPARATOR)
        ? full.length() == text.length() && endsWith(full, text, ignoreCase)
        : endsWith(full, SEPARATOR + text, ignoreCase);
  }

  /** Returns the symbols that match the text. */
  public static List<Symbol> symbols(Program program, String text) {
    List<Symbol> found = new ArrayList<>(related(program, text));
    found.removeIf(symbol -> !matches(symbol, text, false));
    if (found.isEmpty() && MAYBE_AUTOMATIC.matcher(text).find()) {
      for (Symbol symbol : program.getSymbolTable().getAllSymbols(true)) {
        if (symbol.isDynamic() && symbol.getName().equals(text)) {
          found.add(symbol);
        }
      }
    }
    return found;
  }

  /** Returns the symbols whose bare name ends the text, and those at an address that it spells. */
  public static List<Symbol> related(Program program, String text) {
    SymbolTable table = program.getSymbolTable();
    List<Symbol> found = new ArrayList<>();
    // Template arguments hold separators too, so any of them may be the one before the bare name.
    // Looking up what is too long to be one would take quadratic time.
    int skipped = text.length() - SymbolUtilities.MAX_SYMBOL_NAME_LENGTH - SEPARATOR.length();
    int first = skipped > 0 ? text.indexOf(SEPARATOR, skipped) : -1;
    String rest = first < 0 ? text : text.substring(first + SEPARATOR.length());
    while (true) {
      table.getSymbols(rest).forEach(found::add);
      int separator = rest.indexOf(SEPARATOR);
      if (separator < 0) {
        break;
      }
      rest = rest.substring(separator + SEPARATOR.length());
    }
    // Automatic names such as FUN_00401000 are in no index.
    Address spelled = SymbolUtilities.parseDynamicName(program.getAddressFactory(), rest);
    if (spelled != null) {
      found.addAll(List.of(table.getSymbols(spelled)));
    }
    return found;
  }

  private static boolean endsWith(String text, String end, boolean ignoreCase) {
    return text.regionMatches(ignoreCase, text.length() - end.length(), end, 0, end.length());
  }
}
