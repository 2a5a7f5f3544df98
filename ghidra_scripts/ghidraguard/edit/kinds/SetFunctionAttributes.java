package ghidraguard.edit.kinds;

import ghidra.program.model.lang.PrototypeModel;
import ghidra.program.model.listing.Function;
import ghidra.util.exception.InvalidInputException;
import ghidraguard.edit.Edit;
import ghidraguard.edit.Recording;
import ghidraguard.wire.Args;
import ghidraguard.wire.Kind;
import java.util.List;
import java.util.stream.Stream;

/** Sets a function's calling convention, and whether it returns or is inlined. */
public final class SetFunctionAttributes extends Edit.ByValues {
  @Override
  protected void record(Recording recording, Args edit) {
    recording.watchFunction(recording.function("target"));
  }

  @Override
  protected String apply(Args edit) throws InvalidInputException {
    Function function = lookup.function(edit.text("target"));
    if (!edit.has("calling_convention") && !edit.has("no_return") && !edit.has("inline")) {
      throw Kind.BAD_ARGUMENT.because("give `calling_convention`, `no_return` or `inline`");
    }
    if (edit.has("calling_convention")) {
      String convention = edit.text("calling_convention");
      List<String> known =
          Stream.of(program.getCompilerSpec().getCallingConventions())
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
}
