package ghidraguard.c;

import ghidraguard.c.Token.Sort;
import java.util.ArrayList;
import java.util.List;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Splits C into lines of tokens. */
final class Lexer {
  static final Pattern C = pattern("[\\p{L}_$][\\p{L}\\p{N}_$]*+");

  /** Also takes what Ghidra prints as one name: {@code ns::list<int>::~list}, {@code f.part.0}. */
  static final Pattern PRINTED =
      pattern(
          "(?!\\.\\.\\.|\\d)(?:\\boperator(?:\\(\\)|(?:\\.\\w++)?\\[]|[-+*/%^&|~!=<>,]++)"
              + "|[\\p{L}\\p{N}_$.@?~]++|::|<[^<>]*+(?:<[^()]*>[^<>()]*+)?>)++");

  private Lexer() {}

  private static Pattern pattern(String name) {
    return Pattern.compile(
        "(?<newline>\\n)|(?<space>[\\h\\f\\x0B\\uFEFF\\x1A]++|//[^\\n]*+|/\\*(?s:.*?)\\*/)"
            + "|(?<STRING>\"(?:[^\"\\\\\\n]|\\\\.)*+\")|(?<CHARACTER>'(?:[^'\\\\\\n]|\\\\.)++')"
            + "|(?<NUMBER>\\d(?:[eEpP][+-]|'?[\\w.])*+)|(?<NAME>"
            + name
            + ")|(?<SIGN>\\.\\.\\.|<<|>>|[<>=!]=|&&|\\|\\||##|\\+\\+|--|/\\*"
            // A quote without an end takes its line, as in a compiler.
            + "|[\"'][^\\n]*+|(?s:.))");
  }

  /** Returns the lines that hold tokens. A backslash at the end of one joins it to the next. */
  static List<List<Token>> lines(String source, Pattern pattern) {
    StringBuilder joined = new StringBuilder();
    TreeMap<Integer, Integer> numbers = new TreeMap<>();
    int number = 1;
    for (String line : source.lines().map(String::stripTrailing).toList()) {
      numbers.put(joined.length(), number++);
      joined.append(line.endsWith("\\") ? line.substring(0, line.length() - 1) : line + "\n");
    }

    List<List<Token>> lines = new ArrayList<>();
    List<Token> line = new ArrayList<>();
    boolean isSpaced = false;
    for (Matcher found = pattern.matcher(joined.append('\n')); found.find(); ) {
      Sort sort = sort(found);
      if (sort != null) {
        int at = numbers.floorEntry(found.start()).getValue();
        Token token = new Token(sort, found.group(), at, isSpaced, 0);
        if (token.is("/*")) {
          throw token.fault("this comment has no end");
        }
        line.add(token);
      } else if (found.start("newline") >= 0 && !line.isEmpty()) {
        lines.add(line);
        line = new ArrayList<>();
      }
      isSpaced = sort == null;
    }
    return lines;
  }

  /** Returns the tokens of a text that takes the place of {@code origin}. */
  static List<Token> tokens(String text, Token origin) {
    return lines(text, C).stream()
        .flatMap(List::stream)
        .map(token -> token.at(origin.line(), 0))
        .toList();
  }

  static String spelling(List<Token> tokens) {
    StringBuilder text = new StringBuilder();
    tokens.forEach(token -> text.append(token.isSpaced() ? " " : "").append(token.text()));
    return text.toString().strip();
  }

  private static Sort sort(Matcher found) {
    for (Sort sort : Sort.values()) {
      if (sort != Sort.END && found.start(sort.name()) >= 0) {
        return sort;
      }
    }
    return null;
  }
}
