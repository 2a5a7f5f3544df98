package ghidraguard.emulate;

import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Program;
import ghidraguard.Bench;
import ghidraguard.wire.Args;
import ghidraguard.wire.Requests;
import java.util.List;
import java.util.Map;

/** Reads a text as an argument of an emulated call, and as a format of {@code sprintf}. */
public final class CallCheck {
  private static final long MOST_STEPS = 100_000;

  private final Machine machine;
  private final Function function;

  public CallCheck(Program program, Function function) {
    this.machine = new Machine(program, Requests.fresh());
    this.function = function;
  }

  /** A format may stop the run, and an argument may be refused. */
  public void check(String text) {
    Bench.accepts(() -> given(List.of(argument("number", text))));
    Bench.accepts(() -> given(List.of(argument("hex", text))));
    if (text.contains("%")) {
      Args word = argument("string", "word");
      Args buffer = Args.of(Map.of("size", 256));
      Run run = given(List.of(buffer, argument("string", text), argument("number", "7"), word));
      try {
        Library.run("sprintf", run);
      } catch (Stop stop) {
        Bench.check(!stop.getMessage().isEmpty(), "a stop without a reason");
      }
    }
  }

  private Run given(List<Args> arguments) {
    Run run = new Run(machine, function, MOST_STEPS);
    new Arguments(run, arguments);
    return run;
  }

  private static Args argument(String kind, String text) {
    return Args.of(Map.of(kind, text));
  }
}
