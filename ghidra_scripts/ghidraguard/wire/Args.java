package ghidraguard.wire;

import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonNull;
import com.google.gson.JsonObject;
import com.google.gson.JsonPrimitive;
import java.math.BigInteger;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;

/** Typed access to a JSON object of arguments. An absent argument and null are the same. */
public final class Args {
  private final JsonObject values;

  Args(JsonElement element) {
    if (element != null && !element.isJsonNull() && !element.isJsonObject()) {
      throw Kind.BAD_ARGUMENT.because("expected an object, not `%s`", element);
    }
    values = element instanceof JsonObject object ? object : new JsonObject();
  }

  /** Returns a record as it would come back from the caller. */
  public static Args of(Object value) {
    return new Args(Channel.JSON.toJsonTree(value));
  }

  /** Tells whether the argument was given. */
  public boolean has(String name) {
    return values.has(name) && !values.get(name).isJsonNull();
  }

  /** Returns the names of all arguments. */
  public Set<String> names() {
    return values.keySet();
  }

  /** Returns a required string, number or boolean. */
  public JsonPrimitive scalar(String name) {
    if (!has(name)) {
      throw Kind.BAD_ARGUMENT.because("`%s` is required", name);
    }
    return scalar(name, values.get(name));
  }

  private static JsonPrimitive scalar(String name, JsonElement value) {
    if (value instanceof JsonPrimitive primitive) {
      return primitive;
    }
    throw Kind.BAD_ARGUMENT.because("`%s` cannot be `%s`", name, value);
  }

  /** Returns a required string. */
  public String text(String name) {
    return scalar(name).getAsString();
  }

  /** Returns an optional string. */
  public String text(String name, String fallback) {
    return has(name) ? text(name) : fallback;
  }

  /** Returns a boolean that is false unless given. */
  public boolean flag(String name) {
    return has(name) && scalar(name).getAsBoolean();
  }

  /** Returns a required 64-bit integer, which may be written as decimal or {@code 0x} text. */
  public long integer(String name) {
    String text = text(name).strip().toLowerCase(Locale.ROOT);
    try {
      BigInteger value =
          text.matches("-?0x\\p{XDigit}+")
              ? new BigInteger(text.replace("0x", ""), 16)
              : new BigInteger(text);
      if (value.bitLength() <= Long.SIZE) {
        return value.longValue();
      }
    } catch (NumberFormatException e) {
      throw Kind.BAD_ARGUMENT.because("`%s` must be an integer, not `%s`", name, text);
    }
    throw Kind.BAD_ARGUMENT.because("`%s` does not fit in 64 bits", name);
  }

  /** Returns a value of any shape, which is JSON's null unless given. */
  public JsonElement value(String name) {
    return has(name) ? values.get(name) : JsonNull.INSTANCE;
  }

  /** Returns a copy in which an argument has another value. */
  public Args with(String name, Object value) {
    JsonObject copy = json();
    copy.addProperty(name, value.toString());
    return new Args(copy);
  }

  /** Returns a copy of all arguments. */
  public JsonObject json() {
    return values.deepCopy();
  }

  /** Returns a nested object, empty unless given. */
  public Args object(String name) {
    return new Args(values.get(name));
  }

  /** Returns a list of strings, empty unless given. */
  public List<String> texts(String name) {
    return items(name).map(item -> scalar(name, item).getAsString()).toList();
  }

  /** Returns a list of objects, empty unless given. */
  public List<Args> objects(String name) {
    return items(name).map(Args::new).toList();
  }

  private Stream<JsonElement> items(String name) {
    if (!has(name)) {
      return Stream.empty();
    }
    if (values.get(name) instanceof JsonArray array) {
      return StreamSupport.stream(array.spliterator(), false);
    }
    throw Kind.BAD_ARGUMENT.because("`%s` must be a list", name);
  }
}
