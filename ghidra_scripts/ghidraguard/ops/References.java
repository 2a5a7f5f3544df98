package ghidraguard.ops;

import ghidra.program.model.address.Address;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Program;
import ghidra.program.model.symbol.Reference;
import ghidraguard.cpp.VirtualCalls;
import ghidraguard.project.Context;
import ghidraguard.wire.Table;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/** Sends the table of what refers to each function and each piece of data. It holds no name. */
public final class References implements ReadOp {
  /** A reference is its two ends, its type, whether it is primary, and the function that has it. */
  record Row(String address, List<List<Object>> references) {}

  @Override
  public Object run(Context context) {
    Program program = context.program();
    Set<Address> targets = new TreeSet<>();
    program.getFunctionManager().getFunctions(true).forEach(it -> targets.add(it.getEntryPoint()));
    for (Address target :
        program.getReferenceManager().getReferenceDestinationIterator(program.getMemory(), true)) {
      context.request().checkRunning();
      if (program.getListing().getInstructionContaining(target) == null) {
        targets.add(target);
      }
    }

    // Virtual calls refer to these too, and are too costly to look for before anyone asks.
    targets.removeAll(new VirtualCalls(program, context.request()).hierarchy().methods());

    Table table = context.request().table();
    for (Address target : targets) {
      if (program.getMemory().contains(target)) {
        List<Reference> references = Xrefs.to(program, target);
        table.add(
            new Row(target.toString(), references.stream().map(it -> row(program, it)).toList()));
      }
    }
    return table.finish();
  }

  private static List<Object> row(Program program, Reference reference) {
    Function function =
        program.getFunctionManager().getFunctionContaining(reference.getFromAddress());
    return Arrays.asList(
        reference.getFromAddress().toString(),
        reference.getToAddress().toString(),
        reference.getReferenceType().getName(),
        reference.isPrimary(),
        function == null ? null : function.getEntryPoint().toString());
  }
}
