package ghidraguard.cpp;

import ghidra.app.util.demangler.gnu.GnuDemanglerOptions;
import ghidra.framework.Application;
import ghidra.framework.Platform;
import ghidraguard.compat.Compat;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import mdemangler.MDMang;

/**
 * Turns the names in RTTI into those of the source, for one request. One that makes no sense stays.
 * So does one that takes too long or grows too large: each few bytes of it can double the result.
 */
public final class Demangling implements AutoCloseable {
  private static final String MICROSOFT = ".?A";
  private static final String TYPE_INFO = "typeinfo for ";
  private static final int LONGEST = 1 << 16;
  private static final int MOST_WRITTEN = 1 << 24;
  private static final int MOST_SECONDS = 3;

  /** The process that Ghidra shares has no limits, and analysis would wait behind it. */
  private Process gnu;

  /** Returns the name of a class. */
  public String of(CppClass type) throws IOException {
    String name = type.mangledName;
    if (name.chars().anyMatch(Character::isISOControl)) {
      return name;
    }
    return name.startsWith(MICROSOFT) ? microsoft(name) : itanium(name);
  }

  private String itanium(String name) throws IOException {
    if (gnu == null) {
      String file =
          GnuDemanglerOptions.GNU_DEMANGLER_DEFAULT
              + Platform.CURRENT_PLATFORM.getExecutableExtension();
      gnu = new ProcessBuilder(Application.getOSFile("DemanglerGnu", file).getPath()).start();
    }
    gnu.getOutputStream().write(("_ZTI" + name + "\n").getBytes(StandardCharsets.UTF_8));
    gnu.getOutputStream().flush();
    CompletableFuture<Process> late =
        new CompletableFuture<Process>().completeOnTimeout(gnu, MOST_SECONDS, TimeUnit.SECONDS);
    late.thenAccept(Process::destroyForcibly);
    String text = line(gnu.getInputStream());
    if (!late.cancel(false) || text == null) {
      close();
      return name;
    }
    return text.startsWith(TYPE_INFO) ? text.substring(TYPE_INFO.length()).strip() : name;
  }

  /** Returns null for a line that is too long, or does not end. */
  private static String line(InputStream output) {
    ByteArrayOutputStream line = new ByteArrayOutputStream();
    try {
      for (int next; line.size() < LONGEST && (next = output.read()) >= 0; line.write(next)) {
        if (next == '\n') {
          return line.toString(StandardCharsets.UTF_8);
        }
      }
      return null;
    } catch (IOException ended) {
      return null;
    }
  }

  /** Spelled as the other ABI's, so that a pattern fits both. */
  private static String microsoft(String name) {
    String text = Compat.demangleMicrosoft(new Bounded(), "??_R0" + name.substring(1) + "@8");
    return text == null
        ? name
        : text.replaceAll("\\b(class|struct|enum|union) | ?`RTTI Type Descriptor'", "")
            .replaceAll(",(?! )", ", ")
            .strip();
  }

  /** All the text that Ghidra's demangler makes goes through these two methods. */
  private static final class Bounded extends MDMang {
    private long written;

    @Override
    public void insertString(StringBuilder builder, String part) {
      super.insertString(builder, counted(builder, part));
    }

    @Override
    public void appendString(StringBuilder builder, String part) {
      super.appendString(builder, counted(builder, part));
    }

    private String counted(StringBuilder builder, String part) {
      written += part.length();
      if (builder.length() + part.length() > LONGEST || written > MOST_WRITTEN) {
        throw new IllegalArgumentException("the name is too long");
      }
      return part;
    }
  }

  @Override
  public void close() {
    if (gnu != null) {
      gnu.destroyForcibly();
      gnu = null;
    }
  }
}
