package ghidraguard.read;

import ghidra.program.model.address.Address;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Program;
import ghidra.program.model.symbol.Symbol;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BinaryOperator;
import java.util.stream.Stream;

/** Functions by name, and names that tell functions apart. Use one for one request. */
public final class FunctionNames {
  private final Program program;
  private final Map<Address, String> labels = new HashMap<>();
  private final Map<String, Boolean> shared = new HashMap<>();

  public FunctionNames(Program program) {
    this.program = program;
  }

  /** Returns the candidates for a name, by address. */
  public List<Function> exactly(String text) {
    List<Function> functions = new ArrayList<>();
    for (Symbol symbol : Names.related(program, text)) {
      if (symbol.getObject() instanceof Function function) {
        functions.add(function);
        // A thunk borrows its name, so it is found through the function that it leads to.
        Address[] thunks = function.getFunctionThunkAddresses(true);
        Stream.of(thunks == null ? new Address[0] : thunks)
            .map(program.getFunctionManager()::getFunctionAt)
            .forEach(functions::add);
      }
    }
    return candidates(functions, text, false);
  }

  List<Function> ignoringCase(String text) {
    return candidates(program.getFunctionManager().getFunctions(true), text, true);
  }

  /** Returns the bare name, or the qualified one if another namespace has that name too. */
  public String label(Function function) {
    return labels.computeIfAbsent(
        function.getEntryPoint(),
        unused ->
            shared.computeIfAbsent(function.getName(), this::isShared)
                ? Names.qualified(function.getSymbol())
                : function.getName());
  }

  /** Returns the label of the function that starts at an address, or null. */
  public String labelAt(Address address) {
    Function function = program.getFunctionManager().getFunctionAt(address);
    return function == null ? null : label(function);
  }

  /** Returns the label of the function that holds an address, or null. */
  public String labelAround(Address address) {
    Function function = program.getFunctionManager().getFunctionContaining(address);
    return function == null ? null : label(function);
  }

  private boolean isShared(String name) {
    return exactly(name).stream().map(it -> Names.qualified(it.getSymbol())).distinct().count() > 1;
  }

  /** A function and its thunks are one candidate: the function itself, else the first thunk. */
  private static List<Function> candidates(
      Iterable<Function> functions, String text, boolean ignoreCase) {
    Comparator<Function> byAddress = Comparator.comparing(Function::getEntryPoint);
    BinaryOperator<Function> better =
        BinaryOperator.minBy(Comparator.comparing(Function::isThunk).thenComparing(byAddress));
    Map<Address, Function> byDestination = new HashMap<>();
    for (Function function : functions) {
      if (!function.isExternal() && Names.matches(function.getSymbol(), text, ignoreCase)) {
        byDestination.merge(Thunks.past(function).getEntryPoint(), function, better);
      }
    }
    return byDestination.values().stream().sorted(byAddress).toList();
  }
}
