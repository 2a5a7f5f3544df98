package ghidraguard.c;

import ghidraguard.c.Token.Sort;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The macros that are defined, and their expansion. */
final class Macros {
  private static final int MAX_TOKENS = 1_000_000;

  private final Map<String, Macro> macros = new HashMap<>();
  private int handled;

  /** {@code parameters} is null if it has no list of them. The last may take all that are left. */
  private record Macro(List<String> parameters, boolean isVariadic, List<Token> body) {}

  /** A token, with the macros that it came out of and that therefore do not apply to it. */
  private record Piece(Token token, Set<String> hidden) {}

  boolean has(String name) {
    return macros.containsKey(name);
  }

  Set<String> names() {
    return macros.keySet();
  }

  void remove(String name) {
    macros.remove(name);
  }

  /** Reads what follows {@code #define}. */
  void define(Tokens line) {
    String name = line.name().text();
    List<String> parameters = null;
    boolean isVariadic = false;
    if (!line.peek().isSpaced() && line.accept("(")) {
      parameters = new ArrayList<>();
      for (boolean more = !line.peek().is(")"); more; more = !isVariadic && line.accept(",")) {
        parameters.add(line.peek().is("...") ? "__VA_ARGS__" : line.name().text());
        isVariadic = line.accept("...");
      }
      Token end = line.expect(")");
      if (new HashSet<>(parameters).size() < parameters.size()) {
        throw end.fault("two parameters of the macro `%s` have the same name", name);
      }
    }
    List<Token> body = new ArrayList<>();
    while (!line.atEnd()) {
      body.add(line.take());
    }
    macros.put(name, new Macro(parameters, isVariadic, body));
  }

  List<Token> expand(List<Token> tokens) {
    List<Piece> pieces = tokens.stream().map(token -> new Piece(token, Set.of())).toList();
    return expand(pieces, 0).stream().map(Piece::token).toList();
  }

  private List<Piece> expand(List<Piece> pieces, int depth) {
    Deque<Piece> input = new ArrayDeque<>(pieces);
    List<Piece> output = new ArrayList<>();
    while (!input.isEmpty()) {
      Piece piece = input.removeFirst();
      Token name = piece.token();
      Macro macro = piece.hidden().contains(name.text()) ? null : macros.get(name.text());
      boolean isCalled = !input.isEmpty() && input.getFirst().token().is("(");
      if (macro == null || macro.parameters() != null && !isCalled) {
        output.add(piece);
        continue;
      }
      Set<String> hidden = new HashSet<>(piece.hidden());
      hidden.add(name.text());
      if (Math.max(depth, hidden.size()) > Tokens.MAX_DEPTH) {
        throw name.fault("macros are nested more than %d deep", Tokens.MAX_DEPTH);
      }
      Map<String, List<Piece>> arguments =
          macro.parameters() == null ? Map.of() : arguments(name, macro, input);
      List<Piece> result = substitute(name, macro, arguments, depth);
      for (int index = result.size() - 1; index >= 0; index--) {
        Piece made = result.get(index);
        input.addFirst(new Piece(made.token().at(name.line(), 0), union(made.hidden(), hidden)));
      }
    }
    return output;
  }

  private Map<String, List<Piece>> arguments(Token name, Macro macro, Deque<Piece> input) {
    int wanted = macro.parameters().size();
    List<List<Piece>> given = new ArrayList<>(List.of(new ArrayList<>()));
    input.removeFirst();
    for (int open = 1; ; ) {
      Piece piece = input.pollFirst();
      if (piece == null) {
        throw name.fault("the arguments of the macro %s are not closed", name);
      }
      spend(name, 1);
      open += piece.token().is("(") ? 1 : 0;
      open -= piece.token().is(")") ? 1 : 0;
      if (open == 0) {
        return byName(name, macro, given);
      } else if (open == 1
          && piece.token().is(",")
          && !(macro.isVariadic() && given.size() == wanted)) {
        given.add(new ArrayList<>());
      } else {
        given.get(given.size() - 1).add(piece);
      }
    }
  }

  private static Map<String, List<Piece>> byName(Token name, Macro macro, List<List<Piece>> given) {
    List<String> parameters = macro.parameters();
    if (macro.isVariadic() && given.size() == parameters.size() - 1) {
      given.add(List.of());
    }
    boolean isNone = parameters.isEmpty() && given.equals(List.of(List.of()));
    if (given.size() != parameters.size() && !isNone) {
      throw name.fault(
          "the macro %s takes %d arguments, not %d", name, parameters.size(), given.size());
    }
    Map<String, List<Piece>> arguments = new HashMap<>();
    parameters.forEach(parameter -> arguments.put(parameter, given.get(arguments.size())));
    return arguments;
  }

  /** Returns a macro's body with its arguments in place, and {@code #} and {@code ##} done. */
  private List<Piece> substitute(
      Token name, Macro macro, Map<String, List<Piece>> arguments, int depth) {
    Tokens body = new Tokens(macro.body(), name.line());
    List<Piece> result = new ArrayList<>();
    while (!body.atEnd()) {
      boolean isArgument = arguments.containsKey(body.peek().text());
      List<Piece> part = operand(body, arguments);
      if (isArgument && !body.peek().is("##")) {
        // What expands to nothing would otherwise be free, however often it is used.
        int given = cost(part);
        part = expand(part, depth + 1);
        spend(name, Math.max(0, given - cost(part)));
      }
      while (body.accept("##")) {
        spend(name, cost(part));
        part = paste(part, operand(body, arguments));
      }
      spend(name, cost(part));
      result.addAll(part);
    }
    return result;
  }

  private static List<Piece> operand(Tokens body, Map<String, List<Piece>> arguments) {
    Token token = body.take();
    if (token.is("#") && arguments.containsKey(body.peek().text())) {
      List<Token> tokens = arguments.get(body.take().text()).stream().map(Piece::token).toList();
      String text = Lexer.spelling(tokens).replaceAll("[\\\\\"]", "\\\\$0");
      return List.of(new Piece(token.with(Sort.STRING, '"' + text + '"'), Set.of()));
    }
    return arguments.getOrDefault(token.text(), List.of(new Piece(token, Set.of())));
  }

  private static List<Piece> paste(List<Piece> left, List<Piece> right) {
    if (left.isEmpty() || right.isEmpty()) {
      return left.isEmpty() ? right : left;
    }
    Token last = left.get(left.size() - 1).token();
    List<Piece> pasted = new ArrayList<>(left.subList(0, left.size() - 1));
    for (Token token : Lexer.tokens(last.text() + right.get(0).token().text(), last)) {
      pasted.add(new Piece(token, Set.of()));
    }
    pasted.addAll(right.subList(1, right.size()));
    return pasted;
  }

  private static Set<String> union(Set<String> some, Set<String> more) {
    if (more.containsAll(some)) {
      return more;
    }
    Set<String> all = new HashSet<>(some);
    all.addAll(more);
    return all;
  }

  private static int cost(List<Piece> pieces) {
    return 1 + pieces.stream().mapToInt(it -> 1 + it.token().text().length() / 64).sum();
  }

  private void spend(Token name, int tokens) {
    handled += tokens;
    if (handled > MAX_TOKENS) {
      throw name.fault("expanding %s takes more than %d tokens", name, MAX_TOKENS);
    }
  }
}
