package ghidraguard.edit;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import java.util.List;
import java.util.Objects;

/**
 * An edit that was made, with all that it takes to undo it or make it again.
 *
 * @param index its place in its batch, where failed edits count too
 * @param edit the edit, with addresses in place of names and expressions
 * @param base the image base at the time, since every address moves with it
 */
record Step(int index, JsonObject edit, String detail, String base, List<Change> changes) {
  /** One field of the {@link Facts} about a place. Null stands for none. */
  record Change(String subject, String place, String field, JsonElement before, JsonElement after) {
    /** The others are there to make the edit again, or to tell that it has touched a type. */
    boolean isReal() {
      return !Objects.equals(before, after);
    }
  }
}
