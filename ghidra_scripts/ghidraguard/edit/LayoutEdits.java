package ghidraguard.edit;

import ghidra.app.util.NamespaceUtils;
import ghidra.framework.store.LockException;
import ghidra.program.model.address.Address;
import ghidra.program.model.address.AddressOverflowException;
import ghidra.program.model.address.AddressSetView;
import ghidra.program.model.listing.Program;
import ghidra.program.model.mem.Memory;
import ghidra.program.model.mem.MemoryBlock;
import ghidra.program.model.mem.MemoryConflictException;
import ghidra.program.model.symbol.Namespace;
import ghidra.program.model.symbol.SourceType;
import ghidra.program.model.symbol.Symbol;
import ghidra.util.exception.UsrException;
import ghidraguard.project.Context;
import ghidraguard.read.Lookup;
import ghidraguard.wire.Args;
import ghidraguard.wire.Failure;
import ghidraguard.wire.Kind;

/** Edits to where things are: in memory, and among namespaces. */
final class LayoutEdits {
  private final Program program;
  private final Lookup lookup;

  LayoutEdits(Context context) {
    program = context.program();
    lookup = Lookup.on(context.program());
  }

  String setImageBase(Args edit) throws LockException {
    Address old = program.getImageBase();
    Address base = lookup.anywhere(edit.text("address"));
    try {
      program.setImageBase(base, true);
    } catch (AddressOverflowException | IllegalArgumentException | IllegalStateException e) {
      throw Kind.BAD_ARGUMENT.because("cannot move the image to %s: %s", base, Failure.reason(e));
    }
    return String.format("moved the image from %s to %s", old, base);
  }

  String addMemoryBlock(Args edit) throws LockException {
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

  String setNamespace(Args edit) throws UsrException {
    Address address = lookup.inMemory(edit.text("target"));
    Symbol symbol = program.getSymbolTable().getPrimarySymbol(address);
    if (symbol == null || symbol.isDynamic()) {
      throw Kind.NOT_FOUND.because(
          "no function or label is at %s; name it with rename_data", address);
    }
    symbol.setNamespace(namespace(program, edit.text("namespace")));
    return String.format("the symbol at %s is now `%s`", address, symbol.getName(true));
  }

  /** Finds or makes a namespace. Empty text is the global one. */
  static Namespace namespace(Program program, String text) throws UsrException {
    String path = text.strip().replaceFirst("^::", "");
    return path.isEmpty()
        ? program.getGlobalNamespace()
        : NamespaceUtils.createNamespaceHierarchy(path, null, program, SourceType.USER_DEFINED);
  }
}
