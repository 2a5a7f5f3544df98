package ghidraguard.ops;

import ghidraguard.project.Context;
import ghidraguard.structs.Field;
import ghidraguard.structs.UseFinder;
import ghidraguard.wire.Table;

/** Sends the table of the reads and writes of a struct's field, by address. */
public final class FieldUses implements ReadOp {
  @Override
  public Object run(Context context) {
    Field field =
        Field.of(context.program(), context.args().text("struct"), context.args().text("field"));
    Table table = context.request().table();
    UseFinder.find(context, field).forEach(table::add);
    return table.finish();
  }
}
