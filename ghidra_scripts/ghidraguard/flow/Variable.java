package ghidraguard.flow;

import ghidra.program.model.listing.VariableStorage;
import ghidra.program.model.pcode.HighFunction;
import ghidra.program.model.pcode.HighSymbol;
import ghidra.program.model.pcode.PcodeOp;
import ghidra.program.model.pcode.Varnode;
import ghidraguard.read.Nearest;
import ghidraguard.wire.Kind;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;

/** Finds a variable of the C among the places of its function's {@link Summary}. */
public final class Variable {
  private Variable() {}

  /** Returns the places of its values, and of what they point to. */
  public static List<List<Object>> places(HighFunction high, String name) {
    HighSymbol symbol = symbol(high, name);
    Tree tree = new Tree(high);
    Values values = new Values(tree, new Image(high.getFunction().getProgram()), new Clobbers());
    Set<Place> places = new LinkedHashSet<>();
    VariableStorage storage = symbol.getStorage();
    if (storage.isStackStorage() || storage.isMemoryStorage()) {
      places.add(Values.addressOf(storage.getFirstVarnode()).reach(storage.size()));
    }
    int size = Pointer.WINDOW;
    if (symbol.getDataType() instanceof ghidra.program.model.data.Pointer type
        && type.getDataType() != null) {
      size = Math.max(size, type.getDataType().getLength());
    }
    for (PcodeOp op : tree.ops) {
      for (Varnode value :
          Stream.concat(Stream.of(op.getInputs()), Stream.ofNullable(op.getOutput())).toList()) {
        if (value != null
            && !value.isConstant()
            && value.getHigh() != null
            && value.getHigh().getSymbol() == symbol) {
          Operand operand = values.of(value);
          places.addAll(operand.sources());
          for (Pointer pointer : operand.pointers()) {
            places.add(pointer.base().behind(pointer.offset(), size));
          }
        }
      }
    }
    return places.stream().map(Place::row).toList();
  }

  private static HighSymbol symbol(HighFunction high, String name) {
    Set<String> names = new TreeSet<>();
    for (var symbols :
        List.of(high.getLocalSymbolMap().getSymbols(), high.getGlobalSymbolMap().getSymbols())) {
      while (symbols.hasNext()) {
        HighSymbol symbol = symbols.next();
        if (symbol.getName().equals(name)) {
          return symbol;
        }
        names.add(symbol.getName());
      }
    }
    throw Kind.NOT_FOUND.because(
        "`%s` has no variable `%s`%s; decompile_function shows its variables",
        high.getFunction().getName(), name, Nearest.hint(name, List.copyOf(names)));
  }
}
