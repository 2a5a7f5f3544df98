package ghidraguard.ops;

import ghidra.program.model.listing.Program;
import ghidra.program.model.symbol.Namespace;
import ghidra.program.model.symbol.Symbol;
import ghidra.program.model.symbol.SymbolTable;
import ghidraguard.project.Context;
import ghidraguard.read.Roles;
import ghidraguard.wire.Table;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;

/** Sends what {@link SymbolRoles} would say of every name that has a role. */
public final class AllSymbolRoles implements ReadOp {
  private final Set<String> names = new TreeSet<>();

  @Override
  public Object run(Context context) {
    Program program = context.program();
    SymbolTable symbols = program.getSymbolTable();
    symbols.getExternalSymbols().forEach(this::add);
    symbols
        .getExternalEntryPointIterator()
        .forEach(entry -> Stream.of(symbols.getSymbols(entry)).forEach(this::add));
    program.getFunctionManager().getFunctions(true).forEach(it -> add(it.getSymbol()));

    Table table = context.request().table();
    names.stream()
        .map(name -> Roles.of(program, name))
        .filter(it -> !it.roles().isEmpty())
        .forEach(table::add);
    return table.finish();
  }

  /** Adds the name with none, some and all of its namespaces. */
  private void add(Symbol symbol) {
    String full = Namespace.DELIMITER + symbol.getName(true);
    names.add(full);
    for (int at = 0; at >= 0; at = full.indexOf(Namespace.DELIMITER, at + 1)) {
      names.add(full.substring(at + Namespace.DELIMITER.length()));
    }
  }
}
