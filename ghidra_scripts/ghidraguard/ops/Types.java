package ghidraguard.ops;

import ghidra.program.model.data.DataType;
import ghidraguard.project.Context;
import ghidraguard.read.TypeSummary;
import ghidraguard.wire.Table;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** Sends the table of the program's types. */
public final class Types implements ReadOp {
  @Override
  public Object run(Context context) {
    List<DataType> types = new ArrayList<>();
    context.program().getDataTypeManager().getAllDataTypes(types);
    Table table = context.request().table();
    types.stream()
        .map(TypeSummary::of)
        .sorted(Comparator.comparing(TypeSummary::path))
        .forEach(table::add);
    return table.finish();
  }
}
