package ghidraguard.structs;

import ghidra.program.model.address.AddressSetView;
import ghidra.program.model.address.AddressSpace;
import ghidra.program.model.lang.Register;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Instruction;
import java.util.HashMap;
import java.util.Map;

/** The addresses that AArch64 code puts together, for most of which analysis makes no reference. */
final class Anchors {
  private Anchors() {}

  /** Tells whether a function may add a page and an offset up to one of these addresses. */
  static boolean takesAny(Function function, AddressSetView addresses) {
    AddressSpace space = function.getEntryPoint().getAddressSpace();
    Map<Register, Long> pages = new HashMap<>();
    for (Instruction instruction :
        function.getProgram().getListing().getInstructions(function.getBody(), true)) {
      String mnemonic = instruction.getMnemonicString();
      if (mnemonic.equals("adrp") && instruction.getScalar(1) != null) {
        pages.put(instruction.getRegister(0), instruction.getScalar(1).getUnsignedValue());
      } else if (mnemonic.equals("add")
          && pages.containsKey(instruction.getRegister(1))
          && instruction.getScalar(2) != null) {
        long sum = pages.get(instruction.getRegister(1)) + instruction.getScalar(2).getValue();
        if (addresses.contains(space.getTruncatedAddress(sum, true))) {
          return true;
        }
      }
    }
    return false;
  }
}
