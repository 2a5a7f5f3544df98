package ghidraguard.script;

import ghidra.app.script.GhidraScript;
import ghidra.program.model.address.Address;
import ghidraguard.read.Lookup;
import ghidraguard.wire.Args;
import ghidraguard.wire.Kind;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** A script that is offered as a tool, with checked arguments and a structured result. */
public abstract class GuardTool extends GhidraScript {
  private static final int MAX_WARNINGS = 100;

  private Args arguments;
  private final List<Coded> warnings = new ArrayList<>();
  private Object data;
  private Coded refusal;

  record Coded(String code, String message) {}

  record Answer(Object data, List<Coded> warnings, Coded refusal) {}

  /** Does the tool's work. Returns a record or a map, which becomes the JSON result. */
  protected abstract Object call() throws Exception;

  @Override
  protected final void run() throws Exception {
    if (arguments == null) {
      throw new IllegalStateException("call this script as the tool that it is declared to be");
    }
    data = call();
  }

  /** Tells whether an optional argument was given. */
  protected final boolean has(String name) {
    return arguments.has(name);
  }

  /** Returns a {@code string} argument. */
  protected final String text(String name) {
    return arguments.text(name);
  }

  /** Returns a {@code strings} argument. */
  protected final List<String> texts(String name) {
    return arguments.texts(name);
  }

  /** Returns an {@code integer} argument. */
  protected final long integer(String name) {
    return arguments.integer(name);
  }

  /** Returns a {@code number} argument. */
  protected final double number(String name) {
    return arguments.scalar(name).getAsDouble();
  }

  /** Returns a {@code boolean} argument. */
  protected final boolean flag(String name) {
    return arguments.flag(name);
  }

  /** Returns an {@code address} argument, which the caller may have given as a name or a sum. */
  protected final Address address(String name) {
    return Lookup.on(currentProgram).parseAddress(text(name));
  }

  /** Returns where to read an {@code input_file} or write an {@code output_file}. */
  protected final Path file(String name) {
    return Path.of(text(name));
  }

  /** Adds a warning to the result. */
  protected final void warn(String code, String message) {
    if (warnings.size() < MAX_WARNINGS) {
      warnings.add(new Coded(code, message));
    }
  }

  /** Returns an exception that, when thrown, fails the call with this code and changes nothing. */
  protected final RuntimeException failure(String code, String message) {
    refusal = new Coded(code, message);
    return Kind.BAD_ARGUMENT.because("%s", message);
  }

  void accept(Args given) {
    arguments = given;
  }

  Answer answer() {
    return new Answer(data, warnings, refusal);
  }
}
