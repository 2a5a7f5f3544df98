package ghidraguard.emulate;

import ghidra.program.model.lang.Language;
import ghidra.program.model.listing.Program;
import ghidraguard.wire.Kind;

/** The processors that can be emulated, and what their descriptions in Ghidra leave out. */
enum Platform {
  X86(42, null),
  X86_64(37, null),
  ARM(160, "lr"),
  AARCH64(1032, "x30");

  /** The number of ELF's relocation {@code IRELATIVE}. */
  final int indirectRelocation;

  /** The register for the return address, or null if that is on the stack. */
  final String link;

  Platform(int indirectRelocation, String link) {
    this.indirectRelocation = indirectRelocation;
    this.link = link;
  }

  static Platform of(Program program) {
    Language language = program.getLanguage();
    int bits = program.getDefaultPointerSize() * Byte.SIZE;
    boolean isPlain = !language.isBigEndian() && bits == language.getDefaultSpace().getSize();
    return switch (isPlain ? language.getProcessor() + "/" + bits : "") {
      case "x86/32" -> X86;
      case "x86/64" -> X86_64;
      case "ARM/32" -> ARM;
      case "AARCH64/64" -> AARCH64;
      default ->
          throw Kind.BAD_ARGUMENT.because(
              "`%s` cannot be emulated; only x86, x86-64 and little-endian ARM and AArch64 can",
              language.getLanguageID());
    };
  }

  static boolean isWindows(Program program) {
    return program.getExecutableFormat().contains("(PE)");
  }

  static boolean isApple(Program program) {
    return program.getExecutableFormat().contains("Mach-O");
  }

  static boolean hasLoader(Program program) {
    return isWindows(program) || isApple(program) || program.getExecutableFormat().contains("ELF");
  }
}
