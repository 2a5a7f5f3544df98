package ghidraguard.read;

import ghidra.program.model.listing.Function;

/** A function, as a row of a table. */
public record FunctionSummary(
    String name,
    String namespace,
    String label,
    String address,
    long size,
    String signature,
    String callingConvention,
    boolean isThunk,
    boolean isExternal,
    String destination) {
  /** Summarises a function. */
  public static FunctionSummary of(Function function, FunctionNames names) {
    return new FunctionSummary(
        function.getName(),
        Names.namespace(function.getSymbol()),
        names.label(function),
        function.getEntryPoint().toString(),
        function.isExternal() ? 0 : function.getBody().getNumAddresses(),
        signature(function),
        function.getCallingConventionName(),
        function.isThunk(),
        function.isExternal(),
        function.isThunk() ? function.getThunkedFunction(true).getEntryPoint().toString() : null);
  }

  public static String signature(Function function) {
    return function.getSignature().getPrototypeString();
  }
}
