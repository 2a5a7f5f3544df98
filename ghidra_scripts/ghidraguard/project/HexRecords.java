package ghidraguard.project;

import ghidra.app.util.opinion.IntelHexLoader;
import ghidra.app.util.opinion.Loader;
import ghidra.app.util.opinion.MotorolaHexLoader;
import ghidra.program.model.listing.Program;
import ghidra.program.model.mem.Memory;
import ghidra.program.model.mem.MemoryBlock;
import ghidraguard.wire.Failure;
import ghidraguard.wire.Kind;
import ghidraguard.wire.Request;
import java.io.BufferedReader;
import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.Writer;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Intel HEX and Motorola S-records. Ghidra's loaders pass over a damaged line in silence, and over
 * all that follows an end record, so they get a copy that has been checked.
 */
final class HexRecords {
  private static final int HEAD_BYTES = 4096;
  private static final String REMARK = "(?:;|#|//|\\$\\$)[^\\r\\n]*";
  private static final Pattern NO_RECORD = Pattern.compile("|" + REMARK);
  private static final Pattern START =
      Pattern.compile(
          "\\uFEFF?\\s*+(?:" + REMARK + "\\s++)*+(?::\\p{XDigit}{10,}|[Ss]\\d\\p{XDigit}{8,})\\s");
  private static final Pattern RECORD = Pattern.compile("(?::|S\\d)(?:\\p{XDigit}{2}){4,260}");
  private static final Pattern END = Pattern.compile(":00....01..|S[789].*");
  private static final String INTEL_BASE_ZERO = ":020000040000FA\n";

  private HexRecords() {}

  static boolean areIn(File file) throws IOException {
    return START.matcher(new String(head(file), charset(file))).lookingAt();
  }

  /** Each of the two loaders offers to load the other's format. */
  static Class<? extends Loader> loaderOf(File checkedCopy) throws IOException {
    return head(checkedCopy)[0] == ':' ? IntelHexLoader.class : MotorolaHexLoader.class;
  }

  static boolean made(Program program) {
    String format = program.getExecutableFormat();
    return IntelHexLoader.INTEL_HEX_NAME.equals(format)
        || MotorolaHexLoader.MOTOROLA_HEX_NAME.equals(format);
  }

  /** Returns a file of the same name that holds the records alone, with one end record. */
  static File checkedCopy(File file, Request request) throws IOException {
    Path copy = Files.createTempDirectory(file.toPath().getParent(), "").resolve(file.getName());
    try (BufferedReader input =
            new BufferedReader(new InputStreamReader(new FileInputStream(file), charset(file)));
        Writer output = Files.newBufferedWriter(copy)) {
      String end = null;
      int number = 0;
      for (String line = input.readLine(); line != null; line = input.readLine()) {
        request.checkRunning();
        number++;
        String record = line.replace('\uFEFF', ' ').trim().toUpperCase(Locale.ROOT);
        if (NO_RECORD.matcher(record).matches()) {
          continue;
        }
        check(record, number);
        if (end != null && end.startsWith(":")) {
          output.write(INTEL_BASE_ZERO);
        }
        end = END.matcher(record).matches() ? record : null;
        output.write(end == null ? record + "\n" : "");
      }
      if (end == null) {
        request.warn("no_end_record", "the file has no end record, so it may be cut off");
      } else {
        output.write(end + "\n");
      }
    }
    return copy.toFile();
  }

  /** The loaders also pass over bytes that they cannot place. */
  static void warnOfLostBytes(File checkedCopy, Memory memory, Request request) throws IOException {
    long lost;
    try (Stream<String> records = Files.lines(checkedCopy.toPath())) {
      lost = records.mapToLong(HexRecords::dataBytes).sum();
    }
    for (MemoryBlock block : memory.getBlocks()) {
      lost -= block.isInitialized() && block.isLoaded() && !block.isOverlay() ? block.getSize() : 0;
    }
    if (lost > 0) {
      request.warn(
          "records_lost",
          "%d bytes are not at their addresses: records overlap, are of both formats, or lie"
              + " outside the memory of this processor",
          lost);
    }
  }

  /** Makes the blocks like that of a raw image: whole, and open to any use. */
  static void joinBlocks(Memory memory) throws Exception {
    MemoryBlock last = null;
    for (MemoryBlock block : memory.getBlocks()) {
      if (block.isInitialized()) {
        block.setPermissions(true, true, true);
        boolean follows = last != null && last.getEnd().isSuccessor(block.getStart());
        last = follows ? memory.join(last, block) : block;
      }
    }
  }

  private static void check(String record, int line) {
    boolean isIntel = record.startsWith(":");
    if (!RECORD.matcher(record).matches()) {
      throw damaged(line, "is not a whole record");
    }
    byte[] bytes = HexFormat.of().parseHex(record.substring(isIntel ? 1 : 2));
    if (bytes.length != Byte.toUnsignedInt(bytes[0]) + (isIntel ? 5 : 1)) {
      throw damaged(line, "is not of the length that it states");
    }
    byte sum = 0;
    for (byte each : bytes) {
      sum += each;
    }
    if (sum != (isIntel ? 0 : -1)) {
      throw damaged(line, "has a wrong checksum");
    }
  }

  private static int dataBytes(String record) {
    if (record.startsWith(":")) {
      return record.startsWith("00", 7) ? HexFormat.fromHexDigits(record, 1, 3) : 0;
    }
    // The count of S1, S2 and S3 takes in a checksum, and an address of 2, 3 and 4 bytes.
    int type = record.charAt(1) - '0';
    return type >= 1 && type <= 3 ? HexFormat.fromHexDigits(record, 2, 4) - type - 2 : 0;
  }

  private static Failure damaged(int line, String fault) {
    return Kind.BAD_ARGUMENT.because("the file is damaged: line %d %s", line, fault);
  }

  /** PowerShell writes UTF-16, with a byte order mark. */
  private static Charset charset(File file) throws IOException {
    String start = HexFormat.of().formatHex(head(file));
    return start.matches("(?:fffe|feff).*") ? StandardCharsets.UTF_16 : StandardCharsets.UTF_8;
  }

  private static byte[] head(File file) throws IOException {
    try (InputStream input = new FileInputStream(file)) {
      return input.readNBytes(HEAD_BYTES);
    }
  }
}
