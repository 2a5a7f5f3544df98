package ghidraguard.c;

import ghidra.program.model.data.AbstractIntegerDataType;
import ghidra.program.model.data.Array;
import ghidra.program.model.data.ArrayDataType;
import ghidra.program.model.data.CategoryPath;
import ghidra.program.model.data.DataType;
import ghidra.program.model.data.FunctionDefinition;
import ghidra.program.model.data.FunctionDefinitionDataType;
import ghidra.program.model.data.ParameterDefinition;
import ghidra.program.model.data.ParameterDefinitionImpl;
import ghidra.program.model.data.PointerDataType;
import ghidra.program.model.data.VoidDataType;
import ghidra.util.exception.InvalidInputException;
import ghidraguard.read.TypeNames;
import ghidraguard.wire.Failure;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;

/**
 * One thing that a declaration declares, such as {@code *names[4]}.
 *
 * @param name null if it has none
 */
record Declarator(Token start, Token name, DataType type, Attributes attributes) {
  static final CategoryPath SIGNATURES = new CategoryPath("/functions");
  private static final int MAX_SIGNATURE_NAME = 200;
  private static final int MAX_PARAMETERS = 1000;

  static Declarator read(Parser parser, Parser.Specifiers specifiers, boolean isParameter) {
    Token start = parser.tokens().peek();
    Reader reader = new Reader(parser, specifiers.attributes().copy(), isParameter);
    List<UnaryOperator<DataType>> steps = reader.steps();
    reader.attributes.read(parser);
    if (steps.size() > Tokens.MAX_DEPTH) {
      throw start.fault("this is nested more than %d deep", Tokens.MAX_DEPTH);
    }
    DataType type = specifiers.type();
    for (UnaryOperator<DataType> step : steps) {
      type = step.apply(type);
    }
    if (reader.attributes.mode > 0
        && TypeNames.base(type) instanceof AbstractIntegerDataType integer) {
      type = Primitives.sized(reader.attributes.mode, integer.isSigned(), parser.target().types());
      reader.attributes.mode = 0;
    }
    reader.attributes.checkNoMode(start);
    return new Declarator(start, reader.name, type, reader.attributes);
  }

  private static final class Reader {
    private final Parser parser;
    private final Tokens tokens;
    private final Attributes attributes;
    private Token name;

    /** Whether the next brackets are those of a parameter that is an array, and so a pointer. */
    private boolean decays;

    Reader(Parser parser, Attributes attributes, boolean isParameter) {
      this.parser = parser;
      this.attributes = attributes;
      tokens = parser.tokens();
      decays = isParameter;
    }

    /** Returns what makes the declared type out of the one before it, in order. */
    List<UnaryOperator<DataType>> steps() {
      List<UnaryOperator<DataType>> steps = new ArrayList<>();
      readConvention();
      while (tokens.accept("*", "&")) {
        steps.add(this::pointer);
        readConvention();
      }
      int pointers = steps.size();
      List<UnaryOperator<DataType>> inner = List.of();
      if (isAtInner()) {
        tokens.take();
        inner = tokens.nested(this::steps);
        tokens.expect(")");
        decays &= inner.isEmpty();
      } else if (tokens.peek().isName() && !Parser.isReserved(tokens.peek())) {
        name = tokens.take();
      }
      while (tokens.peek().is("[", "(")) {
        steps.add(pointers, tokens.peek().is("[") ? array() : tokens.nested(this::function));
        decays = false;
      }
      steps.addAll(inner);
      return steps;
    }

    /** Takes what may stand between a star and a name. */
    private void readConvention() {
      Token at = tokens.peek();
      Attributes here = new Attributes().read(parser);
      while (parser.acceptQualifier()) {
        here.read(parser);
      }
      here.checkNoLayout(at, "before a name");
      attributes.convention = here.convention == null ? attributes.convention : here.convention;
      attributes.isNoReturn |= here.isNoReturn;
    }

    /** Tells the brackets of {@code (*name)} from those of parameters. */
    private boolean isAtInner() {
      Token next = tokens.peek(1);
      boolean isName = next.isName() && !parser.startsType(next);
      return tokens.peek().is("(") && (next.is("*", "&", "(") || isName);
    }

