package ghidraguard.read;

import ghidra.program.model.address.Address;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Program;
import ghidra.program.model.symbol.Symbol;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** What a program does with a name: export it, import it, or hold a function of it. */
public record Roles(
    String name,
    List<String> roles,
    String address,
    String library,
    String thunkTarget,
    String thunkLibrary,
    boolean isThunk) {

  /** The roles are empty if the program has no such name. */
  public static Roles of(Program program, String name) {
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
        imported.map(Roles::library).orElse(null),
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
