package ghidraguard.ops;

import ghidra.program.model.address.Address;
import ghidra.program.model.data.StringDataInstance;
import ghidra.program.model.listing.Data;
import ghidra.program.model.listing.Listing;
import ghidra.program.model.symbol.Reference;
import ghidraguard.project.Context;
import ghidraguard.read.Listings;
import ghidraguard.read.Text;
import java.util.LinkedHashSet;
import java.util.Set;

/** Returns the strings that a function refers to, directly or through one pointer. */
public final class StringsUsed implements ReadOp {
  @Override
  public Object run(Context context) {
    Listing listing = context.program().getListing();
    Set<Text> used = new LinkedHashSet<>();
    for (Reference reference :
        Listings.referencesFrom(context.lookup().function(context.args().text("function")))) {
      Address start = reference.getToAddress();
      Data data = reference.isMemoryReference() ? listing.getDefinedDataContaining(start) : null;
      if (data != null && data.getValue() instanceof Address target) {
        start = target;
        data = listing.getDefinedDataContaining(target);
      } else if (data != null && reference.getReferenceType().isRead()) {
        // An inlined copy reads a string piece by piece.
        start = data.getAddress();
      }
      if (data != null && data.getValue() instanceof String whole) {
        used.add(textFrom(start, data, whole));
      }
    }
    return used;
  }

  /** A linker stores "PATH" as the end of "CDPATH". */
  private static Text textFrom(Address start, Data data, String whole) {
    int offset = (int) start.subtract(data.getAddress());
    StringDataInstance stored = StringDataInstance.getStringDataInstance(data);
    String tail = offset == 0 ? null : stored.getByteOffcut(offset).getStringValue();
    return tail == null
        ? new Text(data.getAddress().toString(), whole.length(), whole)
        : new Text(start.toString(), tail.length(), tail);
  }
}
