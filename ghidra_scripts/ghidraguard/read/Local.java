package ghidraguard.read;

import ghidra.program.model.address.Address;
import ghidra.program.model.data.Undefined;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Variable;
import ghidra.program.model.listing.VariableStorage;
import ghidra.program.model.pcode.HighSymbol;
import ghidra.program.model.symbol.SourceType;
import ghidra.program.model.symbol.StackReference;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A local variable, with what tells it in another build.
 *
 * @param type null unless it has been given one
 * @param frame its offset, if it is on the stack
 * @param marks the numbers of the instructions that use that offset, or else of the first use
 */
public record Local(
    String name,
    boolean isNamed,
    String type,
    int size,
    String storage,
    Integer frame,
    List<Integer> marks) {
  /** Returns the locals that someone has given a name or a type. */
  public static List<Local> annotated(Function function) {
    List<Variable> found =
        Stream.of(function.getLocalVariables())
            .filter(it -> isNamed(it) || !Undefined.isUndefined(it.getDataType()))
            .toList();
    Body body = found.isEmpty() ? null : new Body(function);
    return found.stream().map(variable -> of(variable, body)).toList();
  }

  private static Local of(Variable variable, Body body) {
    VariableStorage storage = variable.getVariableStorage();
    Address first = variable.getFunction().getEntryPoint().addWrap(variable.getFirstUseOffset());
    return new Local(
        variable.getName(),
        isNamed(variable),
        Undefined.isUndefined(variable.getDataType())
            ? null
            : TypeLayout.spell(variable.getDataType()),
        variable.getLength(),
        storage.toString(),
        frame(storage),
        marks(storage, first, body));
  }

  /** Describes a variable as the decompiler shows it. */
  public static Local of(HighSymbol symbol, Body body) {
    VariableStorage storage = symbol.getStorage();
    List<Integer> marks = marks(storage, symbol.getPCAddress(), body);
    return new Local(
        symbol.getName(), false, null, symbol.getSize(), storage.toString(), frame(storage), marks);
  }

  private static boolean isNamed(Variable variable) {
    return variable.getSource() != SourceType.DEFAULT;
  }

  private static Integer frame(VariableStorage storage) {
    return storage.isStackStorage() ? storage.getStackOffset() : null;
  }

  private static List<Integer> marks(VariableStorage storage, Address firstUse, Body body) {
    if (!storage.isStackStorage()) {
      return Stream.ofNullable(firstUse).map(body::numberOf).toList();
    }
    return IntStream.range(0, body.instructions().size())
        .filter(
            number ->
                Stream.of(body.instructions().get(number).getReferencesFrom())
                    .anyMatch(
                        it ->
                            it instanceof StackReference use
                                && use.getStackOffset() == storage.getStackOffset()))
        .boxed()
        .toList();
  }
}
