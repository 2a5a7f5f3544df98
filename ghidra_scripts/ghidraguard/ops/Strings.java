package ghidraguard.ops;

import ghidra.program.model.listing.Data;
import ghidraguard.project.Context;
import ghidraguard.read.Text;
import ghidraguard.wire.Table;

/** Sends the table of defined strings. */
public final class Strings implements ReadOp {
  @Override
  public Object run(Context context) {
    Table table = context.request().table();
    for (Data data : context.program().getListing().getDefinedData(true)) {
      context.request().checkRunning();
      if (mayBeText(data) && data.getValue() instanceof String value) {
        table.add(new Text(data.getAddress().toString(), value.length(), value));
      }
    }
    return table.finish();
  }

  /** Asking for a value is costly. Not every type says what class its values have. */
  private static boolean mayBeText(Data data) {
    Class<?> kind = data.getValueClass();
    return kind == null ? !data.isStructure() : kind == String.class;
  }
}
