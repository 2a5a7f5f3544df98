package ghidraguard.ops;

import ghidra.program.model.address.Address;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Program;
import ghidra.program.model.symbol.Symbol;
import ghidraguard.project.Context;
import ghidraguard.read.FunctionNames;
import ghidraguard.read.Names;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Tells what a program does with each name: export it, import it, or hold a function of it. */
public final class SymbolRoles implements ReadOp {
  record Answer(String internalName, List<Roles> symbols) {}

  record Roles(
      String name,
      List<String> roles,
      String address,
      String library,
      String thunkTarget,
      String thunkLibrary,
      boolean isThunk) {}

  @Override
  public Object run(Context context) {
    Program program = context.program();
    return new Answer(
        program.getName(),
        context.args().texts("names").stream().map(name -> roles(program, name)).toList());
  }

  private static Roles roles(Program program, String name) {
    List<Symbol> symbols = Names.symbols(program, name);
    Optional<Address> exported =
        symbols.stream().filter(Symbol::isExternalEntryPoint).map(Symbol::getAddress).findFirst();
    Optional<Symbol> imported =
        symbols.stream().filter(symbol -> symbol.getAddress().isExternalAddress()).findFirst();
    Optional<Function> function = new FunctionNames(program).exactly(name).stream().findFirst();

    List<String> roles = new ArrayList<>();
    exported.ifPresent(unused -> roles.add("export"));
    imported.ifPresent(unused -> roles.add("import"));
    function.ifPresent(unused -> roles.add("function"));

    Optional<Function> destination = function.map(thunk -> thunk.getThunkedFunction(true));
    return new Roles(
        name,
        roles,
        exported
            .or(() -> function.map(Function::getEntryPoint))
            .map(Address::toString)
            .orElse(null),
        imported.map(SymbolRoles::library).orElse(null),
        destination.map(Function::getName).orElse(null),
        destination
            .filter(Function::isExternal)
            .map(external -> library(external.getSymbol()))
            .orElse(null),
        destination.isPresent());
  }

  private static String library(Symbol external) {
    return external.getPath()[0];
  }
}
