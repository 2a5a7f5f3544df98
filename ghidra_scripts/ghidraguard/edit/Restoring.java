package ghidraguard.edit;

import com.google.gson.JsonElement;
import com.google.gson.JsonNull;
import ghidra.program.model.address.Address;
import ghidra.program.model.listing.Program;
import ghidra.util.exception.UsrException;
import ghidraguard.project.Context;
import ghidraguard.project.Draft;
import ghidraguard.read.Lookup;
import ghidraguard.wire.Args;
import ghidraguard.wire.Kind;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** Takes recorded {@link Step}s back, and then makes others again. */
public final class Restoring {
  private static final List<String> ADDRESS_FIELDS =
      List.of("address", "target", "function", "end");

  /** The decompiler numbers its variables afresh, so these are made again from their changes. */
  private static final Set<String> BY_CHANGES = Set.of("rename_variable", "set_variable_type");

  private final Context context;
  private final Program program;

  /** Why each step could not be undone, or null; and the first that could not be made again. */
  record Report(List<String> undone, Integer failedStep, String failure) {}

  private Restoring(Context context) {
    this.context = context;
    program = context.program();
  }

  /** Keeps nothing if a step cannot be made again, since that would lose someone's work. */
  public static Draft apply(Context context) {
    Restoring restoring = new Restoring(context);
    List<String> undone = new ArrayList<>();
    for (Args step : context.args().objects("undo")) {
      undone.add(restoring.set(step, true));
    }
    List<Args> again = context.args().objects("redo");
    for (int index = 0; index < again.size(); index++) {
      String failure = restoring.redo(again.get(index));
      context.request().checkRunning();
      if (failure != null) {
        return new Draft(new Report(undone, index, failure), false);
      }
    }
    context.request().checkRunning();
    return new Draft(new Report(undone, null, null), !context.args().flag("dry_run"));
  }

  private String redo(Args step) {
    Args edit = step.object("edit");
    String kind = edit.text("kind");
    if (BY_CHANGES.contains(kind)) {
      return set(step, false);
    }
    for (String field : ADDRESS_FIELDS) {
      if (edit.has(field) && !kind.equals("set_image_base")) {
        edit = edit.with(field, moved(edit.text(field), step));
      }
    }
    Batch.Row row = new Batch(context, true).attempt(0, edit);
    boolean differs =
        row.ok() && kind.equals("fill_struct") && !row.detail().equals(step.text("detail"));
    return differs ? "it would now have another result: " + row.detail() : row.error();
  }

  /** Sets the fields that a step changed, all or none. Returns why not, or null. */
  private String set(Args step, boolean backwards) {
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
      for (Map.Entry<List<String>, List<Args>> place : byPlace.entrySet()) {
        Address address = moved(place.getKey().get(1), step);
        Facts.Writable facts = Facts.writable(program, place.getKey().get(0), address);
        facts.write(merged(facts, place.getValue(), backwards));
      }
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
      } else if (backwards && !found.equals(change.value("after")) && !found.equals(value)) {
        throw Kind.BUSY.because(
            "the %s of the %s at %s has since become %s",
            field, change.text("subject"), change.text("place"), found);
      } else {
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

  /** Returns where an address of a step lies now, should the image have moved. */
  private Address moved(String text, Args step) {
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
