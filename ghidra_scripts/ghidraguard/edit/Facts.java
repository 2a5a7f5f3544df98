package ghidraguard.edit;

import com.google.gson.JsonElement;
import com.google.gson.JsonPrimitive;
import ghidra.program.model.address.Address;
import ghidra.program.model.listing.Program;
import ghidra.util.exception.UsrException;
import ghidraguard.wire.Kind;
import java.util.Map;

/** What holds at one place of a program, as named values. A field that has no value is absent. */
public interface Facts {
  Map<String, JsonElement> read();

  /** Facts that can be set directly. The others come back only from a snapshot. */
  interface Writable extends Facts {
    void write(Map<String, JsonElement> wanted) throws UsrException;

    /** Returns the field that has to exist for {@code field} to have a value, or null. */
    default String support(String field) {
      return null;
    }

    /** Tells whether {@code field} has its support in {@code facts}. */
    default boolean isSupported(String field, Map<String, JsonElement> facts) {
      return true;
    }
  }

  /** Returns the facts of a subject that can be set, and fails for any other. */
  static Writable writable(Program program, String subject, Address address) {
    return switch (subject) {
      case "symbol" -> new SymbolFacts(program, address);
      case "comment" -> new CommentFacts(program.getListing(), address);
      case "equate" -> new EquateFacts(program.getEquateTable(), address);
      case "function" -> new FunctionFacts(program, address);
      default -> throw Kind.BAD_ARGUMENT.because("a change to a %s needs a snapshot", subject);
    };
  }

  static Map<String, JsonElement> of(String field, Object value) {
    return Map.of(field, new JsonPrimitive(value.toString()));
  }

  /** Sets a field, unless the value is null. */
  static void put(Map<String, JsonElement> facts, String field, Object value) {
    if (value != null) {
      facts.put(field, new JsonPrimitive(value.toString()));
    }
  }

  static String text(Map<String, JsonElement> facts, String field) {
    return facts.containsKey(field) ? facts.get(field).getAsString() : null;
  }
}
