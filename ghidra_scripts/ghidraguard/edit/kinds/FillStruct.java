package ghidraguard.edit.kinds;

import ghidra.program.model.data.CategoryPath;
import ghidra.program.model.data.DataType;
import ghidra.program.model.data.DataTypeComponent;
import ghidra.program.model.data.DataTypeManager;
import ghidra.program.model.data.DataTypePath;
import ghidra.program.model.data.Structure;
import ghidra.program.model.data.StructureDataType;
import ghidra.program.model.listing.Function;
import ghidra.program.model.pcode.HighSymbol;
import ghidra.util.exception.UsrException;
import ghidraguard.edit.Batch;
import ghidraguard.edit.Classes;
import ghidraguard.edit.Edit;
import ghidraguard.edit.Recording;
import ghidraguard.edit.Replay;
import ghidraguard.structs.FieldAccesses;
import ghidraguard.wire.Args;
import ghidraguard.wire.Kind;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Infers a struct from how a pointer is used, and makes the variable point to it. */
public final class FillStruct extends Edit.BySnapshot {
  private Recording recording;

  @Override
  protected void record(Recording recording, Args edit) {
    this.recording = recording;
    recording.watchVariables(recording.function("function"));
  }

  @Override
  protected String apply(Args edit) throws UsrException {
    Function function = lookup.function(edit.text("function"));
    String variable = edit.text("variable");
    HighSymbol symbol = variables.symbol(function, variable);
    Map<Integer, DataType> accesses = FieldAccesses.of(context, symbol.getHighVariable());
    if (accesses.isEmpty()) {
      throw Kind.BAD_ARGUMENT.because(
          "no field accesses were seen through `%s`; choose a variable that is used as a pointer",
          variable);
    }

    DataTypeManager types = program.getDataTypeManager();
    Structure existing = Classes.pointee(symbol.getDataType());
    Structure struct = existing != null ? (Structure) types.resolve(existing, null) : create(types);
    recording.watchType(struct.getPathName());
    boolean isOwn = ownTypes.contains(struct.getPathName()) || struct.isNotYetDefined();
    if (edit.has("name") && !edit.text("name").equals(struct.getName())) {
      recording.watchType(new DataTypePath(struct.getCategoryPath(), edit.text("name")).getPath());
      name(struct, edit.text("name"));
    }
    accesses.forEach((offset, type) -> addIfFree(struct, offset, type));
    // A `this` follows its class's name, which the struct may no longer have.
    if (existing == null || variable.equals("this")) {
      variables.retype(function, variable, types.getPointer(struct));
    }
    if (isOwn) {
      ownTypes.add(struct.getPathName());
    } else {
      ownTypes.remove(struct.getPathName());
    }
    return String.format(
        "`%s` points to `%s` (%d bytes, %d fields)",
        variable, struct.getPathName(), struct.getLength(), struct.getNumDefinedComponents());
  }

  @Override
  protected void prepare(Args edit) {
    variables.remember(edit);
  }

  @Override
  protected String redo(Replay step) {
    Batch.Row row = step.repeat(step.movedEdit());
    boolean differs = row.ok() && !row.detail().equals(step.detail());
    return differs ? "it would now have another result: " + row.detail() : row.error();
  }

  private static Structure create(DataTypeManager types) {
    CategoryPath category = new CategoryPath("/auto_structs");
    String name = "astruct";
    for (int number = 1; types.getDataType(category, name) != null; number++) {
      name = "astruct_" + number;
    }
    return (Structure) types.addDataType(new StructureDataType(category, name, 0, types), null);
  }

  private static void name(Structure struct, String name) throws UsrException {
    List<DataType> namesakes = new ArrayList<>();
    struct.getDataTypeManager().findDataTypes(name, namesakes);
    if (!namesakes.isEmpty()) {
      throw Kind.BAD_ARGUMENT.because(
          "`%s` already exists; choose another name, or extend it by first giving the variable"
              + " that type",
          namesakes.get(0).getPathName());
    }
    struct.setName(name);
  }

  /** Fields that are already defined stay as they are, and where they are. */
  private static void addIfFree(Structure struct, int offset, DataType type) {
    for (DataTypeComponent field : struct.getDefinedComponents()) {
      if (field.getOffset() < offset + type.getLength() && offset <= field.getEndOffset()) {
        return;
      }
    }
    struct.setPackingEnabled(false);
    StructField.put(struct, offset, type, null, null);
  }
}
