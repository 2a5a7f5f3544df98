package ghidraguard.ops;

import ghidra.program.model.address.Address;
import ghidra.program.model.mem.Memory;
import ghidra.program.model.mem.MemoryAccessException;
import ghidraguard.project.Context;
import ghidraguard.read.Lookup;
import ghidraguard.read.Rows;
import ghidraguard.wire.Args;
import ghidraguard.wire.Kind;
import java.util.HexFormat;

/** Reads each of the requested ranges. */
public final class Bytes implements ReadOp {
  private static final int MAX_READ = 4096;

  record Read(
      String target,
      String address,
      Long requestedSize,
      Integer size,
      String hex,
      String ascii,
      String error,
      String errorKind) {}

  @Override
  public Object run(Context context) {
    Lookup lookup = context.lookup();
    return Rows.each(
        context.request(),
        context.args().objects("reads"),
        read -> readOne(context.program().getMemory(), lookup, read),
        (read, failure) ->
            new Read(
                read.text("target"),
                null,
                null,
                null,
                null,
                null,
                failure.getMessage(),
                failure.kind()));
  }

  private static Read readOne(Memory memory, Lookup lookup, Args read) {
    Address address = lookup.target(read.text("target")).address();
    long size = lookup.size(read.text("size"), address);
    if (size > MAX_READ) {
      throw Kind.BAD_ARGUMENT.because(
          "`size` must be between 1 and the cap of %d; read in several parts", MAX_READ);
    }
    byte[] buffer = new byte[(int) size];
    int length;
    try {
      length = memory.getBytes(address, buffer);
    } catch (MemoryAccessException e) {
      throw Kind.NOT_FOUND.because("the program holds no bytes at `%s`", address);
    }
    StringBuilder ascii = new StringBuilder();
    for (int i = 0; i < length; i++) {
      ascii.append(buffer[i] >= ' ' && buffer[i] <= '~' ? (char) buffer[i] : '.');
    }
    String hex = HexFormat.of().formatHex(buffer, 0, length);
    return new Read(
        read.text("target"), address.toString(), size, length, hex, ascii.toString(), null, null);
  }
}
