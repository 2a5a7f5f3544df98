package ghidraguard.project;

import ghidraguard.wire.Failure;
import ghidraguard.wire.Kind;
import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.HexFormat;
import java.util.List;

/** Says what a file is that no loader takes. */
final class Unloadable {
  private static final int BYTES_SHOWN = 8;
  private static final int BYTES_READ = 512;
  private static final String UNPACK = "which Ghidra cannot load; unpack it first";
  private static final String LACKING = "and this Ghidra lacks the loader or processor for it";

  /** {@code start} is a pattern for the first bytes, in hex. */
  private record Format(String start, String name, String consequence) {}

  private static final List<Format> FORMATS =
      List.of(
          new Format("1f8b08", "a gzip file", UNPACK),
          new Format("425a68", "a bzip2 file", UNPACK),
          new Format("fd377a585a00", "an xz file", UNPACK),
          new Format("28b52ffd", "a Zstandard file", UNPACK),
          new Format("377abcaf271c", "a 7z archive", UNPACK),
          new Format("526172211a07", "a RAR archive", UNPACK),
          new Format("4d53434600", "a cabinet file", UNPACK),
          new Format("d0cf11e0a1b11ae1", "an MSI or Office file", UNPACK),
          new Format("68737173|73717368", "a SquashFS image", UNPACK),
          new Format("3037303730", "a cpio archive", UNPACK),
          new Format(".{514}7573746172", "a tar archive", UNPACK),
          new Format("7f454c46", "an ELF file", LACKING + ", or it is damaged"),
          new Format("c[ef]faedfe|feedfac[ef]", "a Mach-O file", LACKING + ", or it is damaged"),
          new Format("cafebabe", "a Java class", LACKING),
          new Format("6465780a", "Android bytecode", LACKING),
          new Format("0061736d", "WebAssembly", LACKING),
          new Format("4243c0de|dec0170b", "LLVM bitcode", LACKING));

  private Unloadable() {}

  static Failure explain(File file) throws IOException {
    String head;
    try (InputStream input = new FileInputStream(file)) {
      head = HexFormat.of().formatHex(input.readNBytes(BYTES_READ));
    }
    String facts =
        "%d bytes, starting `%s`"
            .formatted(file.length(), head.substring(0, Math.min(head.length(), 2 * BYTES_SHOWN)));
    for (Format format : FORMATS) {
      if (head.matches("(?:" + format.start() + ").*")) {
        return Kind.BAD_ARGUMENT.because(
            "this is %s (%s), %s", format.name(), facts, format.consequence());
      }
    }
    return Kind.BAD_ARGUMENT.because(
        "no Ghidra loader recognises this file (%s); for a raw image give `processor`, such as"
            + " `ARM:LE:32:Cortex`",
        facts);
  }
}
