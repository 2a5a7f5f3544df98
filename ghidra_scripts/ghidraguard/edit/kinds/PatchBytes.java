package ghidraguard.edit.kinds;

import com.google.gson.JsonElement;
import ghidra.program.model.address.Address;
import ghidra.program.model.address.AddressSet;
import ghidra.program.model.lang.RegisterValue;
import ghidra.program.model.listing.Instruction;
import ghidra.program.model.listing.Listing;
import ghidra.program.model.mem.MemoryAccessException;
import ghidra.util.exception.UsrException;
import ghidraguard.edit.Edit;
import ghidraguard.edit.Facts;
import ghidraguard.edit.Recording;
import ghidraguard.project.Code;
import ghidraguard.project.Patches;
import ghidraguard.wire.Args;
import ghidraguard.wire.Kind;
import java.util.HexFormat;
import java.util.Map;

/** Overwrites bytes, and decodes again the instructions among them. */
public final class PatchBytes extends Edit.BySnapshot {
  private static final int MAX_PATCH = 1 << 16;

  @Override
  protected void record(Recording recording, Args edit) {
    Address start = recording.inMemory("address");
    int length = bytes(edit.text("hex")).length;
    recording.watch("bytes", start.toString(), () -> shown(start, length));
  }

  @Override
  protected String apply(Args edit) throws UsrException {
    Address start = lookup.inMemory(edit.text("address"));
    byte[] bytes = bytes(edit.text("hex"));
    AddressSet range = new AddressSet(start, lookup.last(start, bytes.length));
    if (!program.getMemory().getAllInitializedAddressSet().contains(range)) {
      throw Kind.NOT_FOUND.because(
          "the program holds no bytes in some of %s to %s", start, range.getMaxAddress());
    }

    // Ghidra refuses to change the bytes of an instruction, so they are decoded afresh.
    Listing listing = program.getListing();
    Instruction around = listing.getInstructionContaining(start);
    AddressSet touched =
        new AddressSet(around == null ? start : around.getAddress(), range.getMaxAddress());
    AddressSet code = new AddressSet();
    listing
        .getInstructions(touched, true)
        .forEach(it -> code.add(it.getMinAddress(), it.getMaxAddress()));
    RegisterValue mode =
        code.isEmpty() ? null : Code.mode(listing.getInstructionAt(code.getMinAddress()));
    code.forEach(part -> listing.clearCodeUnits(part.getMinAddress(), part.getMaxAddress(), false));
    Patches.note(program, range);
    program.getMemory().setBytes(start, bytes);
    for (Address address : code.getAddresses(true)) {
      if (listing.getUndefinedDataAt(address) != null) {
        Code.decode(program, address, mode, null, context.monitor());
      }
    }
    return String.format("wrote %d bytes at %s", bytes.length, start);
  }

  private Map<String, JsonElement> shown(Address start, int length) {
    byte[] bytes = new byte[length];
    try {
      int read = program.getMemory().getBytes(start, bytes);
      return Facts.of("hex", HexFormat.of().formatHex(bytes, 0, read));
    } catch (MemoryAccessException e) {
      return Map.of();
    }
  }

  private static byte[] bytes(String hex) {
    String digits = hex.replaceAll("0[xX]|\\\\x|[\\s,]", "");
    if (digits.isEmpty() || digits.length() > 2 * MAX_PATCH) {
      throw Kind.BAD_ARGUMENT.because("`hex` must hold 1 to %d bytes", MAX_PATCH);
    }
    try {
      return HexFormat.of().parseHex(digits);
    } catch (IllegalArgumentException e) {
      throw Kind.BAD_ARGUMENT.because("`hex` must be pairs of hex digits, such as `90 90`");
    }
  }
}
