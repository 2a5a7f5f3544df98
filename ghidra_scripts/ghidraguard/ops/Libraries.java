package ghidraguard.ops;

import ghidra.program.model.listing.Library;
import ghidraguard.project.Context;
import java.util.stream.Stream;

/** Returns the names of the libraries that the program needs. */
public final class Libraries implements ReadOp {
  @Override
  public Object run(Context context) {
    return Stream.of(context.program().getExternalManager().getExternalLibraryNames())
        .filter(name -> !name.equals(Library.UNKNOWN))
        .sorted()
        .toList();
  }
}
