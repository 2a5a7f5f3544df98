package ghidraguard.project;

import ghidra.app.plugin.processors.sleigh.SleighException;
import ghidra.app.util.opinion.GzfLoader;
import ghidra.app.util.opinion.LoadException;
import ghidra.app.util.opinion.LoaderService;
import ghidra.program.model.lang.CompilerSpec;
import ghidra.program.model.lang.CompilerSpecDescription;
import ghidra.program.model.lang.CompilerSpecID;
import ghidra.program.model.lang.CompilerSpecNotFoundException;
import ghidra.program.model.lang.Language;
import ghidra.program.model.lang.LanguageID;
import ghidra.program.model.lang.LanguageNotFoundException;
import ghidra.program.model.lang.LanguageService;
import ghidra.program.model.listing.Program;
import ghidra.program.util.DefaultLanguageService;
import ghidraguard.compat.Compat;
import ghidraguard.wire.Args;
import ghidraguard.wire.Failure;
import ghidraguard.wire.Kind;
import ghidraguard.wire.Request;
import ghidraguard.wire.WriteErrors;
import java.io.File;
import java.io.IOException;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/** A program that was loaded from a file and is in no project yet. */
public final class Loading implements AutoCloseable {
  private static final int SUGGESTIONS = 8;

  private final Program program;

  private Loading(Recipe recipe, Request request) throws Exception {
    program = Compat.load(recipe, this, request.monitor());
  }

  /** Loads a {@code .gzf}. */
  public static Loading packed(File file, Request request) throws Exception {
    try {
      return new Loading(new Recipe(file, GzfLoader.class::isInstance, null, List.of()), request);
    } catch (IOException | RuntimeException e) {
      request.checkRunning();
      // Ghidra passes over a failure of the last write as it unpacks.
      throw Kind.GHIDRA_ERROR.because(
          "the packed program is damaged or cut off, or Ghidra could not write its copy: %s",
          Failure.reason(e));
    }
  }

  /** Loads any file that Ghidra knows, for the request's processor and base address. */
  static Loading binary(File file, Request request) throws IOException {
    CompilerSpec target = target(request.args());
    if (!file.isFile()) {
      throw Kind.NOT_FOUND.because("binary not found: `%s`", file);
    }
    if (file.length() == 0) {
      throw Unloadable.explain(file);
    }
    Recipe recipe = recipe(file, target, request);
    Loading first = follow(recipe, request);
    Recipe again;
    try {
      if (!recipe.file().equals(file)) {
        HexRecords.warnOfLostBytes(recipe.file(), first.program.getMemory(), request);
      }
      again = Placing.again(first.program, recipe, request.args());
    } catch (IOException | RuntimeException e) {
      first.close();
      throw e;
    }
    if (again == null) {
      return first;
    }
    first.close();
    return follow(again, request);
  }

  private static Recipe recipe(File file, CompilerSpec target, Request request) throws IOException {
    if (!HexRecords.areIn(file)) {
      return new Recipe(file, LoaderService.ACCEPT_ALL, target, List.of());
    }
    if (target == null) {
      throw Kind.BAD_ARGUMENT.because(
          "Intel HEX and S-records do not say what they run on; give `processor`, such as"
              + " `ARM:LE:32:Cortex`");
    }
    File copy = HexRecords.checkedCopy(file, request);
    return new Recipe(copy, HexRecords.loaderOf(copy)::isInstance, target, List.of());
  }

  private static Loading follow(Recipe recipe, Request request) throws IOException {
    try {
      return new Loading(recipe, request);
    } catch (Exception e) {
      Failure failure = request.explain(e);
      request.checkRunning();
      if (e instanceof LoadException && failure.getMessage().contains("No load spec")) {
        throw Unloadable.explain(recipe.file());
      }
      failIfUncompiled(e);
      if (WriteErrors.in(e) != null) {
        throw Kind.GHIDRA_ERROR.because("Ghidra could not write its copy: %s", WriteErrors.in(e));
      }
      throw Kind.GHIDRA_ERROR.because(
          "Ghidra's loader failed, so the file may be damaged or cut off: %s",
          failure.getMessage());
    }
  }

  public Program program() {
    return program;
  }

  @Override
  public void close() {
    Closing.release(program, this);
  }

  private static CompilerSpec target(Args args) {
    String cspec = args.text("cspec", null);
    if (!args.has("processor")) {
      if (cspec != null) {
        throw Kind.BAD_ARGUMENT.because("`cspec` needs `processor`");
      }
      return null;
    }
    Language language = language(args.text("processor"));
    try {
      return cspec == null
          ? language.getDefaultCompilerSpec()
          : language.getCompilerSpecByID(new CompilerSpecID(cspec));
    } catch (CompilerSpecNotFoundException e) {
      throw Kind.BAD_ARGUMENT.because(
          "unknown cspec `%s`; this processor has %s",
          cspec,
          language.getCompatibleCompilerSpecDescriptions().stream()
              .map(CompilerSpecDescription::getCompilerSpecID)
              .toList());
    }
  }

  private static Language language(String id) {
    LanguageService languages = DefaultLanguageService.getLanguageService();
    try {
      return languages.getLanguage(new LanguageID(id));
    } catch (LanguageNotFoundException | IllegalArgumentException | SleighException e) {
      failIfUncompiled(e);
      List<String> nearest =
          languages.getLanguageDescriptions(false).stream()
              .map(description -> description.getLanguageID().getIdAsString())
              .sorted(Comparator.comparingInt(known -> -likeness(known, id)))
              .limit(SUGGESTIONS)
              .toList();
      throw Kind.BAD_ARGUMENT.because("unknown processor `%s`; the nearest are %s", id, nearest);
    }
  }

  private static void failIfUncompiled(Exception cause) {
    if (cause instanceof SleighException || cause.getCause() instanceof SleighException) {
      throw Kind.GHIDRA_ERROR.because(
          "Ghidra's description of this processor has to be compiled, which the sandbox does not"
              + " allow; `ghidra-guard doctor` says how: %s",
          Failure.reason(cause));
    }
  }

  /** Counts the shared parts of two language ids, the family above all. */
  private static int likeness(String known, String wanted) {
    List<String> parts = List.of(wanted.toLowerCase(Locale.ROOT).split("[:_-]"));
    String[] knownParts = known.toLowerCase(Locale.ROOT).split(":");
    int shared = (int) Stream.of(knownParts).filter(parts::contains).count();
    return parts.contains(knownParts[0]) ? shared + knownParts.length : shared;
  }
}
