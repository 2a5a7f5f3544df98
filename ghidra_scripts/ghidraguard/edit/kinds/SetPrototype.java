package ghidraguard.edit.kinds;

import ghidra.app.cmd.function.ApplyFunctionSignatureCmd;
import ghidra.app.util.parser.FunctionSignatureParser;
import ghidra.program.model.data.FunctionDefinitionDataType;
import ghidra.program.model.lang.PrototypeModel;
import ghidra.program.model.listing.Function;
import ghidra.program.model.symbol.SourceType;
import ghidra.util.exception.InvalidInputException;
import ghidra.util.exception.UsrException;
import ghidraguard.edit.Edit;
import ghidraguard.edit.Recording;
import ghidraguard.edit.StandardTypes;
import ghidraguard.edit.Variables;
import ghidraguard.read.TypeNames;
import ghidraguard.wire.Args;
import ghidraguard.wire.Failure;
import ghidraguard.wire.Kind;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Sets a function's signature from C text. */
public final class SetPrototype extends Edit.ByValues {
  @Override
  protected void record(Recording recording, Args edit) {
    Function function = recording.confine(recording.function("target"));
    recording.watchSymbol(function.getEntryPoint());
    recording.watchFunction(function);
  }

  @Override
  protected String apply(Args edit) throws InvalidInputException {
    Function function = lookup.function(edit.text("target"));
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
    Variables.settleConvention(function);
    ApplyFunctionSignatureCmd command =
        new ApplyFunctionSignatureCmd(function.getEntryPoint(), signature, SourceType.USER_DEFINED);
    if (!command.applyTo(program, context.monitor())) {
      throw Kind.GHIDRA_ERROR.because("cannot apply the prototype: %s", command.getStatusMsg());
    }
    return String.format(
        "set the prototype at %s to `%s`",
        function.getEntryPoint(), function.getSignature().getPrototypeString());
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
