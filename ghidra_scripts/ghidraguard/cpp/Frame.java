package ghidraguard.cpp;

import ghidraguard.cpp.Value.Load;
import ghidraguard.cpp.Value.Term;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/** A function's stack, which is the only memory whose content is followed. */
final class Frame {
  private final Convention convention;
  private final int word;

  /** The terms that the stack pointer has had. Aligning it makes a new one. */
  private final Set<Term> roots = new HashSet<>();

  /** The addresses in it that other code has been given. */
  private final Set<Value> escaped = new HashSet<>();

  Frame(Convention convention, int word) {
    this.convention = convention;
    this.word = word;
    roots.add(convention.stack);
  }

  void moveTo(Value pointer) {
    if (!pointer.isConstant()) {
      roots.add(pointer.term());
    }
  }

  void escape(Value value) {
    if (roots.contains(value.term())) {
      escaped.add(value);
    }
  }

  /** Writes some bytes. A null value is one that is not to be followed. */
  void store(Map<Term, Value> state, Value address, int size, Value value) {
    if (!roots.contains(address.term())) {
      return;
    }
    for (long at = -Math.floorMod(address.offset(), word); at < size; at += word) {
      forget(state, new Load(address.plus(at), word));
    }
    if (size == word && value != null) {
      state.put(new Load(address, word), value);
    }
  }

  /** Forgets what a callee may have changed. */
  void afterCall(Map<Term, Value> state) {
    for (Term place : escaped.isEmpty() ? Set.<Term>of() : Set.copyOf(state.keySet())) {
      if (place instanceof Load slot && isExposed(slot.address(), state.get(place))) {
        forget(state, slot);
      }
    }
  }

  /** How far an object reaches is not known, but a saved argument is taken to be no part of one. */
  private boolean isExposed(Value slot, Value content) {
    if (convention.arguments.contains(content.term())) {
      return escaped.contains(slot);
    }
    return escaped.stream()
        .anyMatch(it -> it.term().equals(slot.term()) && it.offset() <= slot.offset());
  }

  private void forget(Map<Term, Value> state, Load slot) {
    if (convention.arguments.contains(slot)) {
      state.put(slot, Value.of(new Value.Opaque(null, slot.address().offset())));
    } else {
      state.remove(slot);
    }
  }
}
