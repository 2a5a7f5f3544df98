package ghidraguard.edit;

import com.google.gson.Gson;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import ghidra.program.model.address.Address;
import ghidra.program.model.data.DataType;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.LocalVariableImpl;
import ghidra.program.model.listing.Parameter;
import ghidra.program.model.listing.ParameterImpl;
import ghidra.program.model.listing.Program;
import ghidra.program.model.listing.ReturnParameterImpl;
import ghidra.program.model.listing.Variable;
import ghidra.program.model.listing.VariableStorage;
import ghidra.program.model.symbol.SourceType;
import ghidra.util.exception.UsrException;
import ghidraguard.c.StandardTypes;
import ghidraguard.read.TypeNames;
import ghidraguard.wire.Kind;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * A function's signature, attributes and variables. Each name is a field of its own, so that two
 * callers who name different variables never conflict.
 */
final class FunctionFacts implements Facts.Writable {
  private static final String SIGNATURE = "signature";
  private static final String PARAMETER = "parameter ";
  private static final String LOCAL = "local ";
  private static final String TYPE = "type of local ";
  private static final String COMMENT = "comment on ";
  private static final Gson JSON = new Gson();

  private final Program program;
  private final Function function;

  /**
   * {@code storage} is null unless the function has its own: the result's, then the parameters'.
   */
  private record Signature(
      String returns,
      List<String> parameters,
      boolean varargs,
      List<String> storage,
      SourceType source) {}

  FunctionFacts(Program program, Address entry) {
    this.program = program;
    function = program.getFunctionManager().getFunctionAt(entry);
    if (function == null) {
      throw Kind.NOT_FOUND.because("no function starts at %s", entry);
    }
  }

  @Override
  public Map<String, JsonElement> read() {
    Map<String, JsonElement> facts = new TreeMap<>();
    List<Parameter> parameters = parameters();
    List<String> storage =
        Stream.concat(Stream.of(function.getReturn()), parameters.stream())
            .map(it -> it.getVariableStorage().getSerializationString())
            .toList();
    facts.put(
        SIGNATURE,
        JSON.toJsonTree(
            new Signature(
                function.getReturn().getFormalDataType().getPathName(),
                parameters.stream().map(it -> it.getFormalDataType().getPathName()).toList(),
                function.hasVarArgs(),
                function.hasCustomVariableStorage() ? storage : null,
                function.getSignatureSource())));
    Facts.put(facts, "convention", function.getCallingConventionName());
    Facts.put(facts, "no_return", function.hasNoReturn());
    Facts.put(facts, "inline", function.isInline());
    for (Map.Entry<String, Variable> variable : variables().entrySet()) {
      Facts.put(facts, variable.getKey(), givenName(variable.getValue()));
      Facts.put(facts, COMMENT + variable.getKey(), variable.getValue().getComment());
    }
    for (Variable local : function.getLocalVariables()) {
      Facts.put(facts, TYPE + key(local), local.getDataType().getPathName());
    }
    return facts;
  }

  @Override
  public String support(String field) {
    if (field.startsWith(COMMENT)) {
      return support(field.substring(COMMENT.length()));
    }
    if (field.startsWith(PARAMETER)) {
      return SIGNATURE;
    }
    return field.startsWith(LOCAL) ? TYPE + field.substring(LOCAL.length()) : null;
  }

  @Override
  public boolean isSupported(String field, Map<String, JsonElement> facts) {
    if (field.startsWith(COMMENT)) {
      return isSupported(field.substring(COMMENT.length()), facts);
    }
    return field.startsWith(PARAMETER)
        ? Integer.parseInt(field.substring(PARAMETER.length()))
            <= signature(facts).parameters().size()
        : support(field) == null || facts.containsKey(support(field));
  }

  @Override
  public void write(Map<String, JsonElement> wanted) throws UsrException {
    function.setNoReturn(Boolean.parseBoolean(Facts.text(wanted, "no_return")));
    function.setInline(Boolean.parseBoolean(Facts.text(wanted, "inline")));
    function.setCallingConvention(Facts.text(wanted, "convention"));
    if (!signature(wanted).equals(signature(read()))) {
      writeSignature(signature(wanted));
    }
    writeLocals(wanted);
    for (Map.Entry<String, Variable> variable : variables().entrySet()) {
      name(variable.getValue(), Facts.text(wanted, variable.getKey()));
      comment(variable.getValue(), Facts.text(wanted, COMMENT + variable.getKey()));
    }
    function.setSignatureSource(signature(wanted).source());
  }

