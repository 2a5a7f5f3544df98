package ghidraguard.edit;

import com.google.gson.JsonElement;
import ghidra.program.model.address.Address;
import ghidra.program.model.symbol.Equate;
import ghidra.program.model.symbol.EquateReference;
import ghidra.program.model.symbol.EquateTable;
import ghidra.util.exception.UsrException;
import ghidraguard.wire.Kind;
import java.util.Map;
import java.util.TreeMap;

/** The names of an instruction's constants, in fields such as {@code 0x2a in operand 1}. */
public record EquateFacts(EquateTable table, Address address) implements Facts.Writable {
  private static final String IN_OPERAND = " in operand ";

  @Override
  public Map<String, JsonElement> read() {
    Map<String, JsonElement> facts = new TreeMap<>();
    for (Equate equate : table.getEquates(address)) {
      for (EquateReference use : equate.getReferences(address)) {
        // Without an operand, it is on a constant that only the decompiler has.
        if (use.getOpIndex() >= 0) {
          String value = "0x" + Long.toHexString(equate.getValue());
          Facts.put(facts, value + IN_OPERAND + use.getOpIndex(), equate.getName());
        }
      }
    }
    return facts;
  }

  @Override
  public void write(Map<String, JsonElement> wanted) throws UsrException {
    Map<String, JsonElement> now = read();
    for (String field : now.keySet()) {
      if (!now.get(field).equals(wanted.get(field))) {
        set(field, null);
      }
    }
    for (String field : wanted.keySet()) {
      if (!wanted.get(field).equals(now.get(field))) {
        set(field, Facts.text(wanted, field));
      }
    }
  }

  private void set(String field, String name) throws UsrException {
    String[] parts = field.split(IN_OPERAND);
    set(Integer.parseInt(parts[1]), Long.parseUnsignedLong(parts[0].substring(2), 16), name);
  }

  /** Names a constant of an operand. Null takes its name away. */
  public void set(int operand, long value, String name) throws UsrException {
    Equate old = table.getEquate(address, operand, value);
    if (old != null) {
      old.removeReference(address, operand);
      if (old.getReferenceCount() == 0) {
        table.removeEquate(old.getName());
      }
    }
    if (name == null) {
      return;
    }
    Equate equate = table.getEquate(name);
    if (equate != null && equate.getValue() != value) {
      throw Kind.BAD_ARGUMENT.because("`%s` already stands for %#x", name, equate.getValue());
    }
    (equate == null ? table.createEquate(name, value) : equate).addReference(address, operand);
  }
}
