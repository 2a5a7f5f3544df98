package ghidraguard.cpp;

import ghidra.program.model.address.Address;
import java.util.List;

/** What a register or a word of memory holds: a term plus a number. A constant has no term. */
record Value(Term term, long offset) {
  /** Something that is not known as a number. Equal terms are taken to have the same value. */
  sealed interface Term {}

  /** What a register held when the function was entered. */
  record Register(long offset) implements Term {}

  /** What memory holds, where the function has not been seen to write it. */
  record Load(Value address, int size) implements Term {}

  record Computed(int opcode, List<Value> inputs) implements Term {}

  /** What a call returned. */
  record Result(Address call) implements Term {}

  /** One of several values that a register or a word has where paths meet. */
  record Merge(Address where, Term place) implements Term {}

  /** Made by the instruction at an address, in a way that is not followed. */
  record Opaque(Address where, long which) implements Term {}

  static Value of(Term term) {
    return new Value(term, 0);
  }

  boolean isConstant() {
    return term == null;
  }

  Value plus(long more) {
    return new Value(term, offset + more);
  }

  /** Counts the terms in it, which is what comparing it costs. */
  int weight() {
    if (term instanceof Load load) {
      return 1 + load.address().weight();
    }
    return term instanceof Computed it ? 1 + it.inputs().stream().mapToInt(Value::weight).sum() : 1;
  }
}
