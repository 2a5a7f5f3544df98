package ghidraguard.ops;

import ghidra.program.model.listing.Function;
import ghidraguard.project.Context;
import ghidraguard.read.CodeLines;

/** Tells which instruction each line of a function's C comes from. */
public final class Lines implements ReadOp {
  record Row(int line, String address) {}

  @Override
  public Object run(Context context) {
    Function function = context.lookup().function(context.args().text("function"));
    return CodeLines.of(context.markup(function)).stream()
        .map(line -> new Row(line.number(), line.address().toString()))
        .toList();
  }
}
