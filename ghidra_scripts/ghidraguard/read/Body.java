package ghidraguard.read;

import ghidra.program.model.address.Address;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Instruction;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** A function's instructions, numbered without the padding, which differs from build to build. */
public final class Body {
  private final List<Instruction> instructions = new ArrayList<>();
  private final List<Address> addresses = new ArrayList<>();

  /** Reads the instructions. */
  public Body(Function function) {
    for (Instruction instruction :
        function.getProgram().getListing().getInstructions(function.getBody(), true)) {
      if (!instruction.getMnemonicString().equalsIgnoreCase("nop")) {
        instructions.add(instruction);
        addresses.add(instruction.getAddress());
      }
    }
  }

  public List<Instruction> instructions() {
    return instructions;
  }

  /** Returns the number of the first instruction at or after the address. */
  public int numberOf(Address address) {
    int found = Collections.binarySearch(addresses, address);
    return found < 0 ? -found - 1 : found;
  }
}