  private void writeSignature(Signature wanted) throws UsrException {
    List<Parameter> parameters = new ArrayList<>();
    for (String type : wanted.parameters()) {
      int index = parameters.size();
      parameters.add(
          wanted.storage() == null
              ? new ParameterImpl(null, type(type), program)
              : new ParameterImpl(
                  null, type(type), storage(wanted.storage().get(index + 1)), program));
    }
    DataType result = type(wanted.returns());
    function.updateFunction(
        null,
        wanted.storage() == null
            ? new ReturnParameterImpl(result, program)
            : new ReturnParameterImpl(result, storage(wanted.storage().get(0)), program),
        parameters,
        wanted.storage() == null
            ? Function.FunctionUpdateType.DYNAMIC_STORAGE_FORMAL_PARAMS
            : Function.FunctionUpdateType.CUSTOM_STORAGE,
        true,
        wanted.source());
    function.setVarArgs(wanted.varargs());
  }

  private void writeLocals(Map<String, JsonElement> wanted) throws UsrException {
    for (Variable local : function.getLocalVariables()) {
      String type = Facts.text(wanted, TYPE + key(local));
      if (type == null) {
        function.removeVariable(local);
      } else if (!type.equals(local.getDataType().getPathName())) {
        local.setDataType(type(type), local.getVariableStorage(), true, local.getSource());
      }
    }
    Set<String> present = read().keySet();
    for (String field : wanted.keySet()) {
      if (field.startsWith(TYPE) && !present.contains(field)) {
        String[] key = field.substring(TYPE.length()).split(" from ");
        DataType type = type(Facts.text(wanted, field));
        Variable added =
            new LocalVariableImpl(
                null, Integer.parseInt(key[1]), type, storage(key[0]), true, program);
        checkRoomFor(added);
        function.addLocalVariable(added, SourceType.DEFAULT);
      }
    }
  }

  /** Ghidra would take over a local that lies in the way, and that one is to stay. */
  private void checkRoomFor(Variable added) {
    for (Variable local : function.getLocalVariables()) {
      if (local.getFirstUseOffset() == added.getFirstUseOffset()
          && local.getVariableStorage().intersects(added.getVariableStorage())) {
        throw Kind.BUSY.because("the variable `%s` has since taken its place", local.getName());
      }
    }
  }

  private static void name(Variable variable, String name) throws UsrException {
    if (!Objects.equals(name, givenName(variable))) {
      variable.setName(name, name == null ? SourceType.DEFAULT : SourceType.USER_DEFINED);
    }
  }

  private static void comment(Variable variable, String comment) {
    if (!Objects.equals(comment, variable.getComment())) {
      variable.setComment(comment);
    }
  }

  /** Returns the parameters and then the locals, each by the field that holds its name. */
  private Map<String, Variable> variables() {
    Map<String, Variable> variables = new LinkedHashMap<>();
    for (Parameter parameter : parameters()) {
      variables.put(PARAMETER + (variables.size() + 1), parameter);
    }
    for (Variable local : function.getLocalVariables()) {
      variables.put(LOCAL + key(local), local);
    }
    return variables;
  }

  private List<Parameter> parameters() {
    return Stream.of(function.getParameters()).filter(it -> !it.isAutoParameter()).toList();
  }

  private DataType type(String path) {
    if (path.equals(DataType.DEFAULT.getPathName())) {
      return DataType.DEFAULT;
    }
    // The edit that first brought in a standard type may be the one that is being left out.
    if (path.lastIndexOf('/') == 0) {
      StandardTypes.declareUsed(program, path);
    }
    return TypeNames.resolve(program, path);
  }

  private VariableStorage storage(String text) throws UsrException {
    return VariableStorage.deserialize(program, text);
  }

  private static Signature signature(Map<String, JsonElement> facts) {
    JsonObject json = facts.get(SIGNATURE).getAsJsonObject();
    return new Signature(
        json.get("returns").getAsString(),
        texts(json.get("parameters")),
        json.get("varargs").getAsBoolean(),
        json.has("storage") ? texts(json.get("storage")) : null,
        SourceType.valueOf(json.get("source").getAsString()));
  }

  private static List<String> texts(JsonElement list) {
    return List.of(JSON.fromJson(list, String[].class));
  }

  private static String givenName(Variable variable) {
    return variable.getSource() == SourceType.DEFAULT ? null : variable.getName();
  }

  private static String key(Variable local) {
    return local.getVariableStorage().getSerializationString()
        + " from "
        + local.getFirstUseOffset();
  }
}
