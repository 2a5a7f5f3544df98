package ghidraguard.edit;

import ghidra.program.model.address.Address;
import ghidra.program.model.data.DataType;
import ghidra.program.model.lang.PrototypeModel;
import ghidra.program.model.listing.AutoParameterType;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Parameter;
import ghidra.program.model.listing.Variable;
import ghidra.program.model.pcode.HighFunctionDBUtil;
import ghidra.program.model.pcode.HighSymbol;
import ghidra.program.model.symbol.SourceType;
import ghidra.util.exception.InvalidInputException;
import ghidra.util.exception.UsrException;
import ghidraguard.project.Context;
import ghidraguard.read.Lookup;
import ghidraguard.read.Nearest;
import ghidraguard.wire.Args;
import ghidraguard.wire.Kind;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * Renames and retypes variables. The decompiler numbers the ones it makes up afresh after every
 * change, so a batch first records what their names meant to the caller.
 */
public final class Variables {
  private static final int NAMES_SHOWN = 40;

  private final Context context;
  private final Lookup lookup;

  /** The decompiler's variables before the batch, by function entry. */
  private final Map<Address, Map<String, HighSymbol>> seen = new HashMap<>();

  /** What this batch has renamed variables to. */
  private final Map<Former, String> renamed = new HashMap<>();

  private final Map<String, String> formerFunctionNames = new HashMap<>();

  private record Former(Address function, String name) {}

  Variables(Context context) {
    this.context = context;
    lookup = Lookup.on(context.program());
  }

  /** Notes that later edits of the batch may call a function by a name that it has yet to get. */
  public void expectRename(String function, String newName) {
    formerFunctionNames.put(newName, formerFunctionNames.getOrDefault(function, function));
  }

  /** Decompiles an edit's {@code function}, if its {@code variable} is a made-up one. */
  public void remember(Args edit) {
    String name = edit.text("function");
    Function function = lookup.function(formerFunctionNames.getOrDefault(name, name));
    if (stored(function, edit.text("variable")) == null) {
      seen.computeIfAbsent(function.getEntryPoint(), unused -> decompiled(function));
    }
  }

  /** Renames a variable, which the rest of the batch may still call by its old name. */
  public void rename(Function function, String old, String name) throws UsrException {
    update(function, old, name, null);
    renamed.put(new Former(function.getEntryPoint(), old), name);
    renamed.remove(new Former(function.getEntryPoint(), name));
  }

  public void retype(Function function, String name, DataType type) throws UsrException {
    update(function, name, null, type);
  }

  /** Parameters under an unknown convention put a warning atop every decompilation. */
  public static void settleConvention(Function function) throws InvalidInputException {
    PrototypeModel usual = function.getProgram().getCompilerSpec().getDefaultCallingConvention();
    if (usual != null
        && Function.UNKNOWN_CALLING_CONVENTION_STRING.equals(function.getCallingConventionName())) {
      function.setCallingConvention(usual.getName());
    }
  }

  /** Gives a variable a new name or a new type; the other is null. */
  private void update(Function function, String given, String newName, DataType type)
      throws UsrException {
    String name = currentName(function, given);
    Variable variable = stored(function, name);
    if (variable == null) {
      HighSymbol symbol = symbol(function, name);
      if (symbol.isParameter()) {
        settleConvention(function);
      }
      HighFunctionDBUtil.updateDBVariable(symbol, newName, type, SourceType.USER_DEFINED);
    } else if (newName != null) {
      variable.setName(newName, SourceType.USER_DEFINED);
    } else if (variable instanceof Parameter parameter
        && parameter.getAutoParameterType() == AutoParameterType.THIS) {
      Classes.typeThis(function, type);
    } else if (variable instanceof Parameter) {
      settleConvention(function);
      variable.setDataType(type, SourceType.USER_DEFINED);
    } else {
      // As in the GUI, a local that grows takes the place of those that it covers.
      variable.setDataType(type, false, true, SourceType.USER_DEFINED);
    }
  }

  /** Returns the decompiler's view of a variable. */
  public HighSymbol symbol(Function function, String given) {
    String name = currentName(function, given);
    HighSymbol earlier =
        stored(function, name) == null
            ? seen.getOrDefault(function.getEntryPoint(), Map.of()).get(name)
            : null;
    if (earlier != null && !earlier.isParameter()) {
      return earlier;
    }
    // Storing a parameter stores the whole signature, which must not be one from before the batch.
    Map<String, HighSymbol> now = decompiled(function);
    Optional<HighSymbol> found =
        earlier == null
            ? Optional.ofNullable(now.get(name))
            : now.values().stream()
                .filter(
                    it -> it.isParameter() && it.getCategoryIndex() == earlier.getCategoryIndex())
                .findFirst();
    return found.orElseThrow(
        () ->
            Kind.NOT_FOUND.because(
                "no variable named `%s`%s in `%s`, which has %s; for a global use rename_data or"
                    + " apply_type",
                given,
                Nearest.hint(given, now.keySet()),
                function.getName(),
                now.keySet().stream().limit(NAMES_SHOWN).toList()));
  }

  private String currentName(Function function, String given) {
    String name = given;
    while (renamed.containsKey(new Former(function.getEntryPoint(), name))) {
      name = renamed.get(new Former(function.getEntryPoint(), name));
    }
    return name;
  }

  private static Variable stored(Function function, String name) {
    return Stream.of(function.getAllVariables())
        .filter(variable -> variable.getName().equals(name))
        .findFirst()
        .orElse(null);
  }

  private Map<String, HighSymbol> decompiled(Function function) {
    Map<String, HighSymbol> symbols = new TreeMap<>();
    context
        .syntaxTree(function)
        .getLocalSymbolMap()
        .getSymbols()
        .forEachRemaining(symbol -> symbols.put(symbol.getName(), symbol));
    return symbols;
  }
}
