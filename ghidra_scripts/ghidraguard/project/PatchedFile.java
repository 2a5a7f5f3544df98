package ghidraguard.project;

import ghidra.program.database.mem.FileBytes;
import ghidra.program.model.address.Address;
import ghidra.program.model.address.AddressSet;
import ghidra.program.model.listing.Program;
import ghidra.program.model.mem.MemoryAccessException;
import ghidra.program.model.mem.MemoryBlock;
import ghidra.program.model.mem.MemoryBlockSourceInfo;
import ghidra.program.model.reloc.Relocation;
import ghidraguard.wire.Kind;
import ghidraguard.wire.Request;
import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;

/**
 * Writes the file that a program was imported from, with its patches and without the loader's
 * relocations. Ghidra's exporter drops a patch that lies on a relocation, and on 10.3 fails for one
 * that was not applied.
 */
final class PatchedFile {
  private static final int CHUNK = 1 << 20;

  private final Program program;
  private final Request request;
  private final FileBytes source;
  private final AddressSet patches;

  PatchedFile(Program program, Request request) throws MemoryAccessException {
    if (program.getMemory().getAllFileBytes().isEmpty()) {
      throw Kind.BAD_ARGUMENT.because(
          "this program does not hold the file that it came from, as Ghidra keeps none for the"
              + " format `%s`; take the patched bytes with `read_bytes`, or export a `gzf`",
          program.getExecutableFormat());
    }
    this.program = program;
    this.request = request;
    source = program.getMemory().getAllFileBytes().get(0);
    patches = Patches.of(program);
  }

  void write(File file) throws IOException {
    try (RandomAccessFile output = new RandomAccessFile(file, "rw")) {
      output.setLength(0);
      byte[] chunk = new byte[CHUNK];
      for (long offset = 0; offset < source.getSize(); offset += CHUNK) {
        request.checkRunning();
        output.write(chunk, 0, source.getModifiedBytes(offset, chunk));
      }
      AddressSet atRisk = new AddressSet();
      Iterable<Relocation> relocations = program.getRelocationTable()::getRelocations;
      for (Relocation relocation : relocations) {
        request.checkRunning();
        if (relocation.getBytes() == null) {
          atRisk.add(patches.intersect(field(relocation, program.getDefaultPointerSize())));
        } else {
          takeBack(relocation, output);
        }
      }
      if (!atRisk.isEmpty()) {
        request.warn(
            "patch_on_relocation",
            "the patch at %s is in the file, but lies on a relocation: the system's loader may"
                + " change those bytes, as it does when it puts the file at another address",
            atRisk.getMinAddress());
      }
    }
    warnOfPatchesOutside();
  }

  private void takeBack(Relocation relocation, RandomAccessFile output) throws IOException {
    AddressSet field = field(relocation, relocation.getBytes().length);
    if (patches.intersects(field)) {
      throw Kind.BAD_ARGUMENT.because(
          "the patch at %s would have no effect: it lies on a relocation of %d bytes at %s, which"
              + " the loader or linker writes over; undo it, and patch the relocation's entry or"
              + " the code that uses it",
          patches.intersect(field).getMinAddress(),
          field.getNumAddresses(),
          relocation.getAddress());
    }
    for (Address address : field.getAddresses(true)) {
      long offset = offsetOf(address);
      if (offset >= 0 && source.getOriginalByte(offset) != source.getModifiedByte(offset)) {
        output.seek(offset);
        output.write(source.getOriginalByte(offset));
      }
    }
  }

  private void warnOfPatchesOutside() {
    for (Address address : patches.getAddresses(true)) {
      if (offsetOf(address) < 0) {
        request.warn(
            "patch_not_in_file",
            "the patch at %s is left out, as that memory does not come from the file",
            address);
        return;
      }
    }
  }

  private static AddressSet field(Relocation relocation, int bytes) {
    Address start = relocation.getAddress();
    long room = start.getAddressSpace().getMaxAddress().getOffset() - start.getOffset();
    long rest = Long.compareUnsigned(room, bytes - 1) < 0 ? room : bytes - 1;
    return bytes == 0 ? new AddressSet() : new AddressSet(start, start.add(rest));
  }

  /** Returns where in the file an address has its byte, or -1. */
  private long offsetOf(Address address) {
    MemoryBlock block = program.getMemory().getBlock(address);
    if (block != null) {
      for (MemoryBlockSourceInfo part : block.getSourceInfos()) {
        if (part.contains(address) && part.getFileBytes().filter(source::equals).isPresent()) {
          return part.getFileBytesOffset(address);
        }
      }
    }
    return -1;
  }
}
