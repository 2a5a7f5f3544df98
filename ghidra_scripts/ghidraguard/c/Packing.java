package ghidraguard.c;

import java.util.ArrayDeque;
import java.util.Deque;

/** The state of {@code #pragma pack}. */
final class Packing {
  private final Deque<Saved> stack = new ArrayDeque<>();
  private int current;

  private record Saved(String label, int value) {}

  /** Returns the most alignment that a field may have, or 0 for any. */
  int current() {
    return current;
  }

  /** Reads what follows {@code #pragma pack}. */
  void read(Tokens line) {
    line.expect("(");
    Token action = line.peek();
    if (line.accept("push", "pop")) {
      boolean isLabelled = line.peek(1).isName() && line.accept(",");
      String label = isLabelled ? line.name().text() : null;
      if (action.is("pop")) {
        pop(action, label);
      } else if (isLabelled && line.peek().is(")")) {
        // It is either a label or a size that is not known, and most often the second.
        throw action.fault("`%s` in `#pragma pack` is no number; define it", label);
      } else {
        stack.push(new Saved(label, current));
      }
      current = line.accept(",") ? size(line) : current;
    } else if (!line.accept("show")) {
      current = action.is(")") ? 0 : size(line);
    }
    line.expect(")");
  }

  private void pop(Token action, String label) {
    Saved saved;
    do {
      saved = stack.poll();
      if (saved == null) {
        throw action.fault("this `#pragma pack(pop)` has no `push`");
      }
    } while (label != null && !label.equals(saved.label()));
    current = saved.value();
  }

  private static int size(Tokens line) {
    Token size = line.take();
    if (!size.is("0", "1", "2", "4", "8", "16")) {
      throw size.fault("`#pragma pack` takes 1, 2, 4, 8 or 16, not %s", size);
    }
    return Integer.parseInt(size.text());
  }
}
