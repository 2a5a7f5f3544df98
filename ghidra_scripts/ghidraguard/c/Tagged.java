package ghidraguard.c;

import ghidra.program.model.data.Composite;
import ghidra.program.model.data.DataType;

/** Reads a {@code struct}, {@code union} or {@code enum}, with or without its body. */
record Tagged(Parser parser, String owner) {
  /** {@code body} is null if the type is only referred to. */
  record Result(DataType type, Parser.Body body) {}

  static boolean isKeyword(Token token) {
    return token.is("struct", "union", "enum");
  }

  /** {@code before} holds the attributes that came before the keyword. */
  Result read(Attributes before) {
    Tokens tokens = parser.tokens();
    Token keyword = tokens.take();
    boolean isEnum = keyword.is("enum");
    boolean isScoped = isEnum && tokens.peek(1).isName() && tokens.accept("class", "struct");
    Attributes attributes = new Attributes().read(parser);
    Token tag = tokens.peek().isName() ? tokens.take() : null;
    DataType underlying = isEnum ? underlying(isScoped) : null;
    if (!tokens.peek().is("{")) {
      return new Result(reference(keyword, tag, attributes), null);
    }
    if (before.isDeclspec) {
      attributes.alignment = Math.max(attributes.alignment, before.alignment);
      before.alignment = 0;
    }
    Token name = tag == null ? keyword.with(Token.Sort.NAME, madeUpName(keyword)) : tag;
    DataType type;
    if (isEnum) {
      type = new EnumBody(parser, name, attributes).read(underlying);
    } else {
      Composite opened = parser.scope().open(keyword, name);
      type = new CompositeBody(parser, name, attributes).read(opened);
    }
    return new Result(type, new Parser.Body(keyword, tag != null));
  }

  private DataType reference(Token keyword, Token tag, Attributes attributes) {
    Tokens tokens = parser.tokens();
    if (tag == null) {
      throw tokens.expected("a name or `{`");
    } else if (tokens.peek().isName() && tokens.peek(1).is("{")) {
      throw tag.fault("%s is not known; if it is a macro, define it", tag);
    }
    attributes.checkNoLayout(tag, "on a type without its body");
    return parser.scope().tagged(keyword, tag);
  }

  /** Reads the {@code : uint8_t} of an enum. Returns null if the compiler is left to choose. */
  private DataType underlying(boolean isScoped) {
    Tokens tokens = parser.tokens();
    if (tokens.peek().is(":") && parser.startsType(tokens.peek(1))) {
      tokens.take();
      return parser.specifiers(null).type();
    }
    return isScoped ? Primitives.builtIn("int", parser.target().types()) : null;
  }

  /**
   * Names a type that has no tag after what is declared with it. The same text then gives the same
   * names, so that it can replace what it defined before.
   */
  private String madeUpName(Token keyword) {
    Tokens tokens = parser.tokens();
    int ahead = tokens.pastBracket(0);
    boolean isDerived = false;
    for (Token next = tokens.peek(ahead); ; next = tokens.peek(ahead)) {
      if (Attributes.startsOne(next)) {
        ahead = tokens.pastBracket(ahead + 1);
      } else if (next.is("*", "(") || Parser.isQualifier(next)) {
        isDerived |= !next.isName();
        ahead++;
      } else {
        break;
      }
    }
    Token declared = tokens.peek(ahead);
    if (!declared.isName()) {
      return keyword.is("enum")
          ? "enum_" + tokens.peek(1).text()
          : parser.scope().unnamed(keyword, owner);
    } else if (owner != null) {
      return owner + "__" + declared.text();
    }
    isDerived |= tokens.peek(ahead + 1).is("[", "(");
    return declared.text() + (isDerived ? "__" + keyword.text() : "");
  }
}
