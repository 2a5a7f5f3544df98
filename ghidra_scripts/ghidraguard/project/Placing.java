package ghidraguard.project;

import ghidra.app.util.opinion.BinaryLoader;
import ghidra.app.util.opinion.ElfLoader;
import ghidra.program.model.address.Address;
import ghidra.program.model.address.AddressOverflowException;
import ghidra.program.model.address.SegmentedAddress;
import ghidra.program.model.listing.Program;
import ghidraguard.read.Lookup;
import ghidraguard.wire.Args;
import ghidraguard.wire.Kind;
import ghidraguard.wire.Request;

/** Puts a freshly loaded file at the request's {@code base_address}. */
final class Placing {
  private Placing() {}

  /** Returns the recipe to load the file again with, if only its loader can place it; else null. */
  static Recipe again(Program program, Recipe recipe, Args args) {
    Address base = base(program, args);
    if (base == null) {
      return null;
    }
    if (ElfLoader.ELF_NAME.equals(program.getExecutableFormat())) {
      return recipe.with("-imagebase", Long.toHexString(base.getAddressableWordOffset()));
    }
    if (!isRaw(program)) {
      throw Kind.BAD_ARGUMENT.because(
          "`base_address` is for raw images and ELF files; this is %s, which loads at %s",
          program.getExecutableFormat(), start(program));
    }
    return movesWhole(program, base) ? null : recipe.with("-baseAddr", base.toString(true));
  }

  /** Moves a raw image into place, and marks the code that it names. */
  static void finish(Program program, Request request) throws Exception {
    if (!isRaw(program) && !HexRecords.made(program)) {
      return;
    }
    Address base = base(program, request.args());
    int transaction = program.startTransaction("Place the image");
    try {
      if (base != null && movesWhole(program, base)) {
        program.setImageBase(base, true);
      }
      if (HexRecords.made(program)) {
        HexRecords.joinBlocks(program.getMemory());
      }
      if (VectorTable.isExpected(program)) {
        VectorTable.follow(program, start(program), request);
      }
    } catch (AddressOverflowException e) {
      throw Kind.BAD_ARGUMENT.because("the image does not fit in memory from %s", base);
    } finally {
      program.endTransaction(transaction, true);
    }
  }

  private static boolean isRaw(Program program) {
    return BinaryLoader.BINARY_NAME.equals(program.getExecutableFormat());
  }

  /** A new image base would also move the blocks that some processors have in fixed places. */
  private static boolean movesWhole(Program program, Address base) {
    Object[] fixed = program.getLanguage().getDefaultMemoryBlocks();
    return (fixed == null || fixed.length == 0)
        && base.hasSameAddressSpace(program.getImageBase())
        && !(base instanceof SegmentedAddress);
  }

  /** Returns null when the program is already where it should be. */
  private static Address base(Program program, Args args) {
    if (!args.has("base_address")) {
      return null;
    }
    Address base = Lookup.on(program).anywhere(args.text("base_address"));
    return base.equals(program.getImageBase()) || base.equals(start(program)) ? null : base;
  }

  /** Records have addresses of their own, and leave the image base at 0. */
  private static Address start(Program program) {
    Address first = program.getMemory().getLoadedAndInitializedAddressSet().getMinAddress();
    return HexRecords.made(program) && first != null ? first : program.getImageBase();
  }
}
