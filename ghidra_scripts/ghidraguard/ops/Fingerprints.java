package ghidraguard.ops;

import ghidra.program.model.listing.Function;
import ghidraguard.project.Context;
import ghidraguard.read.Fingerprint;
import ghidraguard.wire.Table;
import java.security.NoSuchAlgorithmException;

/** Sends a row for each function, apart from the stubs of imports. */
public final class Fingerprints implements ReadOp {
  @Override
  public Object run(Context context) throws NoSuchAlgorithmException {
    Table table = context.request().table();
    for (Function function : context.program().getFunctionManager().getFunctions(true)) {
      if (!function.isThunk() || !function.getThunkedFunction(true).isExternal()) {
        table.add(Fingerprint.of(function));
      }
    }
    return table.finish();
  }
}
