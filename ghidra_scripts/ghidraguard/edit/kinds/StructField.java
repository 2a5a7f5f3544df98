package ghidraguard.edit.kinds;

import ghidra.program.model.data.DataType;
import ghidra.program.model.data.DataTypeComponent;
import ghidra.program.model.data.Structure;
import ghidra.util.exception.DuplicateNameException;
import ghidraguard.c.StandardTypes;
import ghidraguard.edit.Edit;
import ghidraguard.edit.Recording;
import ghidraguard.read.Nearest;
import ghidraguard.read.TypeNames;
import ghidraguard.wire.Args;
import ghidraguard.wire.Failure;
import ghidraguard.wire.Kind;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/** Adds, changes or clears a field of a struct. */
public final class StructField extends Edit.BySnapshot {
  @Override
  protected void record(Recording recording, Args edit) {
    recording.watchMembers("struct");
  }

  @Override
  protected String apply(Args edit) throws DuplicateNameException {
    String path = edit.text("struct");
    if (!(TypeNames.base(TypeNames.resolve(program, path)) instanceof Structure struct)) {
      throw Kind.BAD_ARGUMENT.because("`%s` is not a struct", path);
    }
    String action = edit.text("action");
    try {
      int offset =
          action.equals("add")
              ? add(struct, edit).getOffset()
              : change(struct, field(struct, edit), edit);
      return String.format(
          "%s at offset 0x%x of `%s`, now %d bytes",
          action, offset, struct.getPathName(), struct.getLength());
    } catch (IllegalArgumentException e) {
      throw Kind.BAD_ARGUMENT.because("cannot %s the field: %s", action, Failure.reason(e));
    }
  }

  private DataTypeComponent add(Structure struct, Args edit) {
    DataType type = StandardTypes.resolve(program, edit.text("type"));
    String name = edit.text("name", null);
    String comment = edit.text("comment", null);
    if (!edit.has("offset")) {
      checkUnused(struct, name, -1);
      return struct.add(type, name, comment);
    }
    if (struct.isPackingEnabled()) {
      throw Kind.BAD_ARGUMENT.because(
          "`%s` is packed, so Ghidra places its fields; leave out `offset`, or use `replace`",
          struct.getPathName());
    }
    int offset = offset(edit);
    checkUnused(struct, name, offset);
    return put(struct, offset, type, name, comment);
  }

  /** Changes an existing field and returns its offset. */
  private int change(Structure struct, DataTypeComponent field, Args edit)
      throws DuplicateNameException {
    int offset = field.getOffset();
    switch (edit.text("action")) {
      case "rename" -> {
        checkUnused(struct, edit.text("new_name"), offset);
        field.setFieldName(edit.text("new_name"));
      }
      case "comment" -> field.setComment(edit.text("comment"));
      case "replace" -> {
        DataType type = StandardTypes.resolve(program, edit.text("type"));
        String name = edit.text("new_name", field.getFieldName());
        String comment = edit.text("comment", field.getComment());
        checkUnused(struct, name, offset);
        struct.replace(field.getOrdinal(), type, type.getLength(), name, comment);
      }
      case "clear" -> {
        if (struct.isPackingEnabled()) {
          struct.delete(field.getOrdinal());
        } else {
          struct.clearComponent(field.getOrdinal());
        }
      }
      default -> throw Kind.BAD_ARGUMENT.because("unknown `action` `%s`", edit.text("action"));
    }
    return offset;
  }

  /** Places a field in a struct that is not packed, which grows if it has to. */
  static DataTypeComponent put(
      Structure struct, int offset, DataType type, String name, String comment) {
    int missing = offset + type.getLength() - (struct.isZeroLength() ? 0 : struct.getLength());
    if (missing > 0) {
      struct.growStructure(missing);
    }
    return struct.replaceAtOffset(offset, type, type.getLength(), name, comment);
  }

  private static DataTypeComponent field(Structure struct, Args edit) {
    boolean byOffset = edit.has("offset");
    String wanted = edit.text(byOffset ? "offset" : "name");
    List<String> names = new ArrayList<>();
    for (DataTypeComponent field : struct.getDefinedComponents()) {
      String name =
          Objects.requireNonNullElse(field.getFieldName(), "" + field.getDefaultFieldName());
      if (byOffset ? field.getOffset() == offset(edit) : name.equals(wanted)) {
        return field;
      }
      names.add(name);
    }
    throw Kind.NOT_FOUND.because(
        "`%s` has no field %s `%s`%s; see get_type",
        struct.getPathName(),
        byOffset ? "that starts at offset" : "named",
        wanted,
        byOffset ? "" : Nearest.hint(wanted, names));
  }

  private static int offset(Args edit) {
    long offset = edit.integer("offset");
    if (offset < 0 || offset > Integer.MAX_VALUE / 2) {
      throw Kind.BAD_ARGUMENT.because("`offset` %d is out of range", offset);
    }
    return (int) offset;
  }

  /** Not every Ghidra refuses two fields of one name. */
  private static void checkUnused(Structure struct, String name, int ownOffset) {
    for (DataTypeComponent other : struct.getDefinedComponents()) {
      if (name != null && name.equals(other.getFieldName()) && other.getOffset() != ownOffset) {
        throw Kind.GHIDRA_ERROR.because(
            "`%s` already has a field named `%s`", struct.getPathName(), name);
      }
    }
  }
}
