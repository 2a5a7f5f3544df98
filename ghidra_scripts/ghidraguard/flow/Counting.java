package ghidraguard.flow;

import ghidra.program.model.listing.Function;
import ghidra.program.model.pcode.PcodeOp;
import ghidra.program.model.pcode.Varnode;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** What a function's branches test and what it counts, from which a loop's count is explained. */
final class Counting {
  final List<List<Object>> tests = new ArrayList<>();
  final List<List<Object>> counts = new ArrayList<>();

  private final Tree tree;
  private final Values values;

  Counting(Tree tree, Values values) {
    this.tree = tree;
    this.values = values;
  }

  void add(PcodeOp op) {
    if (op.getOpcode() == PcodeOp.CBRANCH || op.getOpcode() == PcodeOp.BRANCHIND) {
      tested(op).forEach(it -> tests.add(List.of(tree.point(op), it.row())));
    } else if (isSum(op)
        && Tree.hasAncestor(op.getInput(0), Counting::earlier, op.getOutput()::equals)) {
      values.of(op.getInput(0)).sources().stream()
          .filter(it -> it.kind() == Place.Kind.VALUE && it.spans().isEmpty())
          .forEach(it -> counts.add(List.of(tree.point(op), it.row())));
    }
  }

  /** A store counts if it puts back what was there, with something added. */
  void addStore(int point, Place place, Varnode value) {
    PcodeOp sum = unconverted(value).getDef();
    if (sum != null
        && isSum(sum)
        && Tree.hasAncestor(sum.getInput(0), Counting::earlier, it -> isReadFrom(it, place))) {
      counts.add(List.of(point, place.row()));
    }
  }

  private boolean isReadFrom(Varnode value, Place place) {
    Operand read =
        Tree.isDefinedBy(value, PcodeOp.LOAD)
            ? values.computedBy(value.getDef())
            : values.isExposed(value) ? values.of(value) : Operand.NONE;
    return read.sources().contains(place);
  }

  /** Returns the places that a branch depends on. */
  Set<Place> tested(PcodeOp branch) {
    Set<Place> tested = new LinkedHashSet<>();
    Tree.hasAncestor(
        branch.getInput(branch.getNumInputs() - 1),
        this::compared,
        it -> {
          tested.addAll(it.isConstant() ? Set.of() : values.of(it).sources());
          return false;
        });
    tested.remove(Place.CONSTANT);
    return tested;
  }

  /** Returns what a truth value is made from. A helper such as {@code is_digit(c)} tests c. */
  private List<Varnode> compared(PcodeOp op) {
    List<Varnode> inputs = List.of(op.getInputs());
    return switch (op.getOpcode()) {
      case PcodeOp.INT_EQUAL, PcodeOp.INT_NOTEQUAL, PcodeOp.INT_LESS, PcodeOp.INT_SLESS -> inputs;
      case PcodeOp.INT_LESSEQUAL, PcodeOp.INT_SLESSEQUAL, PcodeOp.INT_AND, PcodeOp.INT_OR -> inputs;
      case PcodeOp.BOOL_AND, PcodeOp.BOOL_OR, PcodeOp.BOOL_XOR, PcodeOp.BOOL_NEGATE -> inputs;
      case PcodeOp.MULTIEQUAL -> op.getOutput().getSize() == 1 ? inputs : List.of();
      case PcodeOp.CALL -> {
        boolean isImport = tree.callees(op).stream().anyMatch(Function::isExternal);
        yield inputs.size() == 2 && !isImport ? inputs.subList(1, 2) : List.of();
      }
      default -> isConversion(op) ? inputs.subList(0, 1) : List.of();
    };
  }

  /** Returns the values that a counter had before an operation. */
  private static List<Varnode> earlier(PcodeOp op) {
    if (op.getOpcode() == PcodeOp.MULTIEQUAL) {
      return List.of(op.getInputs());
    }
    boolean isKept = isSum(op) || isConversion(op) || op.getOpcode() == PcodeOp.INDIRECT;
    return isKept ? List.of(op.getInput(0)) : List.of();
  }

  private static Varnode unconverted(Varnode value) {
    Varnode found = value;
    while (found.getDef() != null && isConversion(found.getDef())) {
      found = found.getDef().getInput(0);
    }
    return found;
  }

  private static boolean isSum(PcodeOp op) {
    return switch (op.getOpcode()) {
      case PcodeOp.INT_ADD, PcodeOp.INT_SUB, PcodeOp.PTRADD, PcodeOp.PTRSUB -> true;
      default -> false;
    };
  }

  private static boolean isConversion(PcodeOp op) {
    return switch (op.getOpcode()) {
      case PcodeOp.COPY, PcodeOp.CAST, PcodeOp.INT_ZEXT, PcodeOp.INT_SEXT, PcodeOp.SUBPIECE -> true;
      default -> false;
    };
  }
}
