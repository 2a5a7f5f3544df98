package ghidraguard.edit.kinds;

import ghidra.app.util.cparser.C.CParser;
import ghidra.app.util.cparser.C.TokenMgrError;
import ghidra.program.model.data.BuiltInDataTypeManager;
import ghidra.program.model.data.CategoryPath;
import ghidra.program.model.data.Composite;
import ghidra.program.model.data.DataType;
import ghidra.program.model.data.DataTypeConflictHandler;
import ghidra.program.model.data.DataTypeManager;
import ghidra.program.model.data.Enum;
import ghidra.program.model.data.FunctionDefinition;
import ghidra.program.model.data.TypeDef;
import ghidraguard.edit.Edit;
import ghidraguard.edit.Recording;
import ghidraguard.edit.StandardTypes;
import ghidraguard.wire.Args;
import ghidraguard.wire.Failure;
import ghidraguard.wire.Kind;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Defines the types that C text declares. */
public final class DefineType extends Edit.BySnapshot implements Edit.Replacing {
  /** The names that Ghidra's C parser gives to types that have none. */
  private static final Pattern ANONYMOUS = Pattern.compile("(_struct|_union|_func|enum)_\\d+");

  private Recording recording;
  private DataTypeManager types;
  private String firstReplaced;

  @Override
  protected void record(Recording recording, Args edit) {
    // Which types a definition is about shows only once it has been parsed.
    this.recording = recording;
  }

  @Override
  protected String apply(Args edit) throws Exception {
    types = program.getDataTypeManager();
    String source = edit.text("c").strip().replaceFirst(";?$", ";");
    StandardTypes.declareUsed(program, source);
    CParser parser =
        new CParser(
            types, false, new DataTypeManager[] {BuiltInDataTypeManager.getDataTypeManager()});
    DataType type = parse(parser, source);

    CategoryPath category = category(edit.text("category", "/"));
    List<DataType> declared = declared(parser, type);
    List<String> taken = new ArrayList<>();
    for (DataType each : declared) {
      each.setCategoryPath(category);
      if (!ANONYMOUS.matcher(each.getName()).matches()) {
        recording.watchType(each.getPathName());
      }
      if (!ANONYMOUS.matcher(each.getName()).matches()
          && types.getDataType(category, each.getName()) != null) {
        taken.add(each.getPathName());
      }
    }
    List<String> replaced = toReplace(taken, edit.text("on_conflict", "error"));
    DataType added = add(type, replaced);
    for (DataType each : declared) {
      if (types.getDataType(category, each.getName()) == null
          || each != type && replaced.contains(each.getPathName())) {
        add(each, replaced);
      }
    }
    firstReplaced = replaced.isEmpty() ? null : replaced.get(0);
    return String.format(
        "%s `%s` (%d bytes)",
        replaced.isEmpty() ? "defined" : "replaced", added.getPathName(), added.getLength());
  }

  @Override
  public String replaced() {
    return firstReplaced;
  }

  private DataType add(DataType type, List<String> replaced) throws Exception {
    DataType added = types.addDataType(type, new ReplaceOnly(replaced));
    DataType old = types.getDataType(type.getDataTypePath());
    // Ghidra settles for an equal `.conflict` copy if there is one, and then replaces nothing.
    if (replaced.contains(type.getPathName()) && old != null && old != added) {
      added = types.replaceDataType(old, added, false);
      added.setName(type.getName());
    }
    return added;
  }

  private List<String> toReplace(List<String> taken, String onConflict) {
    if (!List.of("error", "replace", "rename").contains(onConflict)) {
      throw Kind.BAD_ARGUMENT.because("unknown `on_conflict` `%s`", onConflict);
    }
    if (taken.isEmpty() || onConflict.equals("rename")) {
      return List.of();
    }
    if (onConflict.equals("error")) {
      throw Kind.BAD_ARGUMENT.because(
          "`%s` already exists; set on_conflict to `replace` or `rename`", taken.get(0));
    }
    checkMayDelete("replacing `" + taken.get(0) + "`");
    return taken;
  }

  private DataType parse(CParser parser, String source) {
    DataType type;
    try {
      type = parser.parse(source);
    } catch (ghidra.app.util.cparser.C.ParseException | TokenMgrError | RuntimeException e) {
      String reason = Failure.reason(e).replaceFirst(" Was expecting.*", "");
      throw Kind.BAD_ARGUMENT.because("cannot parse the declaration: %s", reason);
    }
    if (type == null || !isNew(type)) {
      throw Kind.BAD_ARGUMENT.because(
          "`c` declares no new type; give a struct, union, enum or typedef");
    }
    return type;
  }

  private boolean isNew(DataType type) {
    boolean nameable =
        type instanceof Composite
            || type instanceof Enum
            || type instanceof TypeDef
            || type instanceof FunctionDefinition;
    return nameable && !types.contains(type);
  }

  /**
   * Returns the types that the text brought in, such as the struct inside a typedef. The signature
   * behind a function pointer shares its typedef's name, so it stays where the parser files it.
   */
  private List<DataType> declared(CParser parser, DataType last) {
    return Stream.concat(
            Stream.of(last),
            Stream.of(parser.getComposites(), parser.getEnums(), parser.getTypes())
                .flatMap(table -> table.values().stream()))
        .filter(this::isNew)
        .distinct()
        .toList();
  }

  private static CategoryPath category(String path) {
    try {
      return new CategoryPath(("/" + path).replaceAll("/+", "/").replaceFirst("(?<=.)/$", ""));
    } catch (IllegalArgumentException e) {
      throw Kind.BAD_ARGUMENT.because("`%s` is no valid category: %s", path, Failure.reason(e));
    }
  }

  /** Replaces the types at the given paths, and keeps both sides of any other clash. */
  private static final class ReplaceOnly extends DataTypeConflictHandler {
    private final List<String> paths;

    ReplaceOnly(List<String> paths) {
      this.paths = paths;
    }

    @Override
    public ConflictResult resolveConflict(DataType added, DataType existing) {
      return paths.contains(existing.getPathName())
          ? ConflictResult.REPLACE_EXISTING
          : ConflictResult.RENAME_AND_ADD;
    }

    @Override
    public boolean shouldUpdate(DataType source, DataType local) {
      return false;
    }

    @Override
    public DataTypeConflictHandler getSubsequentHandler() {
      return this;
    }
  }
}
