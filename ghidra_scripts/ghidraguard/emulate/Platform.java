package ghidraguard.emulate;

import ghidra.program.model.lang.Language;
import ghidra.program.model.listing.Program;
import ghidraguard.wire.Kind;

/** The processors that can be emulated, and what their descriptions in Ghidra leave out. */
enum Platform {
  X86(42, 5, null),
  X86_64(37, 5, null),
  ARM(160, 20, "lr"),
  AARCH64(1032, 1024, "x30");

  /** The numbers of ELF's relocations {@code IRELATIVE} and {@code COPY}. */
  final int indirectRelocation;

  final int copyRelocation;

  /** The register for the return address, or null if that is on the stack. */
  final String link;

  Platform(int indirectRelocation, int copyRelocation, String link) {
    this.copyRelocation = copyRelocation;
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

  static boolean isElf(Program program) {
    return program.getExecutableFormat().contains("ELF");
  }

  static boolean isApple(Program program) {
    return program.getExecutableFormat().contains("Mach-O");
  }

  static boolean hasLoader(Program program) {
    return isWindows(program) || isApple(program) || isElf(program);
  }
}
