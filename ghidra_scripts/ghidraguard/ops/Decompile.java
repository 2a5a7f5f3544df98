package ghidraguard.ops;

import ghidra.app.decompiler.ClangFuncNameToken;
import ghidra.app.decompiler.ClangNode;
import ghidra.app.decompiler.ClangToken;
import ghidra.app.decompiler.ClangVariableToken;
import ghidra.app.decompiler.DecompileResults;
import ghidra.app.decompiler.DecompiledFunction;
import ghidra.program.model.listing.Function;
import ghidraguard.project.Context;
import ghidraguard.read.FunctionNames;
import ghidraguard.read.Lookup;
import ghidraguard.read.Names;
import ghidraguard.read.Rows;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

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
      Map<String, Integer> symbols,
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
          DecompileResults results = context.decompiled(function);
          DecompiledFunction code = results.getDecompiledFunction();
          return new Row(
              target,
              function.getName(),
              Names.namespace(function.getSymbol()),
              names.label(function),
              function.getEntryPoint().toString(),
              signature(code),
              code.getC(),
              symbols(results),
              null,
              null);
        },
        (target, failure) ->
            new Row(
                target,
                null,
                null,
                null,
                null,
                null,
                null,
                null,
                failure.getMessage(),
                failure.kind()));
  }

  /** Counts the tokens that stand for a function or a global, which a rename can replace. */
  private static Map<String, Integer> symbols(DecompileResults results) {
    List<ClangNode> tokens = new ArrayList<>();
    results.getCCodeMarkup().flatten(tokens);
    Map<String, Integer> counts = new TreeMap<>();
    for (ClangNode token : tokens) {
      if (token instanceof ClangFuncNameToken
          || token instanceof ClangVariableToken variable
              && variable.getSyntaxType() == ClangToken.GLOBAL_COLOR) {
        counts.merge(token.toString(), 1, Integer::sum);
      }
    }
    return counts;
  }

  /** Returns the head of the C on one line. The stored one lacks what the decompiler infers. */
  private static String signature(DecompiledFunction code) {
    return code.getSignature()
        .replaceAll("(?<=[(,])\\s+|\\s*\\R\\s*(?=[(),])|;\\s*$", "")
        .replaceAll("\\s+", " ")
        .strip();
  }
}
