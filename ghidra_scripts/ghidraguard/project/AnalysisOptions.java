package ghidraguard.project;

import com.google.gson.JsonPrimitive;
import com.google.gson.annotations.SerializedName;
import ghidra.app.plugin.core.analysis.AutoAnalysisManager;
import ghidra.framework.options.Options;
import ghidra.program.model.listing.Program;
import ghidraguard.read.Nearest;
import ghidraguard.wire.Args;
import ghidraguard.wire.Failure;
import ghidraguard.wire.Kind;
import ghidraguard.wire.Table;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;

/** Lists and sets a program's analysis options. */
public final class AnalysisOptions {
  record Row(
      String name,
      String type,
      Object value,
      @SerializedName("default") Object defaultValue,
      boolean isDefault,
      boolean analyzer,
      String description,
      List<String> choices) {}

  private AnalysisOptions() {}

  /** Lists the options. Analyzers register theirs by changing the program, so give this a copy. */
  public static Table.End list(Context context) {
    Program program = context.program();
    int transaction = program.startTransaction("Register options");
    try {
      AutoAnalysisManager.getAnalysisManager(program);
      Options options = program.getOptions(Program.ANALYSIS_PROPERTIES);
      Table table = context.request().table();
      options.getOptionNames().stream().sorted().forEach(name -> table.add(row(options, name)));
      return table.finish();
    } finally {
      program.endTransaction(transaction, true);
    }
  }

  /** Sets all of the options or, naming every problem, none. */
  static void apply(Program program, Args wanted) {
    Options options = program.getOptions(Program.ANALYSIS_PROPERTIES);
    Map<String, Object> values = new LinkedHashMap<>();
    List<String> problems = new ArrayList<>();
    for (String name : wanted.names()) {
      try {
        values.put(name, convert(options, name, wanted.scalar(name)));
      } catch (Failure problem) {
        problems.add(problem.getMessage());
      }
    }
    if (!problems.isEmpty()) {
      throw Kind.BAD_ARGUMENT.because("%s; see list_analysis_options", String.join("; ", problems));
    }
    values.forEach(options::putObject);
  }

  private static Row row(Options options, String name) {
    Object value = options.getObject(name, null);
    String description = options.getDescription(name);
    return new Row(
        name,
        typeName(options, name),
        plain(value),
        plain(options.getDefaultValue(name)),
        options.isDefaultValue(name),
        value instanceof Boolean && !name.contains("."),
        description == null || description.isBlank() ? null : description,
        value instanceof java.lang.Enum<?> choice
            ? choices(choice).map(java.lang.Enum::name).toList()
            : null);
  }

  private static String typeName(Options options, String name) {
    return options.getType(name).name().replace("_TYPE", "").toLowerCase(Locale.ROOT);
  }

  private static Object plain(Object value) {
    if (value instanceof java.lang.Enum<?> choice) {
      return choice.name();
    }
    boolean finite = value instanceof Number number && Double.isFinite(number.doubleValue());
    return value == null || value instanceof Boolean || finite ? value : value.toString();
  }

  private static Stream<java.lang.Enum<?>> choices(java.lang.Enum<?> member) {
    return Stream.of(member.getDeclaringClass().getEnumConstants());
  }

  private static Object convert(Options options, String name, JsonPrimitive value) {
    if (!options.contains(name)) {
      throw Kind.BAD_ARGUMENT.because(
          "unknown analysis option: %s%s", name, Nearest.hint(name, options.getOptionNames()));
    }
    String text = value.getAsString();
    Failure mismatch =
        Kind.BAD_ARGUMENT.because(
            "`%s` is of type %s and cannot be %s", name, typeName(options, name), value);
    try {
      return switch (options.getType(name)) {
        case BOOLEAN_TYPE -> {
          if (!value.isBoolean()) {
            throw mismatch;
          }
          yield value.getAsBoolean();
        }
        case INT_TYPE -> new BigDecimal(text).intValueExact();
        case LONG_TYPE -> new BigDecimal(text).longValueExact();
        case DOUBLE_TYPE -> new BigDecimal(text).doubleValue();
        case FLOAT_TYPE -> new BigDecimal(text).floatValue();
        case STRING_TYPE -> text;
        case ENUM_TYPE -> choose(name, (java.lang.Enum<?>) options.getObject(name, null), text);
        default ->
            throw Kind.BAD_ARGUMENT.because(
                "`%s` is of type %s, which cannot be set here", name, typeName(options, name));
      };
    } catch (NumberFormatException | ArithmeticException e) {
      throw mismatch;
    }
  }

  private static Object choose(String name, java.lang.Enum<?> current, String text) {
    return choices(current)
        .filter(it -> it.name().equalsIgnoreCase(text) || it.toString().equalsIgnoreCase(text))
        .findFirst()
        .orElseThrow(
            () ->
                Kind.BAD_ARGUMENT.because(
                    "`%s` must be one of %s, not `%s`",
                    name, choices(current).map(java.lang.Enum::name).toList(), text));
  }
}
