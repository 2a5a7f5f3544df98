package ghidraguard.edit;

import com.google.gson.JsonElement;
import com.google.gson.JsonNull;
import ghidra.program.model.address.Address;
import ghidra.program.model.listing.Program;
import ghidra.util.exception.UsrException;
import ghidraguard.project.Context;
import ghidraguard.read.Lookup;
import ghidraguard.wire.Args;
import ghidraguard.wire.Failure;
import ghidraguard.wire.Kind;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.BiFunction;
import java.util.stream.Collectors;

/** A {@link Step} from the history, with the ways in which its kind can undo or redo it. */
public final class Replay {
  /** The fields of an edit that hold addresses. */
  static final List<String> ADDRESS_FIELDS = List.of("address", "target", "function", "end");

  private final Context context;
  private final Program program;
  private final Args step;
  private final Batch batch;
  private final Edit kind;
  private Reach.Report reached;

  Replay(Context context, Args step) {
    this.context = context;
    this.step = step;
    program = context.program();
    batch = new Batch(context);
    kind = batch.kindOf(edit());
  }

  /** Undoes or redoes the step. Returns why not, or null. */
  String run(BiFunction<Edit, Replay, String> way) {
    return kind == null ? Batch.unknownKind(edit()).getMessage() : way.apply(kind, this);
  }

  /** Returns what setting the step's values has altered, or null if that can be anything. */
  Reach.Report reached() {
    return reached;
  }

  public String detail() {
    return step.text("detail");
  }

  public Args edit() {
    return step.object("edit");
  }

  /** Returns the edit with its addresses where they lie now. */
  public Args movedEdit() {
    Args edit = edit();
    for (String field : ADDRESS_FIELDS) {
      if (edit.has(field)) {
        edit = edit.with(field, moved(edit.text(field)));
      }
    }
    return edit;
  }

  /** Applies the edit once more. What it removed was allowed the first time. */
  public Batch.Row repeat(Args edit) {
    return batch.attempt(0, kind, edit, true);
  }

  /**
   * Returns what has become of a value that the step expects to find, or null if they all stand.
   */
  String overtaken() {
    try {
      for (Args change : step.objects("changes")) {
        if (!change.value("before").equals(change.value("after"))) {
          Address place = moved(change.text("place"));
          checkUntouched(change, Facts.writable(program, change.text("subject"), place).read());
        }
      }
      return null;
    } catch (Failure failure) {
      return failure.getMessage();
    }
  }

  /** Sets what the step changed to the old values. Returns why not, or null. */
  public String setBefore() {
    return set(true);
  }

  /** Sets what the step changed to the new values. Returns why not, or null. */
  public String setAfter() {
    return set(false);
  }

  /** Sets the fields that a step changed, all or none. Returns why not, or null. */
  private String set(boolean backwards) {
    Map<List<String>, List<Args>> byPlace =
        step.objects("changes").stream()
            .collect(
                Collectors.groupingBy(
                    change -> List.of(change.text("subject"), change.text("place")),
                    LinkedHashMap::new,
                    Collectors.toList()));
    int transaction = program.startTransaction("Restore");
    boolean commit = false;
    try {
      Reach reach = new Reach(program);
      List<Step.Change> changes = new ArrayList<>();
      for (Map.Entry<List<String>, List<Args>> place : byPlace.entrySet()) {
        String subject = place.getKey().get(0);
        Address address = moved(place.getKey().get(1));
        Facts.Writable facts = Facts.writable(program, subject, address);
        reach.watch(subject, address);
        Watch watch = new Watch(subject, address.toString(), facts);
        facts.write(merged(facts, place.getValue(), backwards));
        changes.addAll(watch.changes());
      }
      reached = reach.after(changes);
      commit = true;
      return null;
    } catch (UsrException | RuntimeException e) {
      return context.request().explain(e).getMessage();
    } finally {
      program.endTransaction(transaction, commit);
    }
  }

  private static Map<String, JsonElement> merged(
      Facts.Writable facts, List<Args> changes, boolean backwards) {
    Map<String, JsonElement> now = facts.read();
    Map<String, JsonElement> wanted = new TreeMap<>(now);
    Map<String, JsonElement> supports = new TreeMap<>(now);
    for (Args change : changes) {
      String field = change.text("field");
      JsonElement found = now.getOrDefault(field, JsonNull.INSTANCE);
      JsonElement value = change.value(backwards ? "before" : "after");
      if (change.value("before").equals(change.value("after"))) {
        supports.put(field, backwards ? found : value);
      } else {
        if (backwards) {
          checkUntouched(change, now);
        }
        wanted.put(field, value);
      }
    }
    wanted.values().removeIf(JsonElement::isJsonNull);
    // A name that stays keeps its variable, even if the edit that stored the variable goes.
    for (String field : List.copyOf(wanted.keySet())) {
      if (!facts.isSupported(field, wanted)) {
        wanted.put(facts.support(field), supports.get(facts.support(field)));
      }
    }
    return wanted;
  }

  /** Fails unless a field has the value from before or after its change. */
  private static void checkUntouched(Args change, Map<String, JsonElement> now) {
    JsonElement found = now.getOrDefault(change.text("field"), JsonNull.INSTANCE);
    if (!found.equals(change.value("before")) && !found.equals(change.value("after"))) {
      throw Kind.BUSY.because(
          "the %s of the %s at %s has since become %s",
          change.text("field"), change.text("subject"), change.text("place"), found);
    }
  }

  /** Returns where an address of a step lies now, should the image have moved. */
  private Address moved(String text) {
    Lookup lookup = Lookup.on(program);
    Address address = lookup.parseAddress(text);
    Address base = lookup.parseAddress(step.text("base"));
    if (address == null || base == null) {
      throw Kind.NOT_FOUND.because("the program has no address `%s`", text);
    }
    return address.hasSameAddressSpace(base)
        ? address.addWrap(program.getImageBase().subtract(base))
        : address;
  }
}
