package ghidraguard.edit.kinds;

import ghidra.framework.store.LockException;
import ghidra.program.model.address.Address;
import ghidra.program.model.address.AddressOverflowException;
import ghidraguard.edit.Edit;
import ghidraguard.edit.Facts;
import ghidraguard.edit.Recording;
import ghidraguard.edit.Replay;
import ghidraguard.wire.Args;
import ghidraguard.wire.Failure;
import ghidraguard.wire.Kind;

/** Moves the whole image. */
public final class SetImageBase extends Edit.BySnapshot {
  @Override
  protected void record(Recording recording, Args edit) {
    recording.pin("address", lookup.anywhere(edit.text("address")));
    recording.watch("image", "", () -> Facts.of("base", program.getImageBase()));
  }

  @Override
  protected String apply(Args edit) throws LockException {
    Address old = program.getImageBase();
    Address base = lookup.anywhere(edit.text("address"));
    try {
      program.setImageBase(base, true);
    } catch (AddressOverflowException | IllegalArgumentException | IllegalStateException e) {
      throw Kind.BAD_ARGUMENT.because("cannot move the image to %s: %s", base, Failure.reason(e));
    }
    return String.format("moved the image from %s to %s", old, base);
  }

  /** This address is where the image goes, so it does not move with the image. */
  @Override
  protected String redo(Replay step) {
    return step.repeat(step.edit()).error();
  }
}
