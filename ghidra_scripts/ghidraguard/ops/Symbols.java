package ghidraguard.ops;

import ghidra.program.model.address.Address;
import ghidra.program.model.listing.Data;
import ghidra.program.model.listing.Program;
import ghidra.program.model.symbol.Namespace;
import ghidra.program.model.symbol.Symbol;
import ghidra.program.model.symbol.SymbolTable;
import ghidra.program.model.symbol.SymbolType;
import ghidraguard.project.Context;
import ghidraguard.wire.Kind;
import ghidraguard.wire.Table;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Sends the table of one kind of symbol. */
public final class Symbols implements ReadOp {
  record Row(
      String name,
      String address,
      String kind,
      String namespace,
      boolean isExternal,
      String sourceType,
      String value) {}

  @Override
  public Object run(Context context) {
    Program program = context.program();
    SymbolTable symbols = program.getSymbolTable();
    String kind = context.args().text("kind");
    Table table = context.request().table();
    Consumer<Symbol> add = symbol -> table.add(row(symbol, kind));
    switch (kind) {
      case "import" -> symbols.getExternalSymbols().forEach(add);
      case "export" -> {
        for (Address entry : symbols.getExternalEntryPointIterator()) {
          Stream.of(symbols.getSymbols(entry)).forEach(add);
        }
      }
      case "data" -> program.getListing().getDefinedData(true).forEach(it -> table.add(row(it)));
      case "class" -> ofType(symbols.getDefinedSymbols(), SymbolType.CLASS, add);
      case "namespace" -> ofType(symbols.getDefinedSymbols(), SymbolType.NAMESPACE, add);
      case "label" -> ofType(symbols.getAllSymbols(true), SymbolType.LABEL, add);
      case "function" -> ofType(symbols.getAllSymbols(true), SymbolType.FUNCTION, add);
      default -> throw Kind.BAD_ARGUMENT.because("unknown kind of symbol `%s`", kind);
    }
    return table.finish();
  }

  private static void ofType(Iterable<Symbol> symbols, SymbolType type, Consumer<Symbol> add) {
    for (Symbol symbol : symbols) {
      if (symbol.getSymbolType() == type) {
        add.accept(symbol);
      }
    }
  }

  private static Row row(Symbol symbol, String kind) {
    Address address = symbol.getAddress();
    return new Row(
        symbol.getName(),
        address.isMemoryAddress() || address.isExternalAddress() ? address.toString() : null,
        kind,
        parentName(symbol),
        symbol.isExternal(),
        symbol.getSource().name(),
        null);
  }

  private static Row row(Data data) {
    Symbol label = data.getPrimarySymbol();
    return new Row(
        label == null ? "" : label.getName(),
        data.getAddress().toString(),
        "data",
        label == null ? null : parentName(label),
        false,
        data.getDataType().getName(),
        data.getDefaultValueRepresentation());
  }

  private static String parentName(Symbol symbol) {
    Namespace parent = symbol.getParentNamespace();
    return parent == null || parent.isGlobal() ? null : parent.getName();
  }
}
