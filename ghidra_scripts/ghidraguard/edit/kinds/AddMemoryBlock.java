package ghidraguard.edit.kinds;

import com.google.gson.JsonElement;
import ghidra.framework.store.LockException;
import ghidra.program.model.address.Address;
import ghidra.program.model.address.AddressOverflowException;
import ghidra.program.model.address.AddressSetView;
import ghidra.program.model.mem.Memory;
import ghidra.program.model.mem.MemoryBlock;
import ghidra.program.model.mem.MemoryConflictException;
import ghidraguard.edit.Edit;
import ghidraguard.edit.Facts;
import ghidraguard.edit.Recording;
import ghidraguard.wire.Args;
import ghidraguard.wire.Failure;
import ghidraguard.wire.Kind;
import java.util.Map;

/** Adds a block of memory that holds no bytes. */
public final class AddMemoryBlock extends Edit.BySnapshot {
  @Override
  protected void record(Recording recording, Args edit) {
    Address start = recording.pin("address", lookup.anywhere(edit.text("address")));
    recording.pinRange(start);
    recording.watch("memory", start.toString(), () -> shown(program.getMemory().getBlock(start)));
  }

  @Override
  protected String apply(Args edit) throws LockException {
    String name = edit.text("name");
    String permissions = edit.text("permissions", "rw");
    Address start = lookup.anywhere(edit.text("address"));
    long size = lookup.size(edit.text("size"), start);
    Memory memory = program.getMemory();
    AddressSetView taken = memory.intersectRange(start, lookup.last(start, size));
    if (!taken.isEmpty()) {
      MemoryBlock other = memory.getBlock(taken.getMinAddress());
      throw Kind.BAD_ARGUMENT.because(
          "it would overlap `%s`, %s to %s", other.getName(), other.getStart(), other.getEnd());
    }
    try {
      MemoryBlock block = memory.createUninitializedBlock(name, start, size, false);
      block.setPermissions(
          permissions.contains("r"), permissions.contains("w"), permissions.contains("x"));
      block.setVolatile(edit.flag("volatile"));
      return String.format("added `%s`, %s to %s", name, start, block.getEnd());
    } catch (MemoryConflictException
        | AddressOverflowException
        | IllegalArgumentException
        | IllegalStateException e) {
      throw Kind.BAD_ARGUMENT.because("cannot add `%s`: %s", name, Failure.reason(e));
    }
  }

  private static Map<String, JsonElement> shown(MemoryBlock block) {
    return block == null ? Map.of() : Facts.of("block", block.getName() + ", to " + block.getEnd());
  }
}
