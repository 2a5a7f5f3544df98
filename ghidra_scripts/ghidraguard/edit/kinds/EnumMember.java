package ghidraguard.edit.kinds;

import ghidra.program.model.data.Enum;
import ghidraguard.edit.Edit;
import ghidraguard.edit.Recording;
import ghidraguard.read.Nearest;
import ghidraguard.read.TypeNames;
import ghidraguard.wire.Args;
import ghidraguard.wire.Failure;
import ghidraguard.wire.Kind;
import java.util.List;

/** Adds or removes a constant of an enum. */
public final class EnumMember extends Edit.BySnapshot {
  @Override
  protected void record(Recording recording, Args edit) {
    recording.watchMembers("enum");
  }

  @Override
  protected String apply(Args edit) {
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
          throw Kind.NOT_FOUND.because(
              "`%s` has no member `%s`%s",
              constants.getPathName(), name, Nearest.hint(name, List.of(constants.getNames())));
        }
        constants.remove(name);
        return String.format("removed `%s` from `%s`", name, constants.getPathName());
      }
      default -> throw Kind.BAD_ARGUMENT.because("unknown `action` `%s`", action);
    }
  }
}
