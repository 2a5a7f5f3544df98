package ghidraguard.ops;

import ghidra.program.model.address.Address;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Program;
import ghidra.program.model.symbol.Reference;
import ghidraguard.flow.Sites;
import ghidraguard.project.Context;
import ghidraguard.read.FunctionNames;
import ghidraguard.read.Import;
import ghidraguard.read.Lookup;
import ghidraguard.read.Thunks;
import ghidraguard.wire.Failure;
import ghidraguard.wire.Kind;
import ghidraguard.wire.Table;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/** Sends each call of some functions, with its arguments. Only their callers are decompiled. */
public final class CallSites implements ReadOp {
  record Row(
      String caller, String address, String callee, String code, List<Sites.Argument> arguments) {}

  @Override
  public Object run(Context context) throws Exception {
    Program program = context.program();
    Set<Function> wanted = wanted(context);
    Set<Function> callers = new TreeSet<>(Comparator.comparing(Function::getEntryPoint));
    Set<Address> unread = new TreeSet<>();
    for (Reference use : wanted.stream().flatMap(it -> uses(it).stream()).toList()) {
      Function caller = program.getFunctionManager().getFunctionContaining(use.getFromAddress());
      if (caller != null && !caller.isThunk()) {
        callers.add(caller);
      } else if (caller == null && use.getReferenceType().isCall()) {
        unread.add(use.getFromAddress());
      }
    }
    context.monitor().initialize(callers.size());
    context.monitor().setMessage("Decompiling the callers");

    FunctionNames names = new FunctionNames(program);
    Table table = context.request().table();
    AllCores.each(
        context,
        List.copyOf(callers),
        caller -> Sites.of(context.markup(caller), wanted),
        (caller, sites) -> {
          if (sites == null) {
            unread.add(caller.getEntryPoint());
          } else {
            String label = names.label(caller);
            sites.forEach(
                it ->
                    table.add(
                        new Row(label, it.address(), it.callee(), it.code(), it.arguments())));
          }
        });
    if (!unread.isEmpty()) {
      context
          .request()
          .warn(
              "decompile_failed",
              "calls are missing from %d places that are in no function or do not decompile, such"
                  + " as %s; list_xrefs_to shows them",
              unread.size(),
              unread.iterator().next());
    }
    return table.finish();
  }

  /** A list of suspects is worth asking about though the program lacks some. */
  private static Set<Function> wanted(Context context) {
    Set<Function> wanted = new HashSet<>();
    List<Failure> failures = new ArrayList<>();
    for (String text : context.args().texts("functions")) {
      try {
        wanted.add(callee(context, text));
      } catch (Failure failure) {
        failures.add(failure);
      }
    }
    if (wanted.isEmpty()) {
      throw failures.isEmpty() ? Kind.BAD_ARGUMENT.because("`function` is empty") : failures.get(0);
    }
    failures.forEach(it -> context.request().warn("not_found", "%s", it.getMessage()));
    return wanted;
  }

  private static Function callee(Context context, String text) {
    Lookup.Target target = context.lookup().target(text);
    Function function =
        context.program().getFunctionManager().getReferencedFunction(target.address());
    if (function == null) {
      throw Kind.NOT_FOUND.because("`%s` is no function; list_xrefs_to shows its uses", text);
    }
    return Thunks.past(function);
  }

  private static List<Reference> uses(Function function) {
    Program program = function.getProgram();
    List<Reference> uses = new ArrayList<>();
    Thunks.entries(function)
        .forEach(entry -> program.getReferenceManager().getReferencesTo(entry).forEach(uses::add));
    Import imported = Import.at(program, function.getEntryPoint());
    uses.addAll(imported == null ? List.of() : imported.references());
    return uses;
  }
}
