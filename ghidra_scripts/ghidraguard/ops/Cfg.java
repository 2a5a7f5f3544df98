package ghidraguard.ops;

import ghidra.program.model.address.Address;
import ghidra.program.model.address.AddressSetView;
import ghidra.program.model.block.BasicBlockModel;
import ghidra.program.model.block.CodeBlock;
import ghidra.program.model.block.CodeBlockIterator;
import ghidra.program.model.block.CodeBlockReference;
import ghidra.program.model.block.CodeBlockReferenceIterator;
import ghidra.program.model.listing.Function;
import ghidra.program.model.symbol.FlowType;
import ghidra.util.exception.CancelledException;
import ghidraguard.project.Context;
import ghidraguard.read.FunctionNames;
import ghidraguard.read.Lookup;
import ghidraguard.read.Rows;
import java.util.ArrayList;
import java.util.List;

/** Returns the basic blocks and edges of each function. */
public final class Cfg implements ReadOp {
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

  @Override
  public Object run(Context context) {
    Lookup lookup = context.lookup();
    return Rows.each(
        context.request(),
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
