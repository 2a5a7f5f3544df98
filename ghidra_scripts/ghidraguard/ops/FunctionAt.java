package ghidraguard.ops;

import ghidra.program.model.address.Address;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.FunctionManager;
import ghidraguard.project.Context;
import ghidraguard.read.FunctionNames;
import ghidraguard.read.FunctionSummary;
import ghidraguard.wire.Kind;

/** Describes the function that holds an address. */
public final class FunctionAt implements ReadOp {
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

  @Override
  public Object run(Context context) {
    Address address = context.lookup().address(context.args().text("address"));
    FunctionManager functions = context.program().getFunctionManager();
    Function function =
        address.isExternalAddress()
            ? functions.getFunctionAt(address)
            : functions.getFunctionContaining(address);
    if (function == null) {
      throw Kind.NOT_FOUND.because("no function contains `%s`", address);
    }
    FunctionSummary it = FunctionSummary.of(function, new FunctionNames(context.program()));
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
}
