package ghidraguard.cpp;

import ghidra.app.util.demangler.gnu.GnuDemanglerNativeProcess;
import ghidraguard.compat.Compat;
import java.io.IOException;
import java.io.UncheckedIOException;

/** Turns the name in a class's RTTI into that of the source. One that makes no sense stays. */
final class Demangling {
  private static final String MICROSOFT = ".?A";
  private static final String TYPE_INFO = "typeinfo for ";

  private Demangling() {}

  static String of(String name) {
    return name.startsWith(MICROSOFT) ? microsoft(name) : itanium(name);
  }

  private static String itanium(String name) {
    try {
      String text = GnuDemanglerNativeProcess.getDemanglerNativeProcess().demangle("_ZTI" + name);
      return text != null && text.startsWith(TYPE_INFO)
          ? text.substring(TYPE_INFO.length()).strip()
          : name;
    } catch (IOException e) {
      throw new UncheckedIOException("Ghidra's demangler does not run", e);
    }
  }

  /** Spelled as the other ABI's, so that a pattern fits both. */
  private static String microsoft(String name) {
    String text = Compat.demangleMicrosoft("??_R0" + name.substring(1) + "@8");
    return text == null
        ? name
        : text.replaceAll("\\b(class|struct|enum|union) | ?`RTTI Type Descriptor'", "")
            .replaceAll(",(?! )", ", ")
            .strip();
  }
}
