package ghidraguard.c;

import ghidraguard.c.Token.Sort;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/** The state of {@code #if} and its kin. */
final class Conditions {
  private final Macros macros;
  private final Deque<Branch> open = new ArrayDeque<>();

  /** The names that are certainly no macros, whatever a header holds. */
  private final Set<String> undefined = new HashSet<>(Set.of("__cplusplus"));

  private final Set<String> assumed = new TreeSet<>();
  private String unreadHeader;

  /** {@code isSettled}: no later branch of this {@code #if} can be taken. */
  private record Branch(Token directive, boolean isTaken, boolean isSettled) {}

  Conditions(Macros macros) {
    this.macros = macros;
  }

  boolean isActive() {
    return open.isEmpty() || open.peek().isTaken();
  }

  /** Reads a directive, if it is a conditional one, and tells whether it was. */
  boolean read(Token directive, Tokens line) {
    switch (directive.text()) {
      case "if", "ifdef", "ifndef" -> enter(directive, line, !isActive());
      case "elif", "elifdef", "elifndef", "else" ->
          enter(directive, line, leave(directive).isSettled());
      case "endif" -> leave(directive);
      default -> {
        return false;
      }
    }
    return true;
  }

  void noteUndefined(String name) {
    undefined.add(name);
  }

  /** From here on, any name could be a macro. */
  void noteUnread(String header) {
    unreadHeader = unreadHeader == null ? header : unreadHeader;
  }

  /** Returns the names that were taken to be no macros, though a header may define them. */
  Set<String> finish() {
    if (!open.isEmpty()) {
      throw open.peek()
          .directive()
          .fault("this `#%s` has no `#endif`", open.peek().directive().text());
    }
    return assumed;
  }

  private void enter(Token directive, Tokens line, boolean isSettled) {
    boolean isTaken = !isSettled && holds(directive, line);
    open.push(new Branch(directive, isTaken, isSettled || isTaken));
  }

  private Branch leave(Token directive) {
    if (open.isEmpty() || open.peek().directive().is("else") && !directive.is("endif")) {
      throw directive.fault("this `#%s` has no `#if`", directive.text());
    }
    return open.pop();
  }

  private boolean holds(Token directive, Tokens line) {
    if (directive.text().endsWith("def")) {
      return isDefined(line.name()) != directive.text().endsWith("ndef");
    }
    return directive.is("else") || evaluate(directive, line);
  }

  private boolean evaluate(Token directive, Tokens line) {
    List<Token> tokens = new ArrayList<>();
    while (!line.atEnd()) {
      Token token = line.take();
      if (token.is("defined")) {
        boolean isBracketed = line.accept("(");
        token = token.with(Sort.NUMBER, isDefined(line.name()) ? "1" : "0");
        if (isBracketed) {
          line.expect(")");
        }
      }
      tokens.add(token);
    }
    Tokens condition = new Tokens(macros.expand(tokens), directive.line());
    Constant value =
        Arithmetic.ofCondition(condition, (name, isLive) -> unknown(name, condition, isLive));
    condition.expectEnd();
    return value.isTrue();
  }

  private boolean isDefined(Token name) {
    boolean isDefined = macros.has(name.text());
    if (!isDefined && unreadHeader != null && !undefined.contains(name.text())) {
      assumed.add(name.text());
    }
    return isDefined;
  }

  /** A name that is no macro counts as 0, unless a header or the compiler may have defined it. */
  private Constant unknown(Token name, Tokens condition, boolean isLive) {
    boolean isCall = condition.peek().is("(");
    if (isCall) {
      condition.takeGroup();
    }
    boolean isDoubtful = isCall || unreadHeader != null || name.text().startsWith("__");
    if (isLive && isDoubtful && !undefined.contains(name.text())) {
      throw name.fault(
          "this condition needs %s, which %s may define; `#define` or `#undef` it above",
          name, unreadHeader == null ? "the compiler" : "the unread header " + unreadHeader);
    }
    return Constant.of(0, Long.SIZE, true);
  }
}
