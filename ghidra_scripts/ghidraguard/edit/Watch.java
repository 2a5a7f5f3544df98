package ghidraguard.edit;

import com.google.gson.JsonElement;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;

/** The facts about one place, as they were before a change. */
record Watch(String subject, String place, Facts facts, Map<String, JsonElement> before) {
  static final String TYPE = "type";

  Watch(String subject, String place, Facts facts) {
    this(subject, place, facts, facts.read());
  }

  /** Compares them with how they are now. */
  List<Step.Change> changes() {
    Map<String, JsonElement> after = facts.read();
    Set<String> fields = new TreeSet<>(after.keySet());
    fields.addAll(before.keySet());
    fields.removeIf(field -> Objects.equals(before.get(field), after.get(field)));
    if (facts instanceof Facts.Writable writable) {
      // Unchanged, but needed to make the edit again if the one that made them is undone.
      fields.addAll(fields.stream().map(writable::support).filter(Objects::nonNull).toList());
    } else if (subject.equals(TYPE)) {
      // A definition does not show all of a type, and whose it is depends on who has touched it.
      fields.addAll(after.keySet());
    }
    return fields.stream()
        .map(field -> new Step.Change(subject, place, field, before.get(field), after.get(field)))
        .toList();
  }
}
