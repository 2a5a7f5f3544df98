package ghidraguard.flow;

import ghidra.program.model.address.Address;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Program;
import ghidra.program.model.pcode.PcodeOp;
import ghidra.program.model.symbol.RefType;
import ghidra.program.model.symbol.Reference;
import ghidraguard.read.Thunks;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/** Where calls go, past any thunks. */
final class Callees {
  private Callees() {}

  /** A computed call goes wherever its instruction has references to. */
  static List<Function> of(PcodeOp call, Program program) {
    List<Address> targets = new ArrayList<>();
    if (call.getOpcode() == PcodeOp.CALL) {
      targets.add(call.getInput(0).getAddress());
    }
    for (Reference reference :
        program.getReferenceManager().getReferencesFrom(Tree.address(call))) {
      RefType type = reference.getReferenceType();
      if (type.isCall() || type.isJump() || type.isIndirect()) {
        targets.add(reference.getToAddress());
      }
    }
    return targets.stream()
        .map(program.getFunctionManager()::getReferencedFunction)
        .filter(Objects::nonNull)
        .map(Thunks::past)
        .distinct()
        .toList();
  }
}
