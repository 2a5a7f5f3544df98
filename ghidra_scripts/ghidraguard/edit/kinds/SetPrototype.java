package ghidraguard.edit.kinds;

import ghidra.app.cmd.function.ApplyFunctionSignatureCmd;
import ghidra.program.model.data.FunctionDefinitionDataType;
import ghidra.program.model.data.ParameterDefinition;
import ghidra.program.model.listing.Function;
import ghidra.program.model.symbol.SourceType;
import ghidra.util.exception.UsrException;
import ghidraguard.c.Prototype;
import ghidraguard.edit.Classes;
import ghidraguard.edit.Edit;
import ghidraguard.edit.Recording;
import ghidraguard.edit.Symbols;
import ghidraguard.edit.Variables;
import ghidraguard.wire.Args;
import ghidraguard.wire.Kind;

/** Sets a function's signature from C text. */
public final class SetPrototype extends Edit.ByValues {
  @Override
  protected void record(Recording recording, Args edit) {
    Function function = recording.function("target");
    recording.watchSymbol(function.getEntryPoint());
    recording.watchFunction(function);
  }

  @Override
  protected String apply(Args edit) throws UsrException {
    Function function = lookup.function(edit.text("target"));
    Prototype prototype = Prototype.read(edit.text("prototype"), program, context.request());
    FunctionDefinitionDataType signature = prototype.signature();
    String name = prototype.name();
    boolean isNewName =
        name != null && !name.equals(function.getName()) && !name.equals(function.getName(true));
    if (isNewName && function.getSymbol().getSource() == SourceType.DEFAULT) {
      Symbols.rename(function.getSymbol(), name);
    }
    signature.setName(function.getName());
    if (prototype.convention() != null) {
      function.setCallingConvention(prototype.convention());
    }
    Variables.settleConvention(function);

    ParameterDefinition[] parameters = signature.getArguments();
    if (Symbols.hasThis(function)
        && parameters.length > 0
        && "this".equals(parameters[0].getName())
        && Classes.pointee(parameters[0].getDataType()) != null) {
      Classes.typeThis(function, parameters[0].getDataType());
    }
    ApplyFunctionSignatureCmd command =
        new ApplyFunctionSignatureCmd(function.getEntryPoint(), signature, SourceType.USER_DEFINED);
    if (!command.applyTo(program, context.monitor())) {
      throw Kind.GHIDRA_ERROR.because("cannot apply the prototype: %s", command.getStatusMsg());
    }
    return String.format(
        "set the prototype at %s to `%s`",
        function.getEntryPoint(), function.getSignature().getPrototypeString());
  }
}
