package ghidraguard.edit.kinds;

import ghidra.program.model.data.CategoryPath;
import ghidraguard.c.Definitions;
import ghidraguard.c.Definitions.OnConflict;
import ghidraguard.c.Definitions.Outcome;
import ghidraguard.c.Header;
import ghidraguard.edit.Edit;
import ghidraguard.edit.Recording;
import ghidraguard.wire.Args;
import ghidraguard.wire.Failure;
import ghidraguard.wire.Kind;

/** Defines the types that C text declares. */
public final class DefineType extends Edit.BySnapshot implements Edit.Replacing {
  private Recording recording;
  private String firstReplaced;

  @Override
  protected void record(Recording recording, Args edit) {
    // Which types a definition is about shows only once it has been parsed.
    this.recording = recording;
  }

  @Override
  protected String apply(Args edit) {
    Definitions definitions =
        new Definitions(
            program.getDataTypeManager(),
            category(edit.text("category", "/")),
            onConflict(edit.text("on_conflict", "error")),
            recording::watchType);
    Header.define(edit.text("c"), program, context.request(), definitions);
    definitions.checkAnyIsNew();
    if (definitions.summary().isEmpty()) {
      throw Kind.BAD_ARGUMENT.because(
          "`c` declares no new type; give a struct, union, enum or typedef");
    }
    firstReplaced =
        definitions.paths(Outcome.REPLACED).stream()
            .filter(path -> !ownTypes.contains(path))
            .findFirst()
            .orElse(null);
    if (firstReplaced != null) {
      checkMayDelete("replacing `" + firstReplaced + "`");
    }
    var holders = definitions.fixedHolders();
    if (!holders.isEmpty()) {
      context
          .request()
          .warn(
              "fixed_offsets",
              "the fields of %s have fixed offsets, and have not moved; if the size of the replaced"
                  + " type has changed, define those again",
              String.join(", ", holders));
    }
    ownTypes.addAll(definitions.paths(Outcome.DEFINED));
    return definitions.summary();
  }

  @Override
  public String replaced() {
    return firstReplaced;
  }

  private static OnConflict onConflict(String text) {
    return switch (text) {
      case "error" -> OnConflict.ERROR;
      case "replace" -> OnConflict.REPLACE;
      case "rename" -> OnConflict.RENAME;
      default -> throw Kind.BAD_ARGUMENT.because("unknown `on_conflict` `%s`", text);
    };
  }

  private static CategoryPath category(String path) {
    try {
      return new CategoryPath(("/" + path).replaceAll("/+", "/").replaceFirst("(?<=.)/$", ""));
    } catch (IllegalArgumentException e) {
      throw Kind.BAD_ARGUMENT.because("`%s` is no valid category: %s", path, Failure.reason(e));
    }
  }
}
