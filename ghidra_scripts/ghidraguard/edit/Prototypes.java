package ghidraguard.edit;

import ghidra.app.cmd.function.ApplyFunctionSignatureCmd;
import ghidra.app.util.parser.FunctionSignatureParser;
import ghidra.program.model.data.FunctionDefinitionDataType;
import ghidra.program.model.lang.PrototypeModel;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Program;
import ghidra.program.model.symbol.SourceType;
import ghidra.util.exception.InvalidInputException;
import ghidra.util.exception.UsrException;
import ghidraguard.project.Context;
import ghidraguard.read.Lookup;
import ghidraguard.read.TypeNames;
import ghidraguard.wire.Args;
import ghidraguard.wire.Failure;
import ghidraguard.wire.Kind;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Sets a function's signature from C text, and its attributes. */
final class Prototypes {
  private Prototypes() {}

  static String set(Context context, Args edit) throws InvalidInputException {
    Program program = context.program();
    Function function = Lookup.on(context.program()).function(edit.text("target"));
    String text = TypeNames.withoutQualifiers(edit.text("prototype")).replaceFirst("\\s*;$", "");
    StandardTypes.declareUsed(program, text);

    // Ghidra's parser refuses convention keywords, and its command forgets the old convention.
    String convention = function.getCallingConventionName();
    for (PrototypeModel model : program.getCompilerSpec().getCallingConventions()) {
      Matcher keyword =
          Pattern.compile("\\b" + Pattern.quote(model.getName()) + "\\s+(?=[^(]+\\()")
              .matcher(text);
      if (keyword.find()) {
        convention = model.getName();
        text = keyword.replaceFirst("");
      }
    }

    FunctionDefinitionDataType signature = parse(function, text);
    function.setCallingConvention(convention);
    settleConvention(function);
    ApplyFunctionSignatureCmd command =
        new ApplyFunctionSignatureCmd(function.getEntryPoint(), signature, SourceType.USER_DEFINED);
    if (!command.applyTo(program, context.monitor())) {
      throw Kind.GHIDRA_ERROR.because("cannot apply the prototype: %s", command.getStatusMsg());
    }
    return String.format(
        "set the prototype at %s to `%s`",
        function.getEntryPoint(), function.getSignature().getPrototypeString());
  }

  static String setAttributes(Context context, Args edit) throws InvalidInputException {
    Function function = Lookup.on(context.program()).function(edit.text("target"));
    if (!edit.has("calling_convention") && !edit.has("no_return") && !edit.has("inline")) {
      throw Kind.BAD_ARGUMENT.because("give `calling_convention`, `no_return` or `inline`");
    }
    if (edit.has("calling_convention")) {
      String convention = edit.text("calling_convention");
      List<String> known =
          Stream.of(context.program().getCompilerSpec().getCallingConventions())
              .map(PrototypeModel::getName)
              .toList();
      if (!known.contains(convention)) {
        throw Kind.BAD_ARGUMENT.because(
            "unknown calling convention `%s`; this program has %s", convention, known);
      }
      function.setCallingConvention(convention);
    }
    if (edit.has("no_return")) {
      function.setNoReturn(edit.flag("no_return"));
    }
    if (edit.has("inline")) {
      function.setInline(edit.flag("inline"));
    }
    return String.format(
        "`%s` is now `%s`%s, and %s",
        function.getName(),
        function.getCallingConventionName(),
        function.isInline() ? ", inline" : "",
        function.hasNoReturn() ? "never returns" : "returns");
  }

  /** Parameters under an unknown convention put a warning atop every decompilation. */
  static void settleConvention(Function function) throws InvalidInputException {
    PrototypeModel usual = function.getProgram().getCompilerSpec().getDefaultCallingConvention();
    if (usual != null
        && Function.UNKNOWN_CALLING_CONVENTION_STRING.equals(function.getCallingConventionName())) {
      function.setCallingConvention(usual.getName());
    }
  }

  private static FunctionDefinitionDataType parse(Function function, String text) {
    // The parser takes brackets or a star that touch a name for a part of it.
    String spaced = text.replaceAll("(\\w+)\\s*\\[\\d*]", "*$1").replaceAll("\\*(?=\\w)", "* ");
    try {
      return new FunctionSignatureParser(function.getProgram().getDataTypeManager(), null)
          .parse(function.getSignature(), spaced);
    } catch (UsrException | ghidra.app.util.cparser.C.ParseException | IllegalArgumentException e) {
      throw Kind.BAD_ARGUMENT.because("cannot parse the prototype: %s", Failure.reason(e));
    }
  }
}
