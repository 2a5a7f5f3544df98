package ghidraguard.c;

import ghidraguard.wire.Failure;
import java.util.List;
import java.util.function.Supplier;

/** A reader's place among tokens. */
final class Tokens {
  static final int MAX_DEPTH = 200;

  private final List<Token> all;
  private final Token end;
  private int next;
  private int depth;

  /** An empty list counts as standing on {@code line}. */
  Tokens(List<Token> all, int line) {
    this.all = all;
    int last = all.isEmpty() ? line : all.get(all.size() - 1).line();
    end = new Token(Token.Sort.END, "", last, true, 0);
  }

  Token peek() {
    return peek(0);
  }

  Token peek(int ahead) {
    return next + ahead < all.size() ? all.get(next + ahead) : end;
  }

  boolean atEnd() {
    return next >= all.size();
  }

  Token take() {
    Token token = peek();
    next++;
    return token;
  }

  boolean accept(String... texts) {
    boolean found = peek().is(texts);
    next += found ? 1 : 0;
    return found;
  }

  Token expect(String text) {
    if (!peek().is(text)) {
      throw expected("`" + text + "`");
    }
    return take();
  }

  Token name() {
    if (!peek().isName()) {
      throw expected("a name");
    }
    return take();
  }

  void expectEnd() {
    if (!atEnd()) {
      throw expected("nothing more");
    }
  }

  Failure expected(String what) {
    Token before = next == 0 ? end : peek(-1);
    String after = before == end ? "" : " after " + before;
    String help = peek().isName() && before.isName() ? "; if one is a macro, define it" : "";
    return peek().fault("expected %s%s, but found %s%s", what, after, peek(), help);
  }

  /** Returns how far ahead the token lies that follows the bracket which opens {@code ahead}. */
  int pastBracket(int ahead) {
    int open = 0;
    int at = ahead;
    do {
      Token token = peek(at++);
      if (token == end) {
        throw peek(ahead).fault("this %s is not closed", peek(ahead));
      }
      open += token.is("(", "[", "{") ? 1 : 0;
      open -= token.is(")", "]", "}") ? 1 : 0;
    } while (open > 0);
    return at;
  }

  /** Takes one token or, if that opens a bracket, all up to its end. */
  List<Token> takeGroup() {
    int start = next;
    next += pastBracket(0);
    return all.subList(start, next);
  }

  /** Reads something that can hold more of its own kind. */
  <T> T nested(Supplier<T> reader) {
    if (++depth > MAX_DEPTH) {
      throw peek().fault("this is nested more than %d deep", MAX_DEPTH);
    }
    T result = reader.get();
    depth--;
    return result;
  }
}
