package ghidraguard.project;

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
import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/** A program that was loaded from a file and is in no project yet. */
public final class Loading implements AutoCloseable {
  private static final int BYTES_SHOWN = 8;
  private static final int SUGGESTIONS = 8;

  private final Program program;

  private Loading(Recipe recipe, Request request) throws Exception {
    program = Compat.load(recipe, this, request.monitor());
  }

  /** Loads a {@code .gzf}. */
  public static Loading packed(File file, Request request) throws Exception {
    return new Loading(new Recipe(file, GzfLoader.class::isInstance, null, List.of()), request);
  }

  /** Loads any file that Ghidra knows, for the request's processor and base address. */
  static Loading binary(File file, Request request) throws IOException {
    CompilerSpec target = target(request.args());
    if (!file.isFile()) {
      throw Kind.NOT_FOUND.because("binary not found: `%s`", file);
    }
    if (file.length() == 0) {
      throw noLoader(file);
    }
    Recipe recipe = new Recipe(file, LoaderService.ACCEPT_ALL, target, List.of());
    Loading first = follow(recipe, request);
    Recipe again;
    try {
      again = Placing.again(first.program, recipe, request.args());
    } catch (RuntimeException e) {
      first.close();
      throw e;
    }
    if (again == null) {
      return first;
    }
    first.close();
    return follow(again, request);
  }

  private static Loading follow(Recipe recipe, Request request) throws IOException {
    try {
      return new Loading(recipe, request);
    } catch (Exception e) {
      Failure failure = request.explain(e);
      request.checkRunning();
      if (e instanceof LoadException && failure.getMessage().contains("No load spec")) {
        throw noLoader(recipe.file());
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
    program.release(this);
  }

  private static Failure noLoader(File file) throws IOException {
    try (InputStream input = new FileInputStream(file)) {
      return Kind.BAD_ARGUMENT.because(
          "no Ghidra loader recognises this file (%d bytes, starting `%s`); for a raw image give"
              + " `processor`, such as `ARM:LE:32:Cortex`",
          file.length(), HexFormat.of().formatHex(input.readNBytes(BYTES_SHOWN)));
    }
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
    } catch (LanguageNotFoundException | IllegalArgumentException e) {
      List<String> nearest =
          languages.getLanguageDescriptions(false).stream()
              .map(description -> description.getLanguageID().getIdAsString())
              .sorted(Comparator.comparingInt(known -> -likeness(known, id)))
              .limit(SUGGESTIONS)
              .toList();
      throw Kind.BAD_ARGUMENT.because("unknown processor `%s`; the nearest are %s", id, nearest);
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
