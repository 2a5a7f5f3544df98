package ghidraguard.edit;

import ghidraguard.project.Context;
import ghidraguard.project.Draft;
import ghidraguard.read.Findings;
import ghidraguard.read.Lookup;
import ghidraguard.wire.Args;
import ghidraguard.wire.ByName;
import ghidraguard.wire.Failure;
import ghidraguard.wire.Kind;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Applies edits in order, each in a top-level transaction of its own. */
public final class Batch {
  private final Context context;
  private final Variables variables;
  private final Set<String> ownTypes;
  private final List<Step> steps = new ArrayList<>();
  private final List<Reach.Report> reaches = new ArrayList<>();

  /** What became of one edit, and the entry of the function that it was made in, if any. */
  public record Row(
      int index,
      String kind,
      boolean ok,
      String detail,
      String function,
      String error,
      String errorKind) {}

  record Outcome(List<Row> rows, List<Step> steps, List<Reach.Report> reaches) {}

  Batch(Context context) {
    this.context = context;
    variables = new Variables(context);
    ownTypes = new HashSet<>(context.args().texts("own_types"));
  }

  /** Returns a row for each edit. One that fails leaves nothing behind, and the others stand. */
  public static Draft apply(Context context) {
    List<Args> edits = context.args().objects("edits");
    Set<String> allowed = Set.copyOf(context.args().texts("may_delete"));
    Batch batch = new Batch(context);
    int types = countTypes(context);
    List<Edit> kinds = edits.stream().map(batch::prepared).toList();
    List<Row> rows = new ArrayList<>();
    for (int index = 0; index < edits.size(); index++) {
      boolean mayDelete = allowed.contains(Integer.toString(index));
      rows.add(batch.attempt(index, kinds.get(index), edits.get(index), mayDelete));
    }
    if (context.request().wasCancelled()) {
      // Nobody is left to learn which of the edits were made, so none is.
      context.request().checkRunning();
    }
    boolean isSpoiled = context.args().flag("atomic") && batch.steps.size() < rows.size();
    boolean keep = !isSpoiled && !context.args().flag("dry_run");
    List<Step> kept = keep ? batch.steps : List.of();
    // A step holds only the path of a type, which may not be enough to make a new one again.
    boolean mayWait =
        kept.isEmpty() || context.args().flag("is_journaled") && countTypes(context) == types;
    return new Draft(
        new Outcome(rows, kept, batch.reaches),
        keep,
        mayWait ? kept.stream().map(Args::of).toList() : null,
        null);
  }

  private static int countTypes(Context context) {
    return context.program().getDataTypeManager().getDataTypeCount(true);
  }

  /** Makes the edits that can bear on types, to learn what each would replace. Give this a copy. */
  public static Object replacedTypes(Context context) {
    Batch batch = new Batch(context);
    List<String> replaced = new ArrayList<>();
    for (Args edit : context.args().objects("edits")) {
      Edit kind = batch.kindOf(edit);
      boolean isMade = kind instanceof Edit.BySnapshot && batch.attempt(0, kind, edit, true).ok();
      replaced.add(isMade && kind instanceof Edit.Replacing edited ? edited.replaced() : null);
      context.request().checkRunning();
    }
    return replaced;
  }

  /** Returns a new instance of the class that an edit names, or null if there is none. */
  Edit kindOf(Args edit) {
    Edit kind =
        ByName.create(Edit.class, "ghidraguard.edit.kinds", edit.text("kind", "")).orElse(null);
    if (kind != null) {
      kind.context = context;
      kind.program = context.program();
      kind.lookup = Lookup.on(context.program());
      kind.variables = variables;
      kind.ownTypes = ownTypes;
    }
    return kind;
  }

  Row attempt(int index, Edit kind, Args edit, boolean mayDelete) {
    String name = edit.text("kind", "");
    int transaction = context.program().startTransaction(name);
    boolean commit = false;
    try {
      context.request().checkRunning();
      if (kind == null) {
        throw unknownKind(edit);
      }
      kind.mayDelete = mayDelete;
      if (!(kind instanceof Edit.ByValues)) {
        Findings.forget(context.program());
      }
      Recording recording = new Recording(kind, edit);
      String detail = kind.apply(edit);
      Step step = recording.finish(index, detail);
      reaches.add(recording.reach(step));
      steps.add(step);
      commit = true;
      return new Row(index, name, true, detail, recording.editedFunction(), null, null);
    } catch (Exception e) {
      Failure failure = context.request().explain(e);
      return new Row(index, name, false, null, null, failure.getMessage(), failure.kind());
    } finally {
      context.program().endTransaction(transaction, commit);
    }
  }

  static Failure unknownKind(Args edit) {
    return Kind.BAD_ARGUMENT.because("unknown kind of edit `%s`", edit.text("kind"));
  }

  private Edit prepared(Args edit) {
    Edit kind = kindOf(edit);
    try {
      if (kind != null) {
        kind.prepare(edit);
      }
    } catch (Failure failure) {
      // The edit meets the same failure in its turn, and reports it in its row.
    }
    return kind;
  }
}
