package ghidraguard.edit.kinds;

import ghidra.program.model.data.BuiltInDataType;
import ghidra.program.model.data.DataType;
import ghidra.program.model.data.DataTypeManager;
import ghidra.program.model.data.Pointer;
import ghidraguard.compat.Compat;
import ghidraguard.edit.Edit;
import ghidraguard.edit.Recording;
import ghidraguard.read.TypeNames;
import ghidraguard.wire.Args;
import ghidraguard.wire.Kind;

/** Removes one of the program's own types. */
public final class DeleteType extends Edit.BySnapshot {
  @Override
  protected void record(Recording recording, Args edit) {
    recording.watchType(TypeNames.resolve(program, edit.text("type")).getPathName());
  }

  @Override
  protected String apply(Args edit) {
    checkMayDelete("deleting a type");
    DataTypeManager types = program.getDataTypeManager();
    DataType type = TypeNames.resolve(program, edit.text("type"));
    String path = type.getPathName();
    if (type instanceof BuiltInDataType && !(type instanceof Pointer)
        || !types.contains(type)
        || !Compat.removeType(types, type)) {
      throw Kind.BAD_ARGUMENT.because("`%s` is not one of this program's own types", path);
    }
    return String.format("deleted `%s`", path);
  }
}
