package ghidraguard.flow;

import ghidra.program.model.address.Address;
import ghidra.program.model.lang.Register;
import ghidra.program.model.listing.Instruction;
import ghidra.program.model.listing.Program;
import ghidra.program.model.pcode.PcodeOp;
import ghidra.program.model.symbol.Reference;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** What is asked again and again of one function's instructions. */
public final class Instructions {
  private final Program program;
  private final Map<Address, Set<Register>> written = new HashMap<>();
  private final Map<Address, List<Address>> predecessors = new HashMap<>();

  public Instructions(Program program) {
    this.program = program;
  }

  public static boolean areAarch64(Program program) {
    return program.getLanguage().getProcessor().toString().equals("AARCH64");
  }

  public List<PcodeOp> code(Address address) {
    Instruction instruction = at(address);
    return instruction == null ? List.of() : List.of(instruction.getPcode());
  }

  public Set<Register> written(Address address) {
    return written.computeIfAbsent(address, it -> at(it) == null ? Set.of() : writtenBy(at(it)));
  }

  /** Returns the whole registers that an instruction writes. */
  static Set<Register> writtenBy(Instruction instruction) {
    Set<Register> registers = new HashSet<>();
    for (PcodeOp op : instruction.getPcode()) {
      if (op.getOutput() != null && op.getOutput().isRegister()) {
        Address address = op.getOutput().getAddress();
        registers.add(Convention.whole(instruction.getProgram().getRegister(address)));
      }
    }
    return registers;
  }

  public List<Address> predecessors(Address address) {
    return predecessors.computeIfAbsent(address, this::findPredecessors);
  }

  private List<Address> findPredecessors(Address address) {
    List<Address> found = new ArrayList<>();
    Instruction instruction = at(address);
    Address fallFrom = instruction == null ? null : instruction.getFallFrom();
    if (fallFrom != null) {
      found.add(fallFrom);
    }
    for (Reference reference : program.getReferenceManager().getReferencesTo(address)) {
      if (reference.getReferenceType().isJump()) {
        found.add(reference.getFromAddress());
      }
    }
    return found;
  }

  private Instruction at(Address address) {
    return program.getListing().getInstructionAt(address);
  }
}
