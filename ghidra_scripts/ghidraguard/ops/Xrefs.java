package ghidraguard.ops;

import ghidra.program.model.address.Address;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Program;
import ghidra.program.model.symbol.Reference;
import ghidraguard.project.Context;
import ghidraguard.read.FunctionNames;
import ghidraguard.read.Import;
import ghidraguard.read.Listings;
import ghidraguard.read.Lookup;
import ghidraguard.read.Rows;
import ghidraguard.wire.Kind;
import java.util.ArrayList;
import java.util.List;

/** Lists the references to or from each target. */
public final class Xrefs implements ReadOp {
  record Entry(
      String fromAddress,
      String toAddress,
      String refType,
      boolean isPrimary,
      String fromFunction,
      String fromFunctionAddress) {}

  record Row(
      String target,
      String program,
      String resolvedAddress,
      String resolvedKind,
      String error,
      int total,
      int returned,
      List<Entry> xrefs) {}

  @Override
  public Object run(Context context) {
    boolean incoming =
        switch (context.args().text("direction")) {
          case "to" -> true;
          case "from" -> false;
          default -> throw Kind.BAD_ARGUMENT.because("`direction` must be `to` or `from`");
        };
    Program program = context.program();
    Lookup lookup = context.lookup();
    FunctionNames names = new FunctionNames(program);
    return Rows.each(
        context.request(),
        context.args().texts("targets"),
        text -> {
          Lookup.Target target = lookup.target(text);
          List<Entry> entries =
              (incoming ? to(program, target.address()) : from(program, target))
                  .stream().map(reference -> entry(program, names, reference)).toList();
          String address = target.address().toString();
          int count = entries.size();
          return new Row(text, null, address, target.kind(), null, count, count, entries);
        },
        (text, failure) -> new Row(text, null, null, null, failure.getMessage(), 0, 0, List.of()));
  }

  static List<Reference> to(Program program, Address target) {
    Import imported = Import.at(program, target);
    if (imported != null) {
      return imported.references();
    }
    List<Reference> references = new ArrayList<>();
    program.getReferenceManager().getReferencesTo(target).forEach(references::add);
    return references;
  }

  private static List<Reference> from(Program program, Lookup.Target target) {
    return target.function() == null
        ? List.of(program.getReferenceManager().getReferencesFrom(target.address()))
        : Listings.referencesFrom(target.function());
  }

  private static Entry entry(Program program, FunctionNames names, Reference reference) {
    Address from = reference.getFromAddress();
    Function function = program.getFunctionManager().getFunctionContaining(from);
    return new Entry(
        from.toString(),
        reference.getToAddress().toString(),
        reference.getReferenceType().getName(),
        reference.isPrimary(),
        function == null ? null : names.label(function),
        function == null ? null : function.getEntryPoint().toString());
  }
}
