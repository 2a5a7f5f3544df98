package ghidraguard.script;

import ghidra.app.script.GhidraScript;
import ghidra.app.script.GhidraState;
import ghidra.program.model.listing.Program;
import ghidraguard.compat.Compat;
import ghidraguard.project.Loading;
import ghidraguard.read.Lookup;
import ghidraguard.wire.Args;
import ghidraguard.wire.Failure;
import ghidraguard.wire.Kind;
import ghidraguard.wire.Request;
import java.io.File;
import java.io.IOException;
import java.io.PrintStream;
import java.io.PrintWriter;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.stream.Stream;

/** Runs one script on a packed copy of one program, in a JVM that is thrown away afterwards. */
public final class ScriptRun {
  private final Request request;
  private final Tail tail = new Tail();
  private final PrintStream stream = new PrintStream(tail, true, StandardCharsets.UTF_8);
  private final PrintWriter output = new PrintWriter(stream, true, StandardCharsets.UTF_8);

  private GuardTool tool;

  /** How the script ended. {@code tool} is null unless it is a {@link GuardTool}. */
  public record Outcome(String scriptError, String stdoutTail, boolean saved, Object tool) {}

  private ScriptRun(Request request) {
    this.request = request;
  }

  /** Runs the script, and packs the program again if that is wanted and it changed. */
  public static Outcome run(Request request) throws Exception {
    return new ScriptRun(request).perform();
  }

  private Outcome perform() throws Exception {
    Args args = request.args();
    Path file = locate(args.text("script"), args.text("folder", null));
    FutureTask<GhidraScript> script = new FutureTask<>(() -> ScriptLoader.load(file, output));
    new Thread(script, "script compiler").start();

    try (Loading loading = Loading.packed(new File(args.text("packed")), request)) {
      Program program = loading.program();
      program.getDomainFile().setName(args.text("program").replaceFirst(".*/", ""));
      long before = program.getModificationNumber();
      String error = execute(script, program, args.has("arguments") ? arguments(program) : null);
      request.checkRunning();
      boolean save =
          error == null && args.has("save_to") && program.getModificationNumber() != before;
      if (save) {
        program.saveToPackedFile(new File(args.text("save_to")), request.monitor());
      }
      return new Outcome(error, tail.text(), save, tool == null ? null : tool.answer());
    }
  }

  private static Path locate(String name, String folder) throws IOException {
    if (folder == null) {
      return BundledScripts.extract(name);
    }
    Path file = Path.of(folder, name).toAbsolutePath();
    if (name.contains("/") || !Files.isRegularFile(file)) {
      throw Kind.NOT_FOUND.because("no script named `%s`", name);
    }
    return file;
  }

  /** Returns a tool's arguments with the addresses resolved, so that a bad one runs nothing. */
  private Args arguments(Program program) {
    Args arguments = request.args().object("arguments");
    for (String name : request.args().texts("addresses")) {
      if (arguments.has(name)) {
        arguments = arguments.with(name, Lookup.on(program).anywhere(arguments.text(name)));
      }
    }
    return arguments;
  }

  /** A plain script takes a tool's arguments in the order of their declaration. */
  private String[] positional(Args arguments) {
    return request.args().texts("args").stream()
        .flatMap(
            name -> {
              if (arguments == null) {
                return Stream.of(name);
              }
              return arguments.value(name).isJsonArray()
                  ? arguments.texts(name).stream()
                  : Stream.of(arguments.text(name, ""));
            })
        .toArray(String[]::new);
  }

  /** Returns the script's error, or null. */
  private String execute(Future<GhidraScript> compiled, Program program, Args arguments) {
    PrintStream log = System.err;
    try {
      GhidraScript script = compiled.get();
      script.setScriptArgs(positional(arguments));
      if (script instanceof GuardTool declared) {
        tool = declared;
        tool.accept(arguments);
      }
      GhidraState state = new GhidraState(null, null, program, null, null, null);
      state.setCurrentAddress(program.getMinAddress());
      redirect(stream);
      Compat.execute(script, state, request.monitor(), output);
      return null;
    } catch (ExecutionException e) {
      return report(e.getCause());
    } catch (Exception | LinkageError | AssertionError | StackOverflowError e) {
      return report(e);
    } finally {
      output.flush();
      redirect(log);
    }
  }

  private String report(Throwable thrown) {
    String name = request.args().text("script");
    String reason = thrown instanceof Failure ? thrown.getMessage() : thrown.toString();
    String error = "SCRIPT ERROR: " + name + ": " + reason;
    output.println(error);
    Stream.of(thrown.getStackTrace())
        .filter(frame -> name.equals(frame.getFileName()))
        .limit(10)
        .forEach(frame -> output.println("  at " + frame));
    return error;
  }

  private static void redirect(PrintStream target) {
    System.setOut(target);
    System.setErr(target);
  }
}
