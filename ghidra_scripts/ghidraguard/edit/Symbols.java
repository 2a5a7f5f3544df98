package ghidraguard.edit;

import ghidra.app.util.NamespaceUtils;
import ghidra.app.util.SymbolPath;
import ghidra.program.model.address.Address;
import ghidra.program.model.lang.CompilerSpec;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Program;
import ghidra.program.model.symbol.Namespace;
import ghidra.program.model.symbol.SourceType;
import ghidra.program.model.symbol.Symbol;
import ghidra.util.exception.UsrException;
import ghidraguard.wire.Kind;
import java.util.Objects;

/** Names and namespaces, as edits set them. */
public final class Symbols {
  private Symbols() {}

  /** Renames a symbol, and says so. A qualified name also moves it. */
  public static String rename(Symbol symbol, String name) throws UsrException {
    String old = symbol.getName();
    Address address = symbol.getAddress();
    SymbolPath path = name.contains(Namespace.DELIMITER) ? path(name) : null;
    if (path == null || path.getParent() == null && !name.startsWith(Namespace.DELIMITER)) {
      symbol.setName(name, SourceType.USER_DEFINED);
    } else {
      String parent = Objects.requireNonNullElse(path.getParentPath(), "");
      symbol.setNameAndNamespace(path.getName(), home(symbol, parent), SourceType.USER_DEFINED);
    }
    return String.format("renamed `%s` to `%s` at %s", old, name, address);
  }

  /** Finds or makes the namespace for a symbol. One that is made for a function is a class. */
  private static Namespace home(Symbol symbol, String path) throws UsrException {
    Program program = symbol.getProgram();
    boolean isNew =
        !path.isEmpty() && NamespaceUtils.getNamespaceByPath(program, null, path).isEmpty();
    Namespace namespace = namespace(program, path);
    return symbol.getObject() instanceof Function && isNew ? Classes.asClass(namespace) : namespace;
  }

  /** Removes a namespace that an edit has made, and those around it, once nothing is in them. */
  static void removeIfEmpty(Namespace namespace) {
    Symbol symbol = namespace.getSymbol();
    boolean isOurs =
        !namespace.isGlobal()
            && !(namespace instanceof Function)
            && symbol.getSource() == SourceType.USER_DEFINED;
    if (isOurs && !symbol.getProgram().getSymbolTable().getSymbols(namespace).hasNext()) {
      Namespace outer = namespace.getParentNamespace();
      symbol.delete();
      removeIfEmpty(outer);
    }
  }

  public static boolean hasThis(Function function) {
    return CompilerSpec.CALLING_CONVENTION_thiscall.equals(function.getCallingConventionName());
  }

  private static SymbolPath path(String name) {
    if (name.endsWith(Namespace.DELIMITER)) {
      throw Kind.BAD_ARGUMENT.because("`%s` has no name after its last `::`", name);
    }
    return new SymbolPath(name.replaceFirst("^::", ""));
  }

  /** Finds or makes a namespace. Empty text is the global one. */
  public static Namespace namespace(Program program, String text) throws UsrException {
    String path = text.strip().replaceFirst("^::", "");
    return path.isEmpty()
        ? program.getGlobalNamespace()
        : NamespaceUtils.createNamespaceHierarchy(path, null, program, SourceType.USER_DEFINED);
  }
}
