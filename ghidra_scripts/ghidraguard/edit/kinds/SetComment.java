package ghidraguard.edit.kinds;

import ghidra.program.model.address.Address;
import ghidra.program.model.listing.Instruction;
import ghidraguard.compat.Compat;
import ghidraguard.edit.Edit;
import ghidraguard.edit.Recording;
import ghidraguard.wire.Args;
import ghidraguard.wire.Kind;
import java.util.Locale;

/** Sets or clears a comment. */
public final class SetComment extends Edit.ByValues {
  @Override
  protected void record(Recording recording, Args edit) {
    recording.watchComments(commentAddress(recording.inMemory("address")));
  }

  @Override
  protected String apply(Args edit) {
    Address address = lookup.inMemory(edit.text("address"));
    String type = edit.text("comment_type", "decompiler");
    String slot =
        switch (type) {
          case "decompiler" -> "PRE";
          case "pre", "eol", "post", "plate", "repeatable" -> type.toUpperCase(Locale.ROOT);
          default -> throw Kind.BAD_ARGUMENT.because("unknown `comment_type` `%s`", type);
        };
    Address start = commentAddress(address);
    String comment = edit.text("comment");
    Compat.setComment(program.getListing(), start, slot, comment.isEmpty() ? null : comment);
    return String.format("%s %s comment at %s", comment.isEmpty() ? "cleared" : "set", type, start);
  }

  /** A comment in the middle of an instruction would be stored but never shown. */
  private Address commentAddress(Address address) {
    Instruction around = program.getListing().getInstructionContaining(address);
    return around == null ? address : around.getAddress();
  }
}
