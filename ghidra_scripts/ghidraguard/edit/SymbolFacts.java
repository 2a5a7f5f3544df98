package ghidraguard.edit;

import com.google.gson.JsonElement;
import ghidra.program.model.address.Address;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Program;
import ghidra.program.model.symbol.Namespace;
import ghidra.program.model.symbol.SourceType;
import ghidra.program.model.symbol.Symbol;
import ghidra.program.model.symbol.SymbolTable;
import ghidra.program.model.symbol.SymbolType;
import ghidra.util.exception.UsrException;
import ghidraguard.wire.Kind;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;

/** The name at an address. One that Ghidra makes up counts as none. */
record SymbolFacts(Program program, Address address) implements Facts.Writable {
  @Override
  public Map<String, JsonElement> read() {
    Map<String, JsonElement> facts = new TreeMap<>();
    Symbol symbol = program.getSymbolTable().getPrimarySymbol(address);
    if (symbol == null) {
      return facts;
    }
    boolean isNamed = symbol.getSource() != SourceType.DEFAULT;
    if (isNamed) {
      Facts.put(facts, "name", symbol.getName());
      Facts.put(facts, "source", symbol.getSource().name());
    }
    // A thunk without a name shows the namespace of the function that it leads to.
    boolean borrows =
        !isNamed && symbol.getObject() instanceof Function function && function.isThunk();
    if (!borrows && !symbol.getParentNamespace().isGlobal()) {
      Facts.put(facts, "namespace", symbol.getParentNamespace().getName(true));
    }
    return facts;
  }

  @Override
  public void write(Map<String, JsonElement> wanted) throws UsrException {
    String name = Facts.text(wanted, "name");
    SourceType source =
        name == null
            ? SourceType.DEFAULT
            : SourceType.valueOf(
                Objects.requireNonNullElse(Facts.text(wanted, "source"), "USER_DEFINED"));
    SymbolTable symbols = program.getSymbolTable();
    Symbol symbol = symbols.getPrimarySymbol(address);
    boolean isLabel =
        symbol == null || symbol.getSymbolType() == SymbolType.LABEL && !symbol.isExternal();
    if (isLabel && name == null) {
      removeLabel(symbol, wanted);
      return;
    }
    if (symbol == null || symbol.isDynamic()) {
      symbol = symbols.createLabel(address, name, source);
    }
    symbol.setName(name == null ? "" : name, source);
    if (name != null && symbol.getSource() != source) {
      symbol.setSource(source);
    }
    String namespace = Facts.text(wanted, "namespace");
    if (!Objects.equals(namespace, Facts.text(read(), "namespace"))) {
      move(symbol, Objects.requireNonNullElse(namespace, ""));
    }
  }

  /** A method's class that went with its last member comes back as a class. */
  private void move(Symbol symbol, String path) throws UsrException {
    Namespace former = symbol.getParentNamespace();
    Namespace next = Symbols.namespace(program, path);
    boolean isMethod = symbol.getObject() instanceof Function function && Symbols.hasThis(function);
    boolean isNew =
        !program.getSymbolTable().getSymbols(next).hasNext()
            && next.getSymbol().getSource() == SourceType.USER_DEFINED;
    symbol.setNamespace(isMethod && isNew ? Classes.asClass(next) : next);
    Symbols.removeIfEmpty(former);
  }

  private void removeLabel(Symbol label, Map<String, JsonElement> wanted) {
    if (wanted.containsKey("namespace")) {
      throw Kind.BUSY.because("the label at %s has since been moved into a namespace", address);
    }
    if (label != null && !label.isDynamic()) {
      Namespace former = label.getParentNamespace();
      label.delete();
      Symbols.removeIfEmpty(former);
    }
  }
}
