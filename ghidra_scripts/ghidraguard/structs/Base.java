package ghidraguard.structs;

import ghidra.program.model.address.Address;
import ghidra.program.model.address.AddressSpace;
import ghidra.program.model.data.DataType;
import ghidra.program.model.listing.Data;
import ghidra.program.model.listing.Program;
import ghidra.program.model.pcode.HighFunction;
import ghidra.program.model.pcode.Varnode;
import java.util.ArrayList;
import java.util.List;

/** What an address counts from, and which variables lie there. */
sealed interface Base {
  /** A variable, and the offset at which it starts. */
  record Variable(DataType type, long start) {}

  /** Returns the variable that has the byte at an offset, or null. */
  Variable at(long offset);

  /** Address 0 of a space. A plain number counts from there too. */
  record Memory(Program program, AddressSpace space) implements Base {
    @Override
    public Variable at(long offset) {
      Address address = space.getTruncatedAddress(offset, false);
      Data data = program.getListing().getDefinedDataContaining(address);
      return data == null
          ? null
          : new Variable(data.getDataType(), offset - address.subtract(data.getAddress()));
    }
  }

  /** The stack pointer at a function's entry. */
  record Frame(List<Variable> locals) implements Base {
    static Frame of(HighFunction function) {
      List<Variable> locals = new ArrayList<>();
      function
          .getLocalSymbolMap()
          .getSymbols()
          .forEachRemaining(
              local -> {
                if (local.getStorage().isStackStorage()) {
                  locals.add(
                      new Variable(local.getDataType(), local.getStorage().getStackOffset()));
                }
              });
      return new Frame(locals);
    }

    @Override
    public Variable at(long offset) {
      return locals.stream()
          .filter(local -> offset >= local.start && offset < local.start + local.type.getLength())
          .findFirst()
          .orElse(null);
    }
  }

  /** A pointer to one value of a type, or to one in an array of unknown bounds. */
  record Pointee(DataType type, boolean isInArray) implements Base {
    @Override
    public Variable at(long offset) {
      if (Layout.isOpenEnded(type)) {
        return offset >= 0 ? new Variable(type, 0) : null;
      }
      long start = offset - Math.floorMod(offset, size());
      return isInArray || start == 0 ? new Variable(type, start) : null;
    }

    long size() {
      return Math.max(1, type.getLength());
    }
  }

  /** What a loop's variable was in the round before, while that is being worked out. */
  record LastRound(Varnode variable) implements Base {
    @Override
    public Variable at(long offset) {
      return null;
    }
  }
}
