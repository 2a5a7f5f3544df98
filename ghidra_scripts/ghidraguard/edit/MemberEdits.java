package ghidraguard.edit;

import ghidra.program.model.data.DataType;
import ghidra.program.model.data.DataTypeComponent;
import ghidra.program.model.data.Enum;
import ghidra.program.model.data.Structure;
import ghidra.program.model.listing.Program;
import ghidra.util.exception.DuplicateNameException;
import ghidraguard.read.TypeNames;
import ghidraguard.wire.Args;
import ghidraguard.wire.Failure;
import ghidraguard.wire.Kind;
import java.util.List;
import java.util.Objects;

/** Edits inside a struct or an enum. */
final class MemberEdits {
  private MemberEdits() {}

  static String enumMember(Program program, Args edit) {
    String path = edit.text("enum");
    if (!(TypeNames.base(TypeNames.resolve(program, path)) instanceof Enum constants)) {
      throw Kind.BAD_ARGUMENT.because("`%s` is not an enum", path);
    }
    String name = edit.text("name");
    String action = edit.text("action");
    switch (action) {
      case "add" -> {
        try {
          constants.add(name, edit.integer("value"));
        } catch (IllegalArgumentException e) {
          throw Kind.BAD_ARGUMENT.because("cannot add `%s`: %s", name, Failure.reason(e));
        }
        return String.format("added `%s` to `%s`", name, constants.getPathName());
      }
      case "remove" -> {
        if (!List.of(constants.getNames()).contains(name)) {
          throw Kind.NOT_FOUND.because("`%s` has no member `%s`", constants.getPathName(), name);
        }
        constants.remove(name);
        return String.format("removed `%s` from `%s`", name, constants.getPathName());
      }
      default -> throw Kind.BAD_ARGUMENT.because("unknown `action` `%s`", action);
    }
  }

  static String structField(Program program, Args edit) throws DuplicateNameException {
    String path = edit.text("struct");
    if (!(TypeNames.base(TypeNames.resolve(program, path)) instanceof Structure struct)) {
      throw Kind.BAD_ARGUMENT.because("`%s` is not a struct", path);
    }
    String action = edit.text("action");
    try {
      int offset =
          action.equals("add")
              ? add(program, struct, edit).getOffset()
              : change(program, struct, field(struct, edit), edit);
      return String.format(
          "%s at offset 0x%x of `%s`, now %d bytes",
          action, offset, struct.getPathName(), struct.getLength());
    } catch (IllegalArgumentException e) {
      throw Kind.BAD_ARGUMENT.because("cannot %s the field: %s", action, Failure.reason(e));
    }
  }

  private static DataTypeComponent add(Program program, Structure struct, Args edit) {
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
  private static int change(Program program, Structure struct, DataTypeComponent field, Args edit)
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
    for (DataTypeComponent field : struct.getDefinedComponents()) {
      String name =
          Objects.requireNonNullElse(field.getFieldName(), "" + field.getDefaultFieldName());
      if (byOffset ? field.getOffset() == offset(edit) : name.equals(wanted)) {
        return field;
      }
    }
    throw Kind.NOT_FOUND.because(
        "`%s` has no field %s `%s`; see get_type",
        struct.getPathName(), byOffset ? "that starts at offset" : "named", wanted);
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
