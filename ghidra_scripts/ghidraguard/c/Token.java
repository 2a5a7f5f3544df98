package ghidraguard.c;

import ghidraguard.wire.Failure;
import ghidraguard.wire.Kind;
import java.util.List;

/**
 * A word or a sign of C.
 *
 * @param isSpaced whether white space comes before it
 * @param pack the {@code #pragma pack} that is in force, or 0
 */
record Token(Sort sort, String text, int line, boolean isSpaced, int pack) {
  enum Sort {
    NAME,
    NUMBER,
    CHARACTER,
    STRING,
    SIGN,
    END
  }

  boolean is(String... texts) {
    return List.of(texts).contains(text);
  }

  boolean isName() {
    return sort == Sort.NAME;
  }

  Token with(Sort newSort, String newText) {
    return new Token(newSort, newText, line, isSpaced, pack);
  }

  Token at(int newLine, int newPack) {
    return new Token(sort, text, newLine, isSpaced, newPack);
  }

  Failure fault(String format, Object... values) {
    return Kind.BAD_ARGUMENT.because("line %d: %s", line, String.format(format, values));
  }

  @Override
  public String toString() {
    return sort == Sort.END ? "the end" : "`" + text + "`";
  }
}
