package ghidraguard.edit;

import com.google.gson.JsonElement;
import ghidra.program.model.address.Address;
import ghidra.program.model.data.Composite;
import ghidra.program.model.data.DataType;
import ghidra.program.model.data.TypeDef;
import ghidra.program.model.listing.CodeUnit;
import ghidra.program.model.listing.Data;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Program;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Facts that a history shows, and that tell when two edits meet, but that are never set. */
final class ShownFacts {
  private ShownFacts() {}

  static Facts type(Program program, String path) {
    return () -> {
      Map<String, JsonElement> facts = new TreeMap<>();
      DataType type = program.getDataTypeManager().getDataType(path);
      Facts.put(
          facts, "definition", type == null || type.isNotYetDefined() ? null : definition(type));
      return facts;
    };
  }

  static Facts listing(Program program, Address address) {
    return () -> {
      Map<String, JsonElement> facts = new TreeMap<>();
      CodeUnit unit = program.getListing().getCodeUnitContaining(address);
      if (unit instanceof Data data) {
        Facts.put(facts, "content", data.isDefined() ? data.getDataType().getName() : null);
      } else {
        Facts.put(facts, "content", unit);
      }
      Function function = program.getFunctionManager().getFunctionAt(address);
      Facts.put(facts, "function", function == null ? null : function.getName());
      return facts;
    };
  }

  private static String definition(DataType type) {
    if (type instanceof Composite composite) {
      return Stream.of(composite.getDefinedComponents())
          .map(
              it ->
                  String.format(
                      "%#x: %s %s%s;",
                      it.getOffset(),
                      it.getDataType().getName(),
                      Objects.requireNonNullElse(it.getFieldName(), "_"),
                      it.getComment() == null ? "" : " /* " + it.getComment() + " */"))
          .collect(Collectors.joining(" ", "{ ", " }"));
    }
    if (type instanceof ghidra.program.model.data.Enum constants) {
      return Stream.of(constants.getNames())
          .map(name -> name + " = " + constants.getValue(name))
          .collect(Collectors.joining(", ", "{ ", " }"));
    }
    return type instanceof TypeDef alias ? alias.getDataType().getName() : type.getName();
  }
}
