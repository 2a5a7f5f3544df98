package ghidraguard.read;

import ghidra.program.model.address.Address;
import ghidra.program.model.data.StringDataInstance;
import ghidra.program.model.listing.Data;
import ghidra.program.model.listing.Library;
import ghidra.program.model.listing.Listing;
import ghidra.program.model.listing.Program;
import ghidra.program.model.symbol.Namespace;
import ghidra.program.model.symbol.Reference;
import ghidra.program.model.symbol.Symbol;
import ghidra.program.model.symbol.SymbolTable;
import ghidra.program.model.symbol.SymbolType;
import ghidraguard.project.Context;
import ghidraguard.wire.Kind;
import ghidraguard.wire.Table;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Tables of symbols, strings and libraries. */
public final class Symbols {
  record Row(
      String name,
      String address,
      String kind,
      String namespace,
      boolean isExternal,
      String sourceType,
      String value) {}

  record Text(String address, int length, String value) {}

  private Symbols() {}

  /** Sends the table of defined strings. */
  public static Object strings(Context context) {
    Table table = context.request().table();
    for (Data data : context.program().getListing().getDefinedData(true)) {
      context.request().checkRunning();
      if (mayBeText(data) && data.getValue() instanceof String value) {
        table.add(new Text(data.getAddress().toString(), value.length(), value));
      }
    }
    return table.finish();
  }

  /** Returns the strings that a function refers to, directly or through one pointer. */
  public static Object stringsUsed(Context context) {
    Listing listing = context.program().getListing();
    Set<Text> used = new LinkedHashSet<>();
    for (Reference reference :
        Xrefs.fromBody(Lookup.forReading(context).function(context.args().text("function")))) {
      Address start = reference.getToAddress();
      Data data = reference.isMemoryReference() ? listing.getDefinedDataContaining(start) : null;
      if (data != null && data.getValue() instanceof Address target) {
        start = target;
        data = listing.getDefinedDataContaining(target);
      } else if (data != null && reference.getReferenceType().isRead()) {
        // An inlined copy reads a string piece by piece.
        start = data.getAddress();
      }
      if (data != null && data.getValue() instanceof String whole) {
        used.add(textFrom(start, data, whole));
      }
    }
    return used;
  }

  /** Returns the names of the libraries that the program needs. */
  public static Object libraries(Context context) {
    return Stream.of(context.program().getExternalManager().getExternalLibraryNames())
        .filter(name -> !name.equals(Library.UNKNOWN))
        .sorted()
        .toList();
  }

  /** Sends the table of one kind of symbol. */
  public static Object list(Context context) {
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

  /** A linker stores "PATH" as the end of "CDPATH". */
  private static Text textFrom(Address start, Data data, String whole) {
    int offset = (int) start.subtract(data.getAddress());
    StringDataInstance stored = StringDataInstance.getStringDataInstance(data);
    String tail = offset == 0 ? null : stored.getByteOffcut(offset).getStringValue();
    return tail == null
        ? new Text(data.getAddress().toString(), whole.length(), whole)
        : new Text(start.toString(), tail.length(), tail);
  }

  /** Asking for a value is costly. Not every type says what class its values have. */
  private static boolean mayBeText(Data data) {
    Class<?> kind = data.getValueClass();
    return kind == null ? !data.isStructure() : kind == String.class;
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