    private UnaryOperator<DataType> array() {
      if (decays) {
        tokens.takeGroup();
        return this::pointer;
      }
      Token at = tokens.take();
      int count =
          tokens.peek().is("]")
              ? 0
              : parser.constant().count(at, "the array's size", Integer.MAX_VALUE);
      tokens.expect("]");
      return element -> {
        long size = Target.sizeOf(parser.scope().complete(element, at));
        if (size == 0 || size * count > Integer.MAX_VALUE) {
          throw at.fault("Ghidra has no array of %d elements of %d bytes", count, size);
        }
        return new ArrayDataType(element, count, (int) size, parser.target().types());
      };
    }

    private UnaryOperator<DataType> function() {
      Token at = tokens.take();
      List<ParameterDefinition> parameters = new ArrayList<>();
      boolean isVariadic = false;
      for (boolean more = !tokens.peek().is(")"); more; more = !isVariadic && tokens.accept(",")) {
        isVariadic = tokens.accept("...");
        if (!isVariadic) {
          addParameter(parameters);
        }
      }
      tokens.expect(")");
      boolean hasMore = isVariadic;
      return result -> signature(at, result, parameters, hasMore);
    }

    private void addParameter(List<ParameterDefinition> parameters) {
      if (parameters.size() == MAX_PARAMETERS) {
        throw tokens.peek().fault("a function has at most %d parameters", MAX_PARAMETERS);
      }
      Declarator parameter = read(parser, parser.specifiers(null), true);
      String given = parameter.name() == null ? null : parameter.name().text();
      DataType base = TypeNames.base(parameter.type());
      boolean isAlone = parameters.isEmpty() && tokens.peek().is(")");
      if (base instanceof VoidDataType && given == null && isAlone) {
        return;
      }
      DataType type = decayed(parameter.type());
      if (type.getLength() <= 0) {
        throw parameter.start().fault("a parameter cannot have the type `%s`", type.getName());
      } else if (given != null && parameters.stream().anyMatch(it -> given.equals(it.getName()))) {
        throw parameter.name().fault("two parameters are named %s", parameter.name());
      }
      parameters.add(new ParameterDefinitionImpl(given, type, null));
    }

    /** Names a signature after its types, so that equal ones are stored once. */
    private DataType signature(
        Token at, DataType result, List<ParameterDefinition> parameters, boolean isVariadic) {
      if (TypeNames.base(result) instanceof Array
          || TypeNames.base(result) instanceof FunctionDefinition) {
        throw at.fault("a function cannot return an array or a function");
      }
      StringBuilder spelled = new StringBuilder("_func_" + result.getName());
      parameters.forEach(it -> spelled.append('_').append(it.getDataType().getName()));
      spelled.setLength(Math.min(spelled.length(), MAX_SIGNATURE_NAME));
      String title = spelled.toString().replace("*", "ptr").replaceAll("\\W+", "_");
      FunctionDefinitionDataType signature =
          new FunctionDefinitionDataType(SIGNATURES, title, parser.target().types());
      try {
        signature.setReturnType(result);
        signature.setArguments(parameters.toArray(ParameterDefinition[]::new));
        signature.setVarArgs(isVariadic);
        signature.setNoReturn(attributes.isNoReturn);
        // As compilers do, this ignores a convention that the processor does not have.
        String convention = attributes.convention;
        if (convention != null
            && parser.target().program().getCompilerSpec().getCallingConvention(convention)
                != null) {
          signature.setCallingConvention(convention);
        }
      } catch (InvalidInputException | IllegalArgumentException e) {
        throw at.fault("Ghidra cannot hold this signature: %s", Failure.reason(e));
      }
      return signature;
    }

    private DataType decayed(DataType type) {
      if (TypeNames.base(type) instanceof Array array) {
        return pointer(array.getDataType());
      }
      return TypeNames.base(type) instanceof FunctionDefinition ? pointer(type) : type;
    }

    private DataType pointer(DataType to) {
      return new PointerDataType(to, parser.target().types());
    }
  }
}
