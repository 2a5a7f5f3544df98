package ghidraguard.c;

import ghidra.program.model.data.DataType;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** What the readers of all parts of a declaration share, and the reading of its first words. */
record Parser(Tokens tokens, Target target, Scope scope) {
  /** Ghidra's types do not record these. */
  private static final Set<String> QUALIFIERS =
      Set.of(
          "const",
          "__const",
          "__const__",
          "volatile",
          "__volatile",
          "__volatile__",
          "restrict",
          "__restrict",
          "__restrict__",
          "__extension__",
          "__unaligned",
          "_Nullable",
          "_Nonnull");

  private static final Set<String> STORAGE =
      Set.of(
          "typedef",
          "extern",
          "static",
          "register",
          "inline",
          "__inline",
          "__inline__",
          "__forceinline",
          "_Thread_local",
          "__thread",
          "_Noreturn");

  /**
   * The words before the names of a declaration.
   *
   * @param storage words such as {@code typedef} and {@code static}
   * @param body the {@code struct}, {@code union} or {@code enum} that has its body here, or null
   */
  record Specifiers(DataType type, List<String> storage, Attributes attributes, Body body) {}

  record Body(Token keyword, boolean isTagged) {}

  /** {@code owner} is the struct that this declares a field of, or null. */
  Specifiers specifiers(String owner) {
    List<Token> words = new ArrayList<>();
    List<String> storage = new ArrayList<>();
    Attributes attributes = new Attributes();
    Tagged.Result named = null;
    while (true) {
      Token token = tokens.peek();
      boolean isFirst = named == null && words.isEmpty();
      if (isStorage(token, isFirst)) {
        attributes.isNoReturn |= token.is("_Noreturn", "noreturn");
        storage.add(tokens.take().text());
      } else if (acceptQualifier() || attributes.readOne(this)) {
        continue;
      } else if (named == null && Primitives.isWord(token)) {
        words.add(tokens.take());
      } else if (!isFirst) {
        break;
      } else if (Tagged.isKeyword(token)) {
        named = tokens.nested(() -> new Tagged(this, owner).read(attributes));
      } else if (token.isName()) {
        named = new Tagged.Result(scope.type(tokens.take()), null);
      } else {
        throw tokens.expected("a type");
      }
    }
    return named == null
        ? new Specifiers(Primitives.of(words, target), storage, attributes, null)
        : new Specifiers(named.type(), storage, attributes, named.body());
  }

  /** After the type, {@code noreturn} is a name like any other. */
  private static boolean isStorage(Token token, boolean isBeforeType) {
    return STORAGE.contains(token.text()) || isBeforeType && token.is("noreturn");
  }

  boolean acceptQualifier() {
    return isQualifier(tokens.peek()) && tokens.accept(tokens.peek().text());
  }

  static boolean isQualifier(Token token) {
    return QUALIFIERS.contains(token.text());
  }

  boolean startsType(Token token) {
    return isReserved(token) || token.isName() && scope.isType(token);
  }

  /** Tells whether it is a keyword that can be part of a type. */
  static boolean isReserved(Token token) {
    return isQualifier(token) || Primitives.isWord(token) || Tagged.isKeyword(token);
  }

  /** Reads a type without a name, as in a cast. */
  DataType typeName() {
    Specifiers specifiers = specifiers(null);
    Declarator declarator = Declarator.read(this, specifiers, false);
    declarator.attributes().checkNoLayout(declarator.start(), "here");
    if (declarator.name() != null) {
      throw declarator.name().fault("expected only a type, but found %s", declarator.name());
    }
    return declarator.type();
  }

  boolean isAtBracketedType() {
    return tokens.peek().is("(") && startsType(tokens.peek(1));
  }

  DataType bracketedType() {
    tokens.expect("(");
    DataType type = typeName();
    tokens.expect(")");
    return type;
  }

  Constant constant() {
    return new Arithmetic(tokens, target.integerBits(), new TypedOperands(this)).read();
  }

  /** Checks a {@code _Static_assert}, and tells whether one came next. */
  boolean acceptAssertion() {
    Token start = tokens.peek();
    if (!tokens.accept("_Static_assert", "static_assert")) {
      return false;
    }
    tokens.expect("(");
    boolean holds = constant().isTrue();
    List<Token> message = new ArrayList<>();
    while (tokens.accept(",") || tokens.peek().sort() == Token.Sort.STRING) {
      message.add(tokens.take());
    }
    tokens.expect(")");
    if (!holds) {
      throw start.fault(
          "%s", ("this assertion fails for this program " + Lexer.spelling(message)).strip());
    }
    return true;
  }
}
