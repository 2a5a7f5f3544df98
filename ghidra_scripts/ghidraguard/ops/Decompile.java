package ghidraguard.ops;

import ghidra.program.model.listing.Function;
import ghidraguard.project.Context;
import ghidraguard.read.FunctionNames;
import ghidraguard.read.FunctionSummary;
import ghidraguard.read.Lookup;
import ghidraguard.read.Names;
import ghidraguard.read.Rows;

/** Decompiles the functions that the request names. */
public final class Decompile implements ReadOp {
  record Row(
      String target,
      String name,
      String namespace,
      String label,
      String address,
      String signature,
      String c,
      String error,
      String errorKind) {}

  @Override
  public Object run(Context context) {
    Lookup lookup = context.lookup();
    FunctionNames names = new FunctionNames(context.program());
    return Rows.each(
        context.request(),
        context.args().texts("functions"),
        target -> {
          Function function = lookup.function(target);
          return new Row(
              target,
              function.getName(),
              Names.namespace(function.getSymbol()),
              names.label(function),
              function.getEntryPoint().toString(),
              FunctionSummary.signature(function),
              context.code(function),
              null,
              null);
        },
        (target, failure) ->
            new Row(
                target, null, null, null, null, null, null, failure.getMessage(), failure.kind()));
  }
}
