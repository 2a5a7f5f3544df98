package ghidraguard.text;

import java.lang.Character.UnicodeScript;
import java.util.EnumSet;
import java.util.Set;
import java.util.function.IntPredicate;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Tells text that a person wrote from numbers that happen to decode. */
final class Prose {
  private static final Set<UnicodeScript> EAST_ASIAN =
      EnumSet.of(
          UnicodeScript.HAN, UnicodeScript.HIRAGANA, UnicodeScript.KATAKANA, UnicodeScript.HANGUL);
  private static final Set<UnicodeScript> IN_ANY_TEXT =
      EnumSet.of(UnicodeScript.COMMON, UnicodeScript.INHERITED, UnicodeScript.LATIN);

  /** Three letters of one case, in any alphabet; or two characters that are words by themselves. */
  private static final Pattern WORD =
      Pattern.compile("\\p{Lu}{3}|\\p{L}\\p{Ll}{2}|\\p{Lo}[\\p{Lo}\\p{M}]{2}|\\p{IsHan}{2}");

  private static final Pattern TWO_WORDS = Pattern.compile("[\\p{L}\\p{M}]{2}\\p{P}? \\S*\\p{L}");

  /** A change of case or of alphabet within a word, a letter over and over, or an endless word. */
  private static final Pattern ODD_WORD =
      Pattern.compile(
          "\\p{Ll}[\\p{Lu}&&\\P{ASCII}]|[\\p{Ll}&&\\P{ASCII}]\\p{Lu}"
              + "|(?<![%\\\\])\\p{IsLatin}[\\p{LC}&&\\P{IsLatin}]"
              + "|[\\p{LC}&&\\P{IsLatin}]\\p{IsLatin}"
              + "|(\\p{L})\\1{3}|\\p{L}{64}");

  private final int[] text;
  private final String string;
  private final boolean isReferenced;

  /** Less is asked of text that {@code isReferenced}, as something uses it. */
  Prose(int[] text, boolean isReferenced) {
    this.text = text;
    this.string = new String(text, 0, text.length);
    this.isReferenced = isReferenced;
  }

  boolean isLikely(Encoding encoding) {
    Set<UnicodeScript> scripts = EnumSet.noneOf(UnicodeScript.class);
    IntStream.of(text).mapToObj(UnicodeScript::of).forEach(scripts::add);
    scripts.removeAll(IN_ANY_TEXT);
    boolean isEastAsian = scripts.removeAll(EAST_ASIAN);
    if (encoding == Encoding.UTF_8) {
      return (isReferenced || !isTable())
          && isLikelyInBytes(scripts.size() + (isEastAsian ? 1 : 0));
    }
    // Nearly every number is some character, so far more is asked of wide text.
    return scripts.size() <= (isEastAsian ? 0 : 1)
        && count(Character::isSupplementaryCodePoint) <= text.length / 16
        && count(Prose::isRareSign) <= text.length / 16
        && !isTable()
        && !ODD_WORD.matcher(string).find()
        && (isEastAsian ? isEastAsianText() : isAlphabeticText(scripts.isEmpty()));
  }

  /** Chance seldom makes more than one or two sequences of UTF-8 in a row. */
  private boolean isLikelyInBytes(int scripts) {
    long continuations = IntStream.of(text).map(it -> it < 0x80 ? 0 : it < 0x800 ? 1 : 2).sum();
    if (continuations >= 8) {
      return true;
    }
    boolean isClean = scripts <= 1 && !ODD_WORD.matcher(string).find();
    return TWO_WORDS.matcher(string).find() && (isClean || text.length >= 16)
        || isClean && isWord(continuations);
  }

  private boolean isWord(long continuations) {
    return WORD.matcher(string).find()
        && (isReferenced || continuations >= 4 || text.length >= 6 && isMostlyLetters());
  }

  private boolean isEastAsianText() {
    int[] letters =
        IntStream.of(text).filter(it -> EAST_ASIAN.contains(UnicodeScript.of(it))).toArray();
    return letters.length >= (isReferenced ? 2 : 5)
        && count(it -> it >= 0x80 && it < 0x2000 && Character.isLetter(it)) == 0
        && !IntStream.of(text).allMatch(Prose::isAsciiPair)
        && Stream.of(Repertoire.values()).anyMatch(it -> it.covers(letters));
  }

  private boolean isAlphabeticText(boolean isLatin) {
    return (!isLatin || 3 * count(it -> it >= 0x80) <= text.length)
        && isMostlyLetters()
        && WORD.matcher(string).find()
        && (TWO_WORDS.matcher(string).find() || isReferenced && text.length >= 5);
  }

  private boolean isMostlyLetters() {
    return 3 * count(it -> Character.isAlphabetic(it) || it == ' ') >= 2 * text.length;
  }

  /** The numbers of a table tend to ascend, or to differ by little. */
  private boolean isTable() {
    int ascending = 0;
    int near = 0;
    for (int i = 1; i < text.length; i++) {
      ascending += text[i] >= text[i - 1] ? 1 : 0;
      near += Math.abs(text[i] - text[i - 1]) <= 1 && Character.isLetter(text[i]) ? 1 : 0;
    }
    return text.length >= 5 && ascending >= text.length - 1 - text.length / 8
        || 2 * near >= text.length;
  }

  private long count(IntPredicate counts) {
    return IntStream.of(text).filter(counts).count();
  }

  /** ASCII that is read as UTF-16 comes out as Han. */
  private static boolean isAsciiPair(int character) {
    return IntStream.of(character >> 8, character & 0xff)
        .allMatch(half -> half == 0 || half == '\n' || half >= ' ' && half < 0x7f);
  }

  private static boolean isRareSign(int character) {
    int type = Character.getType(character);
    return character >= 0x80
        && UnicodeScript.of(character) == UnicodeScript.COMMON
        && type != Character.MODIFIER_LETTER
        && "\u00a0¡¿«»°©®·–—‘’‚“”„…€™،؛؟।\u3000、。「」『』《》【】・！（），．：；？".indexOf(character) < 0;
  }
}
