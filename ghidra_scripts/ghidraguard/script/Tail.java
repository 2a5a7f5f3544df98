package ghidraguard.script;

import java.io.ByteArrayOutputStream;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayDeque;
import java.util.Deque;

/** Keeps the end of what is written to it, within fixed bounds. */
final class Tail extends OutputStream {
  private static final int MAX_LINES = 200;
  private static final int MAX_LINE_BYTES = 64 << 10;

  private final Deque<String> lines = new ArrayDeque<>();
  private final ByteArrayOutputStream line = new ByteArrayOutputStream();
  private boolean lineWasCut;

  @Override
  public synchronized void write(int b) {
    if (b == '\n') {
      endLine();
    } else if (line.size() < MAX_LINE_BYTES) {
      line.write(b);
    } else {
      lineWasCut = true;
    }
  }

  synchronized String text() {
    if (line.size() > 0) {
      endLine();
    }
    return String.join("\n", lines);
  }

  private void endLine() {
    lines.addLast(line.toString(StandardCharsets.UTF_8) + (lineWasCut ? " [line cut]" : ""));
    line.reset();
    lineWasCut = false;
    if (lines.size() > MAX_LINES) {
      lines.removeFirst();
    }
  }
}
