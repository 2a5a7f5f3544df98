package ghidraguard.ops;

import ghidra.program.model.address.Address;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Program;
import ghidra.program.model.symbol.Reference;
import ghidraguard.cpp.VirtualCalls;
import ghidraguard.project.Context;
import ghidraguard.read.FunctionNames;
import ghidraguard.read.Import;
import ghidraguard.read.Listings;
import ghidraguard.read.Lookup;
import ghidraguard.read.Rows;
import ghidraguard.wire.Kind;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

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

  /** One of Ghidra's references, or a possible target of a virtual call. */
  private record Link(Address from, Address to, String type, boolean isPrimary) {
    Link(Reference it) {
      this(it.getFromAddress(), it.getToAddress(), it.getReferenceType().getName(), it.isPrimary());
    }

    Link(VirtualCalls.Site site, Address to) {
      this(site.address(), to, "POSSIBLE_CALL", false);
    }

    boolean isKnownCall(Program program) {
      return Stream.of(program.getReferenceManager().getReferencesFrom(from))
          .anyMatch(it -> it.getToAddress().equals(to) && it.getReferenceType().isFlow());
    }
  }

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
    VirtualCalls virtualCalls = new VirtualCalls(program, context.request());
    return Rows.each(
        context.request(),
        context.args().texts("targets"),
        text -> {
          Lookup.Target target = lookup.target(text);
          List<Link> links = new ArrayList<>();
          (incoming ? to(program, target.address()) : from(program, target))
              .forEach(it -> links.add(new Link(it)));
          (incoming
                  ? possibleTo(virtualCalls, target)
                  : possibleFrom(program, virtualCalls, target))
              .filter(link -> !link.isKnownCall(program))
              .forEach(links::add);
          List<Entry> entries = links.stream().map(link -> entry(program, names, link)).toList();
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

  private static Stream<Link> possibleTo(VirtualCalls calls, Lookup.Target target) {
    return calls.to(target.address()).stream().map(site -> new Link(site, target.address()));
  }

  private static Stream<Link> possibleFrom(
      Program program, VirtualCalls calls, Lookup.Target target) {
    return calls.in(program.getFunctionManager().getFunctionContaining(target.address())).stream()
        .filter(site -> target.function() != null || site.address().equals(target.address()))
        .flatMap(site -> site.targets().stream().map(to -> new Link(site, to)));
  }

  private static Entry entry(Program program, FunctionNames names, Link link) {
    Function function = program.getFunctionManager().getFunctionContaining(link.from());
    return new Entry(
        link.from().toString(),
        link.to().toString(),
        link.type(),
        link.isPrimary(),
        function == null ? null : names.label(function),
        function == null ? null : function.getEntryPoint().toString());
  }
}
