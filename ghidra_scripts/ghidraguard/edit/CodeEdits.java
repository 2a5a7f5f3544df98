package ghidraguard.edit;

import ghidra.program.model.address.Address;
import ghidra.program.model.address.AddressRange;
import ghidra.program.model.address.AddressSet;
import ghidra.program.model.address.AddressSetView;
import ghidra.program.model.lang.Register;
import ghidra.program.model.lang.RegisterValue;
import ghidra.program.model.listing.CodeUnit;
import ghidra.program.model.listing.Data;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Instruction;
import ghidra.program.model.listing.Listing;
import ghidra.program.model.listing.Program;
import ghidra.program.model.mem.MemoryAccessException;
import ghidra.program.model.symbol.SourceType;
import ghidra.util.exception.UsrException;
import ghidraguard.project.Code;
import ghidraguard.project.Context;
import ghidraguard.read.Lookup;
import ghidraguard.wire.Args;
import ghidraguard.wire.Kind;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;

/** Edits that decide what is code: disassembling, clearing, patching and making functions. */
final class CodeEdits {
  private static final int MAX_PATCH = 1 << 16;

  private final Context context;
  private final Program program;
  private final Lookup lookup;

  CodeEdits(Context context) {
    this.context = context;
    program = context.program();
    lookup = Lookup.on(context.program());
  }

  String disassemble(Args edit) {
    Start start = start(edit);
    AddressSetView within =
        edit.has("end") || edit.has("size") ? range(start.address(), edit) : null;
    long bytes = decode(start, within).getNumAddresses();
    if (within != null) {
      // A range is swept, since code in it need not be reached from its start.
      Data gap = program.getListing().getUndefinedDataAfter(start.address(), context.monitor());
      while (gap != null && within.contains(gap.getAddress())) {
        context.request().checkRunning();
        Address next = gap.getAddress();
        bytes +=
            Code.decode(program, next, start.mode(), within, context.monitor()).getNumAddresses();
        gap = program.getListing().getUndefinedDataAfter(next, context.monitor());
      }
    }
    return String.format("disassembled %d bytes from %s", bytes, start.address());
  }

  String createFunction(Args edit) throws UsrException {
    Start start = start(edit);
    Function existing = program.getFunctionManager().getFunctionAt(start.address());
    if (existing != null) {
      throw Kind.BAD_ARGUMENT.because(
          "`%s` already starts at %s", existing.getName(), start.address());
    }
    AddressSetView decoded = decode(start, null);
    int callees = Code.makeCalledFunctions(program, decoded, start.address(), context.monitor());
    Function function = Code.makeFunction(program, start.address(), context.monitor());
    if (function == null) {
      throw Kind.GHIDRA_ERROR.because("Ghidra can make no function at %s", start.address());
    }
    if (edit.has("name")) {
      function.setName(edit.text("name"), SourceType.USER_DEFINED);
    }
    return String.format(
        "created `%s` (%d bytes) at %s%s",
        function.getName(),
        function.getBody().getNumAddresses(),
        start.address(),
        callees == 0 ? "" : ", and " + callees + " more that it reaches");
  }

  String clear(Args edit) {
    Address start = lookup.inMemory(edit.text("address"));
    Function function = program.getFunctionManager().getFunctionAt(start);
    AddressSetView range = new AddressSet(start);
    if (edit.has("end") || edit.has("size")) {
      range = range(start, edit);
    } else if (function != null) {
      range = function.getBody();
    }
    List<Address> entries = new ArrayList<>();
    program
        .getFunctionManager()
        .getFunctions(range, true)
        .forEach(it -> entries.add(it.getEntryPoint()));
    entries.forEach(program.getFunctionManager()::removeFunction);
    for (AddressRange part : range) {
      program.getListing().clearCodeUnits(part.getMinAddress(), part.getMaxAddress(), false);
    }
    return String.format(
        "cleared %s to %s, with %d functions",
        range.getMinAddress(), range.getMaxAddress(), entries.size());
  }

  String patch(Args edit) throws MemoryAccessException {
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
    program.getMemory().setBytes(start, bytes);
    for (Address address : code.getAddresses(true)) {
      if (listing.getUndefinedDataAt(address) != null) {
        Code.decode(program, address, mode, null, context.monitor());
      }
    }
    return String.format("wrote %d bytes at %s", bytes.length, start);
  }

  private record Start(Address address, RegisterValue mode) {}

  /** On ARM an odd address means Thumb code at the even one, as it does to the processor. */
  private Start start(Args edit) {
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

  private AddressSetView decode(Start start, AddressSetView within) {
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

  private AddressSetView range(Address start, Args edit) {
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

  static byte[] bytes(String hex) {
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
