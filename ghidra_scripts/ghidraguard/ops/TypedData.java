package ghidraguard.ops;

import ghidra.program.model.address.Address;
import ghidra.program.model.data.DataType;
import ghidra.program.model.listing.Data;
import ghidra.program.model.listing.Program;
import ghidra.program.model.mem.MemoryAccessException;
import ghidraguard.project.Context;
import ghidraguard.read.TypeNames;
import ghidraguard.structs.Values;
import ghidraguard.wire.Args;
import ghidraguard.wire.Kind;
import java.util.ArrayList;
import java.util.List;

/** Reads memory as a type, without giving it that type. */
public final class TypedData implements ReadOp {
  record Result(String program, String address, String type, int size, long count, Object value) {}

  @Override
  public Object run(Context context) throws MemoryAccessException {
    Args args = context.args();
    Program program = context.program();
    Address start = context.lookup().inMemory(args.text("address"));
    DataType type =
        args.has("type")
            ? TypeNames.resolve(program, args.text("type")).clone(program.getDataTypeManager())
            : typeAt(program, start);
    int size = Values.size(program, type, start);
    long count = args.has("count") ? args.integer("count") : 1;
    if (size <= 0 || count > 1 && type.getLength() <= 0) {
      throw Kind.BAD_ARGUMENT.because("`%s` has no fixed size", type.getName());
    }
    if (count > Values.MOST_BYTES / size) {
      throw Kind.BAD_ARGUMENT.because(
          "%d times %d bytes is too much; read at most %d bytes at once",
          count, size, Values.MOST_BYTES);
    }
    Address last = context.lookup().last(start, count * size);
    if (!program.getMemory().getAllInitializedAddressSet().contains(start, last)) {
      throw Kind.NOT_FOUND.because(
          "the file does not give all the bytes from %s to %s a value", start, last);
    }
    Values values = new Values(program);
    List<Object> read = new ArrayList<>();
    for (long index = 0; index < count; index++) {
      context.request().checkRunning();
      read.add(values.at(start.add(index * size), type, size));
    }
    Object value = args.has("count") ? read : read.get(0);
    return new Result(args.text("program"), start.toString(), type.getName(), size, count, value);
  }

  /** Returns the type of the largest thing that starts there. */
  private static DataType typeAt(Program program, Address address) {
    Data data = program.getListing().getDefinedDataContaining(address);
    while (data != null && !data.getAddress().equals(address)) {
      data = data.getComponentContaining((int) address.subtract(data.getAddress()));
    }
    if (data == null) {
      throw Kind.BAD_ARGUMENT.because("no data of a known type starts at %s; give `type`", address);
    }
    return data.getDataType();
  }
}
