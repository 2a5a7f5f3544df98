package ghidraguard.edit;

import ghidra.app.util.NamespaceUtils;
import ghidra.program.model.address.Address;
import ghidra.program.model.listing.Program;
import ghidra.program.model.symbol.Namespace;
import ghidra.program.model.symbol.SourceType;
import ghidra.program.model.symbol.Symbol;
import ghidra.util.exception.UsrException;

/** Names and namespaces, as edits set them. */
public final class Symbols {
  private Symbols() {}

  /** Renames a symbol, and says so. */
  public static String rename(Symbol symbol, String name) throws UsrException {
    String old = symbol.getName();
    Address address = symbol.getAddress();
    symbol.setName(name, SourceType.USER_DEFINED);
    return String.format("renamed `%s` to `%s` at %s", old, name, address);
  }

  /** Finds or makes a namespace. Empty text is the global one. */
  public static Namespace namespace(Program program, String text) throws UsrException {
    String path = text.strip().replaceFirst("^::", "");
    return path.isEmpty()
        ? program.getGlobalNamespace()
        : NamespaceUtils.createNamespaceHierarchy(path, null, program, SourceType.USER_DEFINED);
  }
}
