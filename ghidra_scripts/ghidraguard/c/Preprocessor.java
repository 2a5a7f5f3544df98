package ghidraguard.c;

import ghidraguard.wire.Request;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Carries out the lines that start with {@code #}. It never opens a file. */
final class Preprocessor {
  /** What these headers give to a declaration is built in. */
  private static final Pattern KNOWN_HEADER =
      Pattern.compile("[<\"](std(int|def|bool|align|arg|noreturn)|inttypes|assert)\\.h[>\"]");

  /** These headers of Windows hold nothing but a {@code #pragma pack}. */
  private static final Pattern PACKING_HEADER =
      Pattern.compile("(?i)[<\"](?:pshpack(\\d+)|poppack)\\.h[>\"]");

  private static final Set<String> HARMLESS_PRAGMAS =
      Set.of(
          "",
          "once",
          "GCC",
          "clang",
          "STDC",
          "warning",
          "message",
          "comment",
          "region",
          "endregion",
          "mark",
          "deprecated",
          "intrinsic",
          "function",
          "weak");

  private final Macros macros = new Macros();
  private final Conditions conditions = new Conditions(macros);
  private final Packing packing = new Packing();
  private final List<Token> output = new ArrayList<>();
  private final List<Token> pending = new ArrayList<>();
  private final List<String> unread = new ArrayList<>();

  private Preprocessor() {}

  /** The tokens that a compiler for the target would go on to parse, and the macros' names. */
  record Output(List<Token> tokens, Set<String> macros) {}

  static Output run(String source, Target target, Request request) {
    Preprocessor preprocessor = new Preprocessor();
    preprocessor.read(Predefined.macros(target));
    preprocessor.read(source);
    Set<String> assumed = preprocessor.conditions.finish();
    if (!preprocessor.unread.isEmpty()) {
      request.warn(
          "include_skipped",
          "`#include` reads no file, so what %s would add is missing%s",
          String.join(", ", preprocessor.unread),
          assumed.isEmpty()
              ? ""
              : "; conditions took these to be undefined: " + String.join(", ", assumed));
    }
    return new Output(preprocessor.output, preprocessor.macros.names());
  }

  private void read(String source) {
    for (List<Token> line : Lexer.lines(source, Lexer.C)) {
      if (line.get(0).is("#")) {
        flush();
        directive(line.subList(1, line.size()), line.get(0));
      } else if (conditions.isActive()) {
        pending.addAll(line);
      }
    }
    flush();
  }

  private void directive(List<Token> words, Token hash) {
    Tokens line = new Tokens(words, hash.line());
    Token name = line.take();
    if (conditions.read(name, line) || !conditions.isActive() || words.isEmpty()) {
      return;
    }
    List<Token> rest = words.subList(1, words.size());
    switch (name.text()) {
      case "define" -> macros.define(line);
      case "undef" -> {
        conditions.noteUndefined(line.peek().text());
        macros.remove(line.name().text());
      }
      case "include", "include_next" -> include(Lexer.spelling(rest), name);
      case "pragma" -> pragma(rest, name);
      case "error" -> throw name.fault("#error %s", Lexer.spelling(rest));
      default -> {
        // A number starts a line marker, as in the output of `cc -E`.
        if (!name.is("warning", "line", "ident") && name.sort() != Token.Sort.NUMBER) {
          throw name.fault("unknown directive `#%s`", name.text());
        }
      }
    }
  }

  private void include(String header, Token at) {
    Matcher packer = PACKING_HEADER.matcher(header);
    if (packer.matches()) {
      String action = packer.group(1) == null ? "pop" : "push, " + packer.group(1);
      pragma(Lexer.tokens("pack(" + action + ")", at), at);
    } else if (!KNOWN_HEADER.matcher(header).matches()) {
      unread.add(header);
      conditions.noteUnread(header);
    }
  }

  private void pragma(List<Token> words, Token at) {
    Token name = new Tokens(words, at.line()).peek();
    if (name.is("pack")) {
      packing.read(new Tokens(macros.expand(words.subList(1, words.size())), at.line()));
    } else if (!HARMLESS_PRAGMAS.contains(name.text())) {
      throw name.fault("`#pragma %s` is not supported, and may change a layout", name.text());
    }
  }

  /** Expands the text since the last directive. Macros may bring pragmas of their own. */
  private void flush() {
    Tokens text = new Tokens(macros.expand(pending), 1);
    pending.clear();
    while (!text.atEnd()) {
      Token token = text.take();
      if (token.is("_Pragma", "__pragma") && text.peek().is("(")) {
        List<Token> group = text.takeGroup();
        String inside = Lexer.spelling(group.subList(1, group.size() - 1));
        pragma(Lexer.tokens(inside.replaceAll("^\"|\"$", ""), token), token);
      } else {
        output.add(token.at(token.line(), packing.current()));
      }
    }
  }
}
