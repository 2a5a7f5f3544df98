package ghidraguard.edit;

import ghidra.program.model.address.Address;
import ghidra.program.model.address.AddressOverflowException;
import ghidra.program.model.data.DataType;
import ghidra.program.model.data.DataUtilities;
import ghidra.program.model.listing.Data;
import ghidra.program.model.listing.Instruction;
import ghidra.program.model.listing.Program;
import ghidra.program.model.symbol.SourceType;
import ghidra.program.model.symbol.Symbol;
import ghidra.program.model.symbol.SymbolTable;
import ghidra.program.model.util.CodeUnitInsertionException;
import ghidra.util.exception.UsrException;
import ghidraguard.compat.Compat;
import ghidraguard.project.Context;
import ghidraguard.read.Lookup;
import ghidraguard.wire.Args;
import ghidraguard.wire.Failure;
import ghidraguard.wire.Kind;
import java.util.Locale;

/** Edits at an address: names, comments and data. */
final class ListingEdits {
  private final Program program;
  private final Lookup lookup;

  ListingEdits(Context context) {
    program = context.program();
    lookup = Lookup.on(context.program());
  }

  String renameFunction(Args edit) throws UsrException {
    return rename(lookup.function(edit.text("target")).getSymbol(), edit.text("new_name"));
  }

  String renameData(Args edit) throws UsrException {
    Lookup.Target target = lookup.target(edit.text("address"));
    String name = edit.text("new_name");
    SymbolTable symbols = program.getSymbolTable();
    Symbol symbol = symbols.getPrimarySymbol(target.address());
    if (symbol != null) {
      return rename(symbol, name);
    }
    symbols.createLabel(target.address(), name, SourceType.USER_DEFINED);
    return String.format("created label `%s` at %s", name, target.address());
  }

  String setComment(Args edit) {
    Address address = lookup.inMemory(edit.text("address"));
    String type = edit.text("comment_type", "decompiler");
    String slot =
        switch (type) {
          case "decompiler" -> "PRE";
          case "pre", "eol", "post", "plate", "repeatable" -> type.toUpperCase(Locale.ROOT);
          default -> throw Kind.BAD_ARGUMENT.because("unknown `comment_type` `%s`", type);
        };
    Address start = commentAddress(program, address);
    String comment = edit.text("comment");
    Compat.setComment(program.getListing(), start, slot, comment.isEmpty() ? null : comment);
    return String.format("%s %s comment at %s", comment.isEmpty() ? "cleared" : "set", type, start);
  }

  String applyType(Args edit) {
    Address address = lookup.inMemory(edit.text("address"));
    DataType type = StandardTypes.resolve(program, edit.text("type"));
    boolean clear = edit.flag("clear");
    try {
      if (clear && type.getLength() > 0) {
        // Unlike createData, this also removes instructions.
        program
            .getListing()
            .clearCodeUnits(address, address.addNoWrap(type.getLength() - 1L), false);
      }
      Data data =
          DataUtilities.createData(
              program,
              address,
              type,
              -1,
              clear
                  ? DataUtilities.ClearDataMode.CLEAR_ALL_CONFLICT_DATA
                  : DataUtilities.ClearDataMode.CLEAR_ALL_UNDEFINED_CONFLICT_DATA);
      return String.format(
          "applied `%s` (%d bytes) at %s", type.getName(), data.getLength(), address);
    } catch (CodeUnitInsertionException | AddressOverflowException e) {
      throw Kind.BAD_ARGUMENT.because(
          "cannot apply `%s` at %s: %s%s",
          type.getName(),
          address,
          Failure.reason(e),
          clear ? "" : "; pass clear=true to overwrite what is there");
    }
  }

  /** A comment in the middle of an instruction would be stored but never shown. */
  static Address commentAddress(Program program, Address address) {
    Instruction around = program.getListing().getInstructionContaining(address);
    return around == null ? address : around.getAddress();
  }

  private static String rename(Symbol symbol, String name) throws UsrException {
    String old = symbol.getName();
    Address address = symbol.getAddress();
    symbol.setName(name, SourceType.USER_DEFINED);
    return String.format("renamed `%s` to `%s` at %s", old, name, address);
  }
}
