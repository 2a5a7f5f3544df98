package ghidraguard.edit;

import ghidra.program.model.address.Address;
import ghidra.program.model.address.AddressSet;
import ghidra.program.model.address.AddressSetView;
import ghidra.program.model.lang.Register;
import ghidra.program.model.lang.RegisterValue;
import ghidra.program.model.listing.CodeUnit;
import ghidra.program.model.listing.Data;
import ghidra.program.model.listing.Instruction;
import ghidraguard.project.Code;
import ghidraguard.wire.Args;
import ghidraguard.wire.Kind;
import java.math.BigInteger;

/**
 * An edit that decides what is code or data at {@code address}, up to {@code end} or {@code size}.
 */
public abstract class ListingEdit extends Edit.BySnapshot {
  /** Where code starts, and the processor's mode there, or null. */
  public record Start(Address address, RegisterValue mode) {}

  @Override
  protected final void record(Recording recording, Args edit) {
    Address start = recording.inMemory("address");
    recording.pinRange(start);
    recording.watch("listing", start.toString(), ShownFacts.listing(program, start));
  }

  /** On ARM an odd address means Thumb code at the even one, as it does to the processor. */
  protected final Start start(Args edit) {
    Address address = lookup.inMemory(edit.text("address"));
    Register thumb = program.getRegister("TMode");
    if (thumb == null) {
      if (edit.flag("thumb")) {
        throw Kind.BAD_ARGUMENT.because("`%s` has no Thumb mode", program.getLanguageID());
      }
      return new Start(address, null);
    }
    boolean odd = (address.getOffset() & 1) == 1;
    if (!odd && !edit.has("thumb")) {
      return new Start(address, null);
    }
    if (odd && edit.has("thumb") && !edit.flag("thumb")) {
      throw Kind.BAD_ARGUMENT.because("only Thumb code has an odd address such as %s", address);
    }
    BigInteger mode = odd || edit.flag("thumb") ? BigInteger.ONE : BigInteger.ZERO;
    return new Start(odd ? address.previous() : address, new RegisterValue(thumb, mode));
  }

  protected final AddressSetView decode(Start start, AddressSetView within) {
    Address address = start.address();
    CodeUnit there = program.getListing().getCodeUnitContaining(address);
    if (there instanceof Instruction code && code.getAddress().equals(address)) {
      RegisterValue mode = start.mode();
      if (mode == null
          || mode.getUnsignedValue().equals(code.getValue(mode.getRegister(), false))) {
        return new AddressSet();
      }
    }
    if (!(there instanceof Data data) || data.isDefined()) {
      throw Kind.BAD_ARGUMENT.because(
          "`%s` at %s is in the way; remove it with clear_code", there, there.getAddress());
    }
    AddressSetView decoded = Code.decode(program, address, start.mode(), within, context.monitor());
    context.request().checkRunning();
    if (program.getListing().getInstructionAt(address) == null) {
      throw Kind.GHIDRA_ERROR.because("there is no valid instruction at %s", address);
    }
    return decoded;
  }

  protected final AddressSetView range(Address start, Args edit) {
    if (edit.has("end") && edit.has("size")) {
      throw Kind.BAD_ARGUMENT.because("give `end` or `size`, not both");
    }
    Address end =
        edit.has("end")
            ? lookup.end(edit.text("end"), start)
            : lookup.last(start, lookup.size(edit.text("size"), start));
    if (!end.hasSameAddressSpace(start) || end.compareTo(start) < 0) {
      throw Kind.BAD_ARGUMENT.because("`end` (%s) does not follow `address` (%s)", end, start);
    }
    return program.getMemory().intersectRange(start, end);
  }
}
