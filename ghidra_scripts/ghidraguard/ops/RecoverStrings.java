package ghidraguard.ops;

import ghidra.program.model.mem.MemoryAccessException;
import ghidraguard.emulate.HiddenStrings;
import ghidraguard.emulate.Machine;
import ghidraguard.project.Context;
import ghidraguard.wire.Table;

/** Sends the table of the strings that code builds or decodes. */
public final class RecoverStrings implements ReadOp {
  @Override
  public Object run(Context context) throws MemoryAccessException {
    HiddenStrings strings = new HiddenStrings(new Machine(context.program(), context.request()));
    Table table = context.request().table();
    if (context.args().has("function")) {
      strings.sendOf(context.lookup().function(context.args().text("function")), table);
    } else {
      strings.sendAll(table);
    }
    return table.finish();
  }
}
