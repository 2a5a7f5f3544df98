package ghidraguard.read;

import ghidra.program.model.address.Address;
import ghidra.program.model.address.AddressSetView;
import ghidra.program.model.block.BasicBlockModel;
import ghidra.program.model.block.CodeBlock;
import ghidra.program.model.block.CodeBlockIterator;
import ghidra.program.model.block.CodeBlockReference;
import ghidra.program.model.block.CodeBlockReferenceIterator;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.FunctionManager;
import ghidra.program.model.symbol.FlowType;
import ghidra.program.model.symbol.RefType;
import ghidra.program.model.symbol.Reference;
import ghidra.util.exception.CancelledException;
import ghidraguard.project.Context;
import ghidraguard.wire.Table;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/** Control flow inside functions and calls between them. */
public final class Graphs {
  record Block(String start, String end, long size) {}

  record Edge(String source, String target, String kind) {}

  record Flow(
      String target,
      boolean ok,
      String function,
      String address,
      Integer blockCount,
      Integer edgeCount,
      List<Block> blocks,
      List<Edge> edges,
      String error,
      String errorKind) {}

  record Caller(String name, String label, String address, List<String> callees) {}

  private Graphs() {}

  /** Returns the basic blocks and edges of each function. */
  public static Object controlFlow(Context context) {
    Lookup lookup = Lookup.forReading(context);
    return Rows.each(
        context,
        context.args().texts("functions"),
        target -> flow(context, target, lookup.function(target)),
        (target, failure) ->
            new Flow(
                target,
                false,
                null,
                null,
                null,
                null,
                List.of(),
                List.of(),
                failure.getMessage(),
                failure.kind()));
  }

  /** Sends the table of who calls whom. */
  public static Object calls(Context context) {
    FunctionNames names = new FunctionNames(context.program());
    Table table = context.request().table();
    for (Function function : Functions.all(context.program())) {
      table.add(
          new Caller(
              function.getName(),
              names.label(function),
              function.getEntryPoint().toString(),
              callees(function).stream().map(Address::toString).toList()));
    }
    return table.finish();
  }

  /** A jump to another function is a tail call, and counts; taking its address does not. */
  private static Set<Address> callees(Function caller) {
    Set<Address> callees = new TreeSet<>();
    if (caller.isThunk()) {
      callees.add(caller.getThunkedFunction(false).getEntryPoint());
      return callees;
    }
    FunctionManager functions = caller.getProgram().getFunctionManager();
    for (Reference reference : Xrefs.fromBody(caller)) {
      RefType type = reference.getReferenceType();
      Address to = reference.getToAddress();
      boolean transfers = type.isCall() || type.isJump() && !to.equals(caller.getEntryPoint());
      if (transfers && functions.getFunctionAt(to) != null) {
        callees.add(to);
      }
    }
    return callees;
  }

  private static Flow flow(Context context, String target, Function function)
      throws CancelledException {
    AddressSetView body = function.getBody();
    List<Block> blocks = new ArrayList<>();
    List<Edge> edges = new ArrayList<>();
    CodeBlockIterator found =
        new BasicBlockModel(context.program()).getCodeBlocksContaining(body, context.monitor());
    while (found.hasNext()) {
      CodeBlock block = found.next();
      String start = block.getFirstStartAddress().toString();
      blocks.add(new Block(start, block.getMaxAddress().toString(), block.getNumAddresses()));
      CodeBlockReferenceIterator exits = block.getDestinations(context.monitor());
      while (exits.hasNext()) {
        CodeBlockReference exit = exits.next();
        Address to = exit.getDestinationAddress();
        if (!exit.getFlowType().isCall() && body.contains(to)) {
          edges.add(new Edge(start, to.toString(), kind(exit.getFlowType())));
        }
      }
    }
    return new Flow(
        target,
        true,
        new FunctionNames(context.program()).label(function),
        function.getEntryPoint().toString(),
        blocks.size(),
        edges.size(),
        blocks,
        edges,
        null,
        null);
  }

  private static String kind(FlowType flow) {
    if (flow.isFallthrough()) {
      return "fall_through";
    }
    if (flow.isComputed()) {
      return "indirect";
    }
    return flow.isConditional() ? "conditional" : "unconditional";
  }
}
