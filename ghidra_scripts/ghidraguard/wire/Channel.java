package ghidraguard.wire;

import com.google.gson.FieldNamingPolicy;
import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The two pipes to the parent: a JSON object on each line. */
public final class Channel {
  static final Gson JSON =
      new GsonBuilder()
          .serializeNulls()
          .disableHtmlEscaping()
          .setFieldNamingPolicy(FieldNamingPolicy.LOWER_CASE_WITH_UNDERSCORES)
          .create();

  private final BufferedReader input;
  private final OutputStream output;

  private record Problem(String kind, String message, boolean isWrite) {}

  /** Takes over both streams. */
  public Channel(InputStream input, OutputStream output) {
    this.input = new BufferedReader(new InputStreamReader(input, StandardCharsets.UTF_8));
    this.output = output;
  }

  /** Returns the next line, or null when the parent has gone. */
  String receive() {
    try {
      return input.readLine();
    } catch (IOException e) {
      return null;
    }
  }

  /** Sends {@code {"id": id, key: value}}, with the warnings if there are any. */
  void send(Long id, String key, Object value, Collection<?> warnings) {
    write(frame(id, key, value, warnings));
  }

  static byte[] frame(Long id, String key, Object value, Collection<?> warnings) {
    Map<String, Object> frame = new LinkedHashMap<>();
    frame.put("id", id);
    frame.put(key, value);
    if (!warnings.isEmpty()) {
      frame.put("warnings", warnings);
    }
    StringBuilder line = new StringBuilder();
    JSON.toJson(frame, line);
    return line.append('\n').toString().getBytes(StandardCharsets.UTF_8);
  }

  void write(byte[] frame) {
    try {
      synchronized (output) {
        output.write(frame);
      }
    } catch (IOException e) {
      Exit.now(0);
    }
  }

  void sendError(Long id, Failure failure) {
    Problem problem = new Problem(failure.kind(), failure.getMessage(), WriteErrors.isOne(failure));
    send(id, "error", problem, List.of());
  }
}
