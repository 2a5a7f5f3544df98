package ghidraguard.c;

import ghidra.program.model.data.AbstractIntegerDataType;
import ghidra.program.model.data.BuiltInDataTypeManager;
import ghidra.program.model.data.DataType;
import ghidra.program.model.data.DataTypeManager;
import java.util.List;
import java.util.stream.Collectors;

/** The types that C spells with keywords. */
final class Primitives {
  /** In the order in which {@link #of} spells a type. */
  private static final List<String> WORDS =
      List.of(
          "signed",
          "__signed",
          "__signed__",
          "unsigned",
          "short",
          "long",
          "void",
          "_Bool",
          "char",
          "int",
          "float",
          "double",
          "__int8",
          "__int16",
          "__int32",
          "__int64",
          "__int128",
          "_Complex",
          "__complex__",
          "_Atomic");

  private Primitives() {}

  static boolean isWord(Token token) {
    return WORDS.contains(token.text());
  }

  /** Returns the type that the words spell, in any order. */
  static DataType of(List<Token> words, Target target) {
    DataTypeManager types = target.types();
    String spelled =
        words.stream()
            .map(word -> WORDS.indexOf(word.text()))
            .sorted()
            .map(WORDS::get)
            .collect(Collectors.joining(" "));
    String rest = spelled.replaceFirst("^(un|_*)signed_* ?", "");
    boolean hasSign = !rest.equals(spelled);
    DataType type = integer(rest, hasSign, !spelled.startsWith("unsigned"), types);
    if (spelled.matches("void|_Bool|float|double")) {
      type = builtIn(spelled.replace("_B", "b"), types);
    } else if (spelled.equals("long double")) {
      if (target.longDouble() == null) {
        throw words
            .get(0)
            .fault(
                "compilers for this processor differ on `long double`; write `double` or `float16`,"
                    + " which has 16 bytes");
      }
      type = builtIn(target.longDouble(), types);
    }
    if (type == null) {
      throw words.get(0).fault("`%s` is no type that is supported", Lexer.spelling(words));
    }
    return type;
  }

  /** Returns one of Ghidra's own types, such as {@code dword}, or null. */
  static DataType builtIn(String name, DataTypeManager types) {
    if (name.equals(DataType.DEFAULT.getName())) {
      return DataType.DEFAULT;
    }
    DataType type = BuiltInDataTypeManager.getDataTypeManager().getRootCategory().getDataType(name);
    return type == null ? null : type.clone(types);
  }

  private static DataType integer(
      String rest, boolean hasSign, boolean isSigned, DataTypeManager types) {
    String prefix = isSigned ? "" : "u";
    if (rest.equals("char")) {
      return builtIn(hasSign && isSigned ? "schar" : prefix + "char", types);
    } else if (rest.matches("|int|(short|long|long long)( int)?")) {
      String size = rest.replaceAll("int| ", "");
      return builtIn(prefix + (size.isEmpty() ? "int" : size), types);
    } else if (rest.matches("__int\\d+")) {
      int bytes = Integer.parseInt(rest.substring("__int".length())) / Byte.SIZE;
      return sized(bytes, isSigned, types);
    }
    return null;
  }

  static DataType sized(int bytes, boolean isSigned, DataTypeManager types) {
    DataType type =
        isSigned
            ? AbstractIntegerDataType.getSignedDataType(bytes, types)
            : AbstractIntegerDataType.getUnsignedDataType(bytes, types);
    return type.clone(types);
  }
}
