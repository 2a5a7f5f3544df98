package ghidraguard.edit.kinds;

import com.google.gson.JsonElement;
import ghidra.program.model.address.Address;
import ghidra.program.model.listing.CodeUnit;
import ghidra.program.model.listing.Data;
import ghidra.program.model.listing.Instruction;
import ghidra.program.model.symbol.RefType;
import ghidra.program.model.symbol.Reference;
import ghidra.program.model.symbol.ReferenceManager;
import ghidra.program.model.symbol.SourceType;
import ghidraguard.edit.Edit;
import ghidraguard.edit.Facts;
import ghidraguard.edit.Recording;
import ghidraguard.wire.Args;
import ghidraguard.wire.Kind;
import java.util.Map;
import java.util.TreeMap;

/** Adds a reference that analysis has missed. */
public final class AddReference extends Edit.BySnapshot {
  @Override
  protected void record(Recording recording, Args edit) {
    Address from = unit(recording.inMemory("address")).getAddress();
    Address to = recording.inMemory("target");
    recording.watch(
        "reference",
        from.toString(),
        () -> {
          Map<String, JsonElement> facts = new TreeMap<>();
          Facts.put(facts, "to " + to, existing(from, to));
          return facts;
        });
  }

  @Override
  protected String apply(Args edit) {
    CodeUnit unit = unit(lookup.inMemory(edit.text("address")));
    Address from = unit.getAddress();
    Address to = lookup.inMemory(edit.text("target"));
    RefType type = type(unit, edit.text("ref_type", usualType(unit)));
    if (existing(from, to) != null) {
      throw Kind.BAD_ARGUMENT.because(
          "%s already refers to %s, as %s", from, to, existing(from, to));
    }
    ReferenceManager references = program.getReferenceManager();
    // On an operand it would displace a reference to the stack or to an import.
    Reference added =
        references.addMemoryReference(from, to, type, SourceType.USER_DEFINED, CodeUnit.MNEMONIC);
    // The decompiler takes a primary reference for the only destination of a call.
    references.setPrimary(added, false);
    return String.format("added a %s reference from %s to %s", type, from, to);
  }

  /** A member of a struct or an array has references of its own. */
  private CodeUnit unit(Address address) {
    CodeUnit unit = program.getListing().getCodeUnitContaining(address);
    if (unit instanceof Data data) {
      CodeUnit member = data.getPrimitiveAt((int) address.subtract(data.getAddress()));
      return member == null ? unit : member;
    }
    return unit;
  }

  private RefType existing(Address from, Address to) {
    for (Reference reference : program.getReferenceManager().getReferencesFrom(from)) {
      if (reference.getToAddress().equals(to)) {
        return reference.getReferenceType();
      }
    }
    return null;
  }

  private static String usualType(CodeUnit unit) {
    if (unit instanceof Instruction instruction && instruction.getFlowType().isComputed()) {
      return instruction.getFlowType().isCall() ? "call" : "jump";
    }
    return "data";
  }

  private static RefType type(CodeUnit unit, String name) {
    RefType type =
        switch (name) {
          case "call" -> RefType.COMPUTED_CALL;
          case "jump" -> RefType.COMPUTED_JUMP;
          case "read" -> RefType.READ;
          case "write" -> RefType.WRITE;
          case "data" -> RefType.DATA;
          default -> throw Kind.BAD_ARGUMENT.because("unknown `ref_type` `%s`", name);
        };
    if (type != RefType.DATA && !(unit instanceof Instruction)) {
      throw Kind.BAD_ARGUMENT.because(
          "only an instruction can %s, and there is none at %s", name, unit.getAddress());
    }
    return type;
  }
}
