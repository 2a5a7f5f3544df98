package ghidraguard.read;

import ghidra.program.model.address.Address;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.FunctionManager;
import ghidra.program.model.listing.Program;
import ghidraguard.project.Context;
import ghidraguard.wire.Kind;
import ghidraguard.wire.Table;
import java.util.ArrayList;
import java.util.List;

/** Lists and finds functions. */
public final class Functions {
  record Summary(
      String name,
      String namespace,
      String label,
      String address,
      long size,
      String signature,
      String callingConvention,
      boolean isThunk,
      boolean isExternal) {}

  record Detail(
      String name,
      String namespace,
      String label,
      String address,
      long size,
      String signature,
      String callingConvention,
      boolean isThunk,
      boolean isExternal,
      String queriedAddress,
      boolean isEntryPoint) {}

  private Functions() {}

  /** Sends the table of all functions. */
  public static Object list(Context context) {
    FunctionNames names = new FunctionNames(context.program());
    Table table = context.request().table();
    all(context.program()).forEach(function -> table.add(summary(function, names)));
    return table.finish();
  }

  /** Describes the function that a name or an entry address stands for. */
  public static Object find(Context context) {
    Function function = Lookup.forReading(context).function(context.args().text("function"));
    return summary(function, new FunctionNames(context.program()));
  }

  /** Describes the function that holds an address. */
  public static Object at(Context context) {
    Address address = Lookup.forReading(context).address(context.args().text("address"));
    FunctionManager functions = context.program().getFunctionManager();
    Function function =
        address.isExternalAddress()
            ? functions.getFunctionAt(address)
            : functions.getFunctionContaining(address);
    if (function == null) {
      throw Kind.NOT_FOUND.because("no function contains `%s`", address);
    }
    Summary it = summary(function, new FunctionNames(context.program()));
    return new Detail(
        it.name(),
        it.namespace(),
        it.label(),
        it.address(),
        it.size(),
        it.signature(),
        it.callingConvention(),
        it.isThunk(),
        it.isExternal(),
        address.toString(),
        address.equals(function.getEntryPoint()));
  }

  /** Returns the functions in memory by address, then the imported ones. */
  static List<Function> all(Program program) {
    List<Function> functions = new ArrayList<>();
    program.getFunctionManager().getFunctions(true).forEach(functions::add);
    program.getFunctionManager().getExternalFunctions().forEach(functions::add);
    return functions;
  }

  static String signature(Function function) {
    return function.getSignature().getPrototypeString();
  }

  private static Summary summary(Function function, FunctionNames names) {
    return new Summary(
        function.getName(),
        Names.namespace(function.getSymbol()),
        names.label(function),
        function.getEntryPoint().toString(),
        function.isExternal() ? 0 : function.getBody().getNumAddresses(),
        signature(function),
        function.getCallingConventionName(),
        function.isThunk(),
        function.isExternal());
  }
}
