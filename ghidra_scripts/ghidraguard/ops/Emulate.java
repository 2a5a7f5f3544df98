package ghidraguard.ops;

import ghidra.program.model.listing.Function;
import ghidraguard.emulate.Machine;
import ghidraguard.emulate.Run;
import ghidraguard.project.Context;
import ghidraguard.wire.Args;

/** Runs a function's p-code on given arguments. */
public final class Emulate implements ReadOp {
  @Override
  public Object run(Context context) {
    Args args = context.args();
    Machine machine = new Machine(context.program(), context.request());
    Function function = context.lookup().function(args.text("function"));
    return new Run(machine, function, args.integer("max_steps")).on(args.objects("arguments"));
  }
}
