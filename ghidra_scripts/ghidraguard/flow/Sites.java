package ghidraguard.flow;

import ghidra.app.decompiler.DecompileResults;
import ghidra.program.model.data.AbstractIntegerDataType;
import ghidra.program.model.data.DataType;
import ghidra.program.model.data.TypeDef;
import ghidra.program.model.listing.Function;
import ghidra.program.model.pcode.PcodeOp;
import ghidra.program.model.pcode.Varnode;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Set;

/** A function's calls, as its C shows them. */
public final class Sites {
  private Sites() {}

  /** The value is null unless it is constant, and the string unless that points to one. */
  public record Argument(String text, BigInteger value, String string) {}

  /** One call. */
  public record Site(String address, String callee, String code, List<Argument> arguments) {}

  /** Returns the calls of any of {@code wanted}, by address. */
  public static List<Site> of(DecompileResults results, Set<Function> wanted) {
    Image image = new Image(results.getFunction().getProgram());
    Statements statements = new Statements(results);
    List<Site> sites = new ArrayList<>();
    List<PcodeOp> ops = new Tree(results.getHighFunction()).ops;
    for (PcodeOp call :
        ops.stream().filter(Tree::isCall).sorted(Comparator.comparing(Tree::address)).toList()) {
      for (Function callee : Callees.of(call, image.program())) {
        if (wanted.contains(callee)) {
          List<Argument> arguments = arguments(call, statements.arguments(call), image);
          String code = Objects.requireNonNullElse(statements.of(call), "");
          sites.add(new Site(Tree.address(call).toString(), callee.getName(), code, arguments));
        }
      }
    }
    return sites;
  }

  private static List<Argument> arguments(PcodeOp call, List<String> texts, Image image) {
    List<Argument> arguments = new ArrayList<>();
    for (int i = 1; i < call.getNumInputs(); i++) {
      arguments.add(argument(call.getInput(i), i <= texts.size() ? texts.get(i - 1) : "", image));
    }
    return arguments;
  }

  static Argument argument(Varnode given, String text, Image image) {
    Long constant = constant(given);
    if (constant == null) {
      return new Argument(text, null, null);
    }
    DataType type = given.getHigh() == null ? DataType.DEFAULT : given.getHigh().getDataType();
    DataType plain = type instanceof TypeDef alias ? alias.getBaseDataType() : type;
    boolean isNumber = plain instanceof AbstractIntegerDataType;
    BigInteger value =
        isNumber && ((AbstractIntegerDataType) plain).isSigned()
            ? BigInteger.valueOf(Numbers.signed(constant, given.getSize()))
            : new BigInteger(Long.toUnsignedString(constant));
    int leastLength = type.getName().equals("char *") ? 0 : 2;
    boolean isAddress = given.getSize() == image.pointerSize() && !(isNumber && given.isConstant());
    return new Argument(text, value, isAddress ? image.string(constant, leastLength) : null);
  }

  /** Returns null if the value is not always the same. */
  static Long constant(Varnode given) {
    Varnode value = Tree.original(given);
    if (Tree.isDefinedBy(value, PcodeOp.PTRSUB) && value.getDef().getInput(0).isConstant()) {
      return value.getDef().getInput(0).getOffset() + value.getDef().getInput(1).getOffset();
    }
    return value.isConstant() ? value.getOffset() : null;
  }
}
