package ghidraguard.structs;

import ghidra.program.model.data.DataType;
import ghidra.program.model.data.Undefined;
import ghidra.program.model.pcode.HighVariable;
import ghidra.program.model.pcode.PcodeOp;
import ghidra.program.model.pcode.Varnode;
import ghidraguard.project.Context;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;

/** Infers fields from what is read and written through a pointer. */
public final class FieldAccesses extends PointerWalk {
  private static final int CALL_DEPTH = 2;

  private final NavigableMap<Integer, DataType> fields = new TreeMap<>();

  private FieldAccesses(Context context) {
    super(context, CALL_DEPTH);
  }

  /** Returns the type seen at each offset from the pointer. */
  public static NavigableMap<Integer, DataType> of(Context context, HighVariable pointer) {
    FieldAccesses accesses = new FieldAccesses(context);
    if (pointer != null) {
      accesses.follow(List.of(pointer.getInstances()), 0, 0);
    }
    return accesses.fields;
  }

  @Override
  protected void access(PcodeOp op, long offset, Varnode value, int width) {
    DataType type = value.getHigh() == null ? null : value.getHigh().getDataType();
    if (type == null || type.getLength() != width || type == DataType.DEFAULT) {
      type = Undefined.getUndefinedDataType(width);
    }
    fields.merge((int) offset, type, (old, seen) -> Undefined.isUndefined(old) ? seen : old);
  }
}
