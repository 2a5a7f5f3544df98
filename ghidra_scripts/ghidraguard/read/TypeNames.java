package ghidraguard.read;

import ghidra.program.model.data.Array;
import ghidra.program.model.data.ArrayDataType;
import ghidra.program.model.data.BuiltInDataTypeManager;
import ghidra.program.model.data.Composite;
import ghidra.program.model.data.DataType;
import ghidra.program.model.data.DataTypeManager;
import ghidra.program.model.data.DataUtilities;
import ghidra.program.model.data.Enum;
import ghidra.program.model.data.FunctionDefinition;
import ghidra.program.model.data.InvalidDataTypeException;
import ghidra.program.model.data.Pointer;
import ghidra.program.model.data.PointerDataType;
import ghidra.program.model.data.TypeDef;
import ghidra.program.model.listing.Program;
import ghidra.util.data.DataTypeParser;
import ghidra.util.exception.CancelledException;
import ghidraguard.wire.Failure;
import ghidraguard.wire.Kind;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Finds the data type that a path or a piece of C stands for. */
public final class TypeNames {
  /** A pointer, with its bits if those are unusual; or an array, whose first size is the outer. */
  private static final Pattern SUFFIX =
      Pattern.compile(
          "(?<of>.+?)\\s*(?:\\*(?<bits>8|16|24|32|40|48|56|64)?"
              + "|\\[(?<count>\\d{1,9})](?<inner>(?:\\[\\d{1,9}])*+))");

  private static final Pattern IGNORED_WORDS =
      Pattern.compile("\\b(?:const|volatile|restrict|struct|union|enum)\\b\\s*");

  /** Taking a text apart is recursive, and takes quadratic time. */
  private static final int MAX_LENGTH = 10_000;

  private static final int MAX_SUFFIXES = 200;

  private TypeNames() {}

  /** Resolves {@code /category/name}, or C such as {@code char *} and {@code int[4]}. */
  public static DataType resolve(Program program, String given) {
    String text = given.strip();
    DataTypeManager types = program.getDataTypeManager();
    if (text.length() > MAX_LENGTH
        || text.chars().filter(it -> it == '*' || it == '[').count() > MAX_SUFFIXES) {
      return exactly(types, text);
    }
    if (!text.startsWith("/")) {
      return parse(types, text);
    }
    DataType type = byPath(types, text);
    if (type == null) {
      throw Kind.NOT_FOUND.because("no type at `%s`%s; see list_types", text, nearest(types, text));
    }
    return type;
  }

  /** A template's name can be of any length. */
  private static DataType exactly(DataTypeManager types, String text) {
    DataType type = text.startsWith("/") ? stored(types, text) : byName(types, text);
    if (type == null) {
      throw Kind.BAD_ARGUMENT.because(
          "a type has at most %d characters, and %d pointers and arrays", MAX_LENGTH, MAX_SUFFIXES);
    }
    return type;
  }

  /** Drops the C keywords that Ghidra's types do not record and its parsers refuse. */
  private static String withoutQualifiers(String text) {
    return IGNORED_WORDS.matcher(text).replaceAll("").strip();
  }

  /** Names the types that are near a name or, for a path, their paths. See {@link Nearest}. */
  public static String nearest(DataTypeManager types, String text) {
    boolean isPath = text.startsWith("/");
    List<String> known = new ArrayList<>();
    for (DataTypeManager each : List.of(types, BuiltInDataTypeManager.getDataTypeManager())) {
      each.getAllDataTypes()
          .forEachRemaining(
              type -> {
                if (!(type instanceof Pointer || type instanceof Array)) {
                  known.add(isPath ? type.getPathName() : type.getName());
                }
              });
    }
    return Nearest.hint(withoutSuffixes(text), known);
  }

  private static String withoutSuffixes(String text) {
    return text.replaceFirst("\\s*[*\\[].*", "");
  }

  /** Looks through typedefs. */
  public static DataType base(DataType type) {
    return type instanceof TypeDef alias ? alias.getBaseDataType() : type;
  }

  private static DataType byPath(DataTypeManager types, String path) {
    DataType stored = stored(types, path);
    Matcher suffixed = SUFFIX.matcher(path);
    if (stored != null || !suffixed.matches()) {
      return stored;
    }
    String inner = Objects.requireNonNullElse(suffixed.group("inner"), "");
    DataType element = byPath(types, suffixed.group("of") + inner);
    if (element == null) {
      return null;
    }
    if (suffixed.group("count") == null) {
      String bits = suffixed.group("bits");
      return new PointerDataType(element, bits == null ? -1 : Integer.parseInt(bits) / 8, types);
    }
    try {
      int count = Integer.parseInt(suffixed.group("count"));
      return new ArrayDataType(element, count, element.getLength(), types);
    } catch (IllegalArgumentException e) {
      throw Kind.BAD_ARGUMENT.because("`%s` is no valid array: %s", path, Failure.reason(e));
    }
  }

  private static DataType stored(DataTypeManager types, String path) {
    try {
      DataType type = types.getDataType(path);
      return type != null ? type : BuiltInDataTypeManager.getDataTypeManager().getDataType(path);
    } catch (IllegalArgumentException e) {
      return null;
    }
  }

  private static DataType parse(DataTypeManager types, String text) {
    DataType whole = byName(types, text);
    if (whole != null) {
      return whole;
    }
    String plain = withoutQualifiers(text);
    DataType element = byName(types, withoutSuffixes(plain));
    try {
      DataTypeParser parser =
          new DataTypeParser(
              BuiltInDataTypeManager.getDataTypeManager(),
              types,
              null,
              DataTypeParser.AllowedDataTypes.ALL);
      DataType type = element == null ? parser.parse(plain) : parser.parse(plain, element);
      if (type != null) {
        return type;
      }
    } catch (InvalidDataTypeException | CancelledException | IllegalArgumentException e) {
      throw Kind.BAD_ARGUMENT.because(
          "unknown type `%s`%s: %s; see list_types, or add it with define_type",
          text, element == null ? nearest(types, plain) : "", Failure.reason(e));
    }
    throw Kind.BAD_ARGUMENT.because("unknown type `%s`", text);
  }

  /** Returns the program's type of that name, or null. Namesakes have to agree. */
  public static DataType byName(DataTypeManager types, String name) {
    if (!DataUtilities.isValidDataTypeName(name)) {
      return null;
    }
    List<DataType> found = new ArrayList<>();
    types.findDataTypes(name, found);
    found.removeIf(
        type -> !type.getName().equals(name) || type instanceof Pointer || type instanceof Array);
    if (found.stream().anyMatch(TypeDef.class::isInstance)) {
      // A function pointer's typedef and the signature behind it have the same name.
      found.removeIf(FunctionDefinition.class::isInstance);
    }
    found.sort(Comparator.comparing(type -> type.getPathName().length()));
    if (found.isEmpty()) {
      return null;
    }
    DataType first = found.get(0);
    boolean agree =
        found.stream()
            .allMatch(
                other ->
                    base(other) == base(first)
                        || !isEditable(base(other))
                            && !isEditable(base(first))
                            && other.getLength() == first.getLength());
    if (!agree) {
      throw Kind.BAD_ARGUMENT.because(
          "the type name `%s` is ambiguous; give one of %s",
          name, found.stream().map(DataType::getPathName).toList());
    }
    return first;
  }

  private static boolean isEditable(DataType type) {
    return type instanceof Composite || type instanceof Enum;
  }
}
