package ghidraguard.c;

import ghidra.program.model.data.DataType;
import java.util.Set;

/** What {@code __attribute__}, {@code __declspec} and their kin say of one thing. */
final class Attributes {
  private static final int MAX_ALIGNMENT = 1 << 28;
  private static final Set<String> CONVENTIONS =
      Set.of("cdecl", "stdcall", "fastcall", "thiscall", "vectorcall");

  /** These say nothing of a layout. Any other might, and so is refused. */
  private static final Set<String> HARMLESS =
      Set.of(
          """
          access alias alloc_align alloc_size always_inline artificial cold const constructor
          counted_by deprecated designated_init destructor dllexport dllimport error flag_enum
          format format_arg gnu_inline hot leaf malloc may_alias naked noalias noinline nonnull
          nonstring nothrow novtable pure restrict returns_nonnull returns_twice section selectany
          sentinel transparent_union unavailable unused used visibility warn_unused_result warning
          weak
          """
              .split("\\s+"));

  boolean isPacked;

  /** In bytes, or 0. */
  int alignment;

  /** Whether the alignment is Microsoft's kind, which before a struct's body is the struct's. */
  boolean isDeclspec;

  /** As Ghidra names it, or null. */
  String convention;

  boolean isNoReturn;

  /** The size in bytes that {@code mode} gives an integer, or 0. */
  int mode;

  static boolean startsOne(Token token) {
    return isGnu(token) || token.is("__declspec", "_Alignas", "alignas", "asm", "__asm", "__asm__");
  }

  static boolean isGnu(Token token) {
    return token.is("__attribute__", "__attribute");
  }

  Attributes copy() {
    Attributes copy = new Attributes();
    copy.isPacked = isPacked;
    copy.alignment = alignment;
    copy.convention = convention;
    copy.isNoReturn = isNoReturn;
    copy.mode = mode;
    return copy;
  }

  /** Takes all that come next. */
  Attributes read(Parser parser) {
    boolean more = true;
    while (more) {
      more = readOne(parser);
    }
    return this;
  }

  /** Takes one, and tells whether there was one. */
  boolean readOne(Parser parser) {
    Tokens tokens = parser.tokens();
    Token word = tokens.peek();
    if (startsOne(word) && tokens.peek(1).is("(")) {
      tokens.take();
      readArguments(word, parser);
      return true;
    }
    String named = conventionOf(word, parser.target());
    convention = named == null ? convention : named;
    return named != null && tokens.accept(word.text());
  }

  /** Fails if they ask for a layout, which compilers ignore or treat differently at this place. */
  void checkNoLayout(Token at, String where) {
    checkNoMode(at);
    if (isPacked || alignment > 0) {
      throw at.fault(
          "`%s` is not supported %s; put it right after `struct`, or on a field",
          isPacked ? "packed" : "aligned", where);
    }
  }

  void checkNoMode(Token at) {
    if (mode > 0) {
      throw at.fault("`mode` is supported only after the name of an integer");
    }
  }

  /** Returns the calling convention that a word names, or null. */
  static String conventionOf(Token word, Target target) {
    String bare = word.text().replaceFirst("^__?", "");
    if (CONVENTIONS.contains(bare) && !word.is(bare)) {
      return "__" + bare;
    }
    boolean isKnown = target.program().getCompilerSpec().getCallingConvention(word.text()) != null;
    return isKnown && word.text().startsWith("__") ? word.text() : null;
  }

  private void readArguments(Token word, Parser parser) {
    Tokens tokens = parser.tokens();
    if (word.text().contains("asm")) {
      tokens.takeGroup();
    } else if (word.is("_Alignas", "alignas")) {
      readAlignment(word, parser);
    } else {
      int brackets = isGnu(word) ? 2 : 1;
      for (int each = 0; each < brackets; each++) {
        tokens.expect("(");
      }
      while (!tokens.peek().is(")")) {
        if (!tokens.accept(",")) {
          readItem(tokens.name(), parser);
        }
      }
      for (int each = 0; each < brackets; each++) {
        tokens.expect(")");
      }
    }
  }

  private void readItem(Token item, Parser parser) {
    String name = bare(item);
    switch (name) {
      case "packed" -> isPacked = true;
      case "noreturn" -> isNoReturn = true;
      case "mode" -> readMode(parser);
      case "aligned", "align" -> {
        isDeclspec = name.equals("align");
        readAlignment(item, parser);
      }
      default -> {
        if (CONVENTIONS.contains(name)) {
          convention = "__" + name;
        } else if (!HARMLESS.contains(name)) {
          throw item.fault("the attribute %s is not supported, and may change a layout", item);
        } else if (parser.tokens().peek().is("(")) {
          parser.tokens().takeGroup();
        }
      }
    }
  }

  private void readMode(Parser parser) {
    parser.tokens().expect("(");
    Token name = parser.tokens().name();
    mode =
        switch (bare(name)) {
          case "QI", "byte" -> 1;
          case "HI" -> 2;
          case "SI" -> 4;
          case "DI" -> 8;
          case "TI" -> 16;
          case "word", "pointer" -> parser.target().data().getPointerSize();
          default -> throw name.fault("the mode %s is not supported", name);
        };
    parser.tokens().expect(")");
  }

  private static String bare(Token name) {
    return name.text().replaceFirst("^__(.+)__$", "$1");
  }

  private void readAlignment(Token at, Parser parser) {
    int bytes;
    if (parser.isAtBracketedType()) {
      DataType type = parser.tokens().nested(parser::bracketedType);
      bytes = parser.target().alignOf(parser.scope().complete(type, at));
    } else if (parser.tokens().accept("(")) {
      bytes = parser.constant().count(at, "the alignment", MAX_ALIGNMENT);
      parser.tokens().expect(")");
    } else {
      throw at.fault("%s without a number depends on the compiler's flags; give one", at);
    }
    if (Integer.bitCount(bytes) > 1) {
      throw at.fault("the alignment %d is no power of two", bytes);
    }
    alignment = Math.max(alignment, bytes);
  }
}
