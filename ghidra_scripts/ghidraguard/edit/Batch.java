package ghidraguard.edit;

import ghidra.program.model.listing.Program;
import ghidraguard.project.Context;
import ghidraguard.project.Draft;
import ghidraguard.wire.Args;
import ghidraguard.wire.Failure;
import ghidraguard.wire.Kind;
import java.util.ArrayList;
import java.util.List;

/** Applies edits in order, each in a top-level transaction of its own. */
public final class Batch {
  private final Context context;
  private final ListingEdits listing;
  private final Variables variables;
  private final TypeEdits types;
  private final CodeEdits code;
  private final LayoutEdits layout;

  private final List<Step> steps = new ArrayList<>();

  record Row(int index, String kind, boolean ok, String detail, String error, String errorKind) {}

  record Outcome(List<Row> rows, List<Step> steps) {}

  Batch(Context context, boolean mayDelete) {
    this.context = context;
    listing = new ListingEdits(context);
    variables = new Variables(context);
    code = new CodeEdits(context);
    layout = new LayoutEdits(context);
    types = new TypeEdits(context.program(), mayDelete);
  }

  /** Returns a row for each edit. One that fails leaves nothing behind, and the others stand. */
  public static Draft apply(Context context) {
    List<Args> edits = context.args().objects("edits");
    Batch batch = new Batch(context, context.args().flag("may_delete"));
    batch.variables.remember(edits);
    List<Row> rows = new ArrayList<>();
    for (Args edit : edits) {
      rows.add(batch.attempt(rows.size(), edit));
    }
    if (context.request().wasCancelled()) {
      // Nobody is left to learn which of the edits were made, so none is.
      context.request().checkRunning();
    }
    boolean isSpoiled = context.args().flag("atomic") && batch.steps.size() < rows.size();
    boolean keep = !isSpoiled && !context.args().flag("dry_run");
    return new Draft(new Outcome(rows, keep ? batch.steps : List.of()), keep);
  }

  /** Rehearses the type definitions of a batch, on a copy, to learn what each would replace. */
  public static Object replacedTypes(Context context) {
    Batch batch = new Batch(context, true);
    List<String> replaced = new ArrayList<>();
    for (Args edit : context.args().objects("edits")) {
      boolean defined = edit.text("kind", "").equals("define_type") && batch.attempt(0, edit).ok();
      context.request().checkRunning();
      replaced.add(defined ? batch.types.lastReplaced() : null);
    }
    return replaced;
  }

  Row attempt(int index, Args edit) {
    String kind = edit.text("kind", "");
    int transaction = context.program().startTransaction(kind);
    boolean commit = false;
    try {
      context.request().checkRunning();
      Recording recording = new Recording(context, edit);
      String detail = perform(kind, edit, recording);
      steps.add(recording.finish(detail));
      commit = true;
      return new Row(index, kind, true, detail, null, null);
    } catch (Exception e) {
      Failure failure = context.request().explain(e);
      return new Row(index, kind, false, null, failure.getMessage(), failure.kind());
    } finally {
      context.program().endTransaction(transaction, commit);
    }
  }

  /** Makes one edit and says what it did. */
  private String perform(String kind, Args edit, Recording recording) throws Exception {
    Program program = context.program();
    return switch (kind) {
      case "rename_function" -> listing.renameFunction(edit);
      case "rename_data" -> listing.renameData(edit);
      case "set_comment" -> listing.setComment(edit);
      case "apply_type" -> listing.applyType(edit);
      case "set_prototype" -> Prototypes.set(context, edit);
      case "rename_variable" -> variables.rename(edit);
      case "set_variable_type" -> variables.retype(edit);
      case "fill_struct" -> StructFilling.fill(context, variables, edit);
      case "define_type" -> types.define(edit, recording::watchType);
      case "delete_type" -> types.delete(edit);
      case "enum_member" -> MemberEdits.enumMember(program, edit);
      case "struct_field" -> MemberEdits.structField(program, edit);
      case "create_function" -> code.createFunction(edit);
      case "disassemble" -> code.disassemble(edit);
      case "clear_code" -> code.clear(edit);
      case "patch_bytes" -> code.patch(edit);
      case "set_image_base" -> layout.setImageBase(edit);
      case "add_memory_block" -> layout.addMemoryBlock(edit);
      case "set_namespace" -> layout.setNamespace(edit);
      case "set_function_attributes" -> Prototypes.setAttributes(context, edit);
      default -> throw Kind.BAD_ARGUMENT.because("unknown kind of edit `%s`", kind);
    };
  }
}
