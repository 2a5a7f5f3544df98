package ghidraguard.ops;

import ghidra.program.model.listing.Function;
import ghidraguard.project.Context;
import ghidraguard.read.Fingerprint;
import ghidraguard.read.FunctionNames;
import ghidraguard.wire.Table;
import java.security.NoSuchAlgorithmException;

/** Sends a row for each function that has code of its own. */
public final class Fingerprints implements ReadOp {
  @Override
  public Object run(Context context) throws NoSuchAlgorithmException {
    FunctionNames names = new FunctionNames(context.program());
    Table table = context.request().table();
    for (Function function : context.program().getFunctionManager().getFunctions(true)) {
      if (!function.isThunk()) {
        table.add(new Fingerprint(context.program()).of(function, names.label(function)));
      }
    }
    return table.finish();
  }
}
