package ghidraguard.edit.kinds;

import ghidra.program.model.data.ArrayDataType;
import ghidra.program.model.data.CategoryPath;
import ghidra.program.model.data.Composite;
import ghidra.program.model.data.DataType;
import ghidra.program.model.data.DataTypeConflictHandler;
import ghidra.program.model.data.DataTypeManager;
import ghidra.program.model.data.EnumDataType;
import ghidra.program.model.data.FunctionDefinition;
import ghidra.program.model.data.FunctionDefinitionDataType;
import ghidra.program.model.data.InvalidDataTypeException;
import ghidra.program.model.data.ParameterDefinition;
import ghidra.program.model.data.ParameterDefinitionImpl;
import ghidra.program.model.data.Structure;
import ghidra.program.model.data.StructureDataType;
import ghidra.program.model.data.TypedefDataType;
import ghidra.program.model.data.UnionDataType;
import ghidra.util.exception.UsrException;
import ghidraguard.edit.Edit;
import ghidraguard.edit.Recording;
import ghidraguard.read.TypeLayout.Form;
import ghidraguard.read.TypeNames;
import ghidraguard.wire.Args;
import ghidraguard.wire.Failure;
import ghidraguard.wire.Kind;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Makes types from rows of {@code read.type_layouts}. One that the program has stays as it is. */
public final class CopyTypes extends Edit.BySnapshot {
  private static final Pattern LAYER = Pattern.compile("(.+) (?:\\*|\\[(\\d+)])");

  private final Map<String, Args> missing = new LinkedHashMap<>();
  private DataTypeManager types;

  @Override
  protected void record(Recording recording, Args edit) {
    edit.objects("layouts").forEach(layout -> recording.watchType(layout.text("path")));
  }

  @Override
  protected String apply(Args edit) throws InvalidDataTypeException {
    types = program.getDataTypeManager();
    for (Args layout : edit.objects("layouts")) {
      if (types.getDataType(layout.text("path")) == null) {
        missing.put(layout.text("path"), layout);
      }
    }
    // A type comes after those that it holds. For one that it only points to, a shell will do.
    for (Args layout : missing.values()) {
      context.request().checkRunning();
      DataType type = find(layout.text("path"));
      if (type instanceof Composite composite) {
        fill(composite, layout);
      } else if (type instanceof FunctionDefinition function) {
        fill(function, layout);
      }
    }
    return String.format("types copied: %d", missing.size());
  }

  private DataType find(String spelling) {
    Matcher layer = LAYER.matcher(spelling);
    if (layer.matches()) {
      DataType inner = find(layer.group(1));
      return layer.group(2) == null
          ? types.getPointer(inner)
          : new ArrayDataType(inner, Integer.parseInt(layer.group(2)), inner.getLength(), types);
    } else if (spelling.equals(DataType.DEFAULT.getPathName())) {
      return DataType.DEFAULT;
    } else if (missing.containsKey(spelling) && types.getDataType(spelling) == null) {
      return create(missing.get(spelling));
    }
    return TypeNames.resolve(program, spelling).clone(types);
  }

  /** Asked to add {@code x.conflict}, Ghidra would answer with the program's own {@code x}. */
  private DataType create(Args layout) {
    String name = layout.text("name");
    DataType shell = shell(layout, name.replace(DataType.CONFLICT_SUFFIX, ".being_copied"));
    DataType made = types.addDataType(shell, DataTypeConflictHandler.DEFAULT_HANDLER);
    try {
      made.setName(name);
      return made;
    } catch (UsrException e) {
      throw Kind.BAD_ARGUMENT.because("cannot name a type `%s`: %s", name, Failure.reason(e));
    }
  }

  private DataType shell(Args layout, String name) {
    CategoryPath folder = new CategoryPath(layout.text("folder"));
    int size = number(layout, "size");
    return switch (Form.valueOf(layout.text("form"))) {
      case STRUCT -> new StructureDataType(folder, name, layout.has("packing") ? 0 : size, types);
      case UNION -> new UnionDataType(folder, name, types);
      case FUNCTION -> new FunctionDefinitionDataType(folder, name, types);
      case TYPEDEF -> new TypedefDataType(folder, name, find(layout.text("base")), types);
      case ENUM -> {
        EnumDataType constants = new EnumDataType(folder, name, size, types);
        for (Args each : layout.objects("members")) {
          constants.add(each.text("name"), each.integer("value"), each.text("comment", null));
        }
        yield constants;
      }
    };
  }

  private void fill(Composite composite, Args layout) throws InvalidDataTypeException {
    if (layout.has("packing") && number(layout, "packing") > 0) {
      composite.setExplicitPackingValue(number(layout, "packing"));
    } else {
      composite.setPackingEnabled(layout.has("packing"));
    }
    if (layout.has("alignment")) {
      composite.setExplicitMinimumAlignment(number(layout, "alignment"));
    }
    for (Args field : layout.objects("members")) {
      add(composite, field);
    }
    int size = composite.isZeroLength() ? 0 : composite.getLength();
    if (size != number(layout, "size")) {
      throw Kind.BAD_ARGUMENT.because(
          "`%s` would have %d bytes here, not %s", layout.text("path"), size, layout.text("size"));
    }
  }

  private void fill(FunctionDefinition function, Args layout) {
    function.setReturnType(find(layout.text("base")));
    function.setVarArgs(layout.flag("has_varargs"));
    function.setArguments(
        layout.objects("members").stream()
            .map(
                it -> new ParameterDefinitionImpl(it.text("name", ""), find(it.text("type")), null))
            .toArray(ParameterDefinition[]::new));
  }

  private void add(Composite composite, Args field) throws InvalidDataTypeException {
    DataType type = find(field.text("type"));
    String name = field.text("name", null);
    String comment = field.text("comment", null);
    int offset = number(field, "value");
    int size = number(field, "size");
    Args bits = field.object("bits");
    if (!(composite instanceof Structure struct) || composite.isPackingEnabled()) {
      if (field.has("bits")) {
        composite.addBitField(type, number(bits, "size"), name, comment);
      } else {
        composite.add(type, size, name, comment);
      }
    } else if (field.has("bits")) {
      struct.insertBitFieldAt(
          offset, size, number(bits, "offset"), type, number(bits, "size"), name, comment);
    } else if (size == 0) {
      struct.insertAtOffset(offset, type, size, name, comment);
    } else {
      struct.replaceAtOffset(offset, type, size, name, comment);
    }
  }

  private static int number(Args object, String name) {
    return Math.toIntExact(object.integer(name));
  }
}
