package ghidraguard.ops;

import ghidra.app.decompiler.DecompiledFunction;
import ghidra.program.model.listing.Function;
import ghidraguard.project.Context;
import ghidraguard.read.FunctionNames;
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
          DecompiledFunction code = context.decompiled(function);
          return new Row(
              target,
              function.getName(),
              Names.namespace(function.getSymbol()),
              names.label(function),
              function.getEntryPoint().toString(),
              signature(code),
              code.getC(),
              null,
              null);
        },
        (target, failure) ->
            new Row(
                target, null, null, null, null, null, null, failure.getMessage(), failure.kind()));
  }

  /** Returns the head of the C on one line. The stored one lacks what the decompiler infers. */
  private static String signature(DecompiledFunction code) {
    return code.getSignature()
        .replaceAll("(?<=[(,])\\s+|\\s*\\R\\s*(?=[(),])|;\\s*$", "")
        .replaceAll("\\s+", " ")
        .strip();
  }
}
