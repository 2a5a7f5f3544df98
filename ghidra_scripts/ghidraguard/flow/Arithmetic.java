package ghidraguard.flow;

import ghidra.program.model.data.DataType;
import ghidra.program.model.pcode.PcodeOp;
import ghidra.program.model.pcode.Varnode;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Where the result of arithmetic points, given where its operands do. */
record Arithmetic(Function<Varnode, Set<Pointer>> pointers) {
  /** A smaller constant is an offset, even where the program has memory at that address. */
  private static final long LOWEST_TABLE = 0x10000;

  /** How many operations deep an index is looked into, and how many inputs each may have. */
  private static final int MOST_NESTED = 5;

  private static final int MOST_JOINED = 3;

  /** How many constants are taken out of an index. */
  private static final int MOST_PEELED = 32;

  /** The low bits of an aligned pointer, in which trees keep a node's colour or kind. */
  private static final long TAG_BITS = 7;

  List<Pointer> of(PcodeOp op) {
    Varnode first = op.getInput(0);
    Varnode second = op.getNumInputs() > 1 ? op.getInput(1) : null;
    Stream<Pointer> found =
        switch (op.getOpcode()) {
          case PcodeOp.PTRADD -> moved(op, first, second, Numbers.signed(op.getInput(2)));
          case PcodeOp.INT_ADD, PcodeOp.PTRSUB -> sum(op, first, second);
          case PcodeOp.INT_SUB -> isPointer(second) ? Stream.empty() : moved(op, first, second, -1);
          case PcodeOp.INT_AND ->
              second.isConstant() && Numbers.signed(second) < 0 ? of(first) : Stream.empty();
          case PcodeOp.INT_OR ->
              second.isConstant() && (second.getOffset() & ~TAG_BITS) == 0
                  ? of(first)
                  : Stream.empty();
          default -> Stream.empty();
        };
    return found.toList();
  }

  private Stream<Pointer> of(Varnode value) {
    return pointers.apply(value).stream();
  }

  private Stream<Pointer> sum(PcodeOp op, Varnode first, Varnode second) {
    if (first.isConstant() && second.isConstant()) {
      return of(first.getOffset() == 0 ? second : first);
    }
    if (second.isConstant() && (second.getOffset() < LOWEST_TABLE || of(second).count() == 0)) {
      return moved(op, first, second, 1);
    }
    int lead = Integer.compare(likelihood(first), likelihood(second));
    return Stream.concat(
        lead >= 0 ? moved(op, first, second, 1) : Stream.empty(),
        lead <= 0 ? moved(op, second, first, 1) : Stream.empty());
  }

  /** How sure it is that this side of a sum is the pointer. */
  private int likelihood(Varnode value) {
    if (of(value).anyMatch(it -> it.base().equals(Place.STACK) || it.base().equals(Place.GLOBAL))) {
      return 3;
    }
    if (of(value).count() == 0 || typeOf(value).getName().endsWith("size_t")) {
      return 0;
    }
    return isPointer(value) ? 2 : 1;
  }

  private Stream<Pointer> moved(PcodeOp op, Varnode base, Varnode index, long scale) {
    if (index.isConstant() && !isInLoop(op, base)) {
      return of(base).map(it -> it.plus(Numbers.signed(index) * scale));
    }
    if (index.isConstant()) {
      return of(base).map(it -> it.indexed(Numbers.signed(index) * scale));
    }
    Index plain = new Index(index, scale, 0).peeled(MOST_PEELED);
    long step = step(plain.value()) * plain.scale();
    return of(base)
        .map(it -> it.plus(plain.offset()))
        .map(it -> step == -1 ? it.backward() : it.indexed(step));
  }

  /** A value times a scale, plus an offset. */
  private record Index(Varnode value, long scale, long offset) {
    /** Takes the constants out of the value, since they say which field an array is. */
    Index peeled(int most) {
      PcodeOp op = most == 0 ? null : Tree.original(value).getDef();
      if (op != null && op.getOpcode() == PcodeOp.INT_2COMP) {
        return new Index(op.getInput(0), -scale, offset).peeled(most - 1);
      } else if (op == null || op.getNumInputs() != 2 || !op.getInput(1).isConstant()) {
        return this;
      }
      Varnode inner = op.getInput(0);
      long constant = Numbers.signed(op.getInput(1));
      return switch (op.getOpcode()) {
        case PcodeOp.INT_ADD -> new Index(inner, scale, offset + constant * scale).peeled(most - 1);
        case PcodeOp.INT_MULT -> new Index(inner, scale * constant, offset).peeled(most - 1);
        case PcodeOp.INT_LEFT -> new Index(inner, scale << constant, offset).peeled(most - 1);
        default -> this;
      };
    }
  }

  /** Returns a number that the value is a multiple of. */
  private static long step(Varnode index) {
    return Math.max(1, step(index, new ArrayList<>()));
  }

  /** Returns 0 for what adds nothing: a zero, or a value that a loop has brought round again. */
  private static long step(Varnode index, List<PcodeOp> open) {
    Varnode value = Tree.original(index);
    if (value.isConstant()) {
      return Math.abs(Numbers.signed(value));
    }
    PcodeOp op = value.getDef();
    if (op == null || open.size() == MOST_NESTED) {
      return 1;
    } else if (open.contains(op)) {
      return 0;
    }
    open.add(op);
    LongStream inputs =
        Stream.of(op.getInputs()).limit(MOST_JOINED).mapToLong(it -> step(it, open));
    Varnode last = op.getInput(op.getNumInputs() - 1);
    long step =
        switch (op.getOpcode()) {
          case PcodeOp.INT_SEXT, PcodeOp.INT_ZEXT, PcodeOp.INT_MULT ->
              inputs.reduce(1, (first, second) -> first * second);
          case PcodeOp.INT_ADD, PcodeOp.INT_OR, PcodeOp.MULTIEQUAL ->
              inputs.reduce(0, Numbers::gcd);
          case PcodeOp.INT_LEFT ->
              last.isConstant() ? step(op.getInput(0), open) << last.getOffset() : 1;
          case PcodeOp.INT_AND -> last.isConstant() ? Long.lowestOneBit(last.getOffset()) : 1;
          default -> 1;
        };
    open.remove(op);
    return step < 0 || op.getNumInputs() > MOST_JOINED ? 1 : step;
  }

  /** Tells whether the operation steps a pointer that comes round to it again. */
  private static boolean isInLoop(PcodeOp op, Varnode base) {
    Function<PcodeOp, List<Varnode>> bases =
        earlier ->
            switch (earlier.getOpcode()) {
              case PcodeOp.MULTIEQUAL -> List.of(earlier.getInputs());
              case PcodeOp.COPY, PcodeOp.CAST, PcodeOp.INDIRECT -> List.of(earlier.getInput(0));
              case PcodeOp.PTRADD, PcodeOp.PTRSUB, PcodeOp.INT_ADD -> List.of(earlier.getInput(0));
              default -> List.of();
            };
    return Tree.hasAncestor(base, bases, op.getOutput()::equals);
  }

  private static boolean isPointer(Varnode value) {
    return typeOf(value) instanceof ghidra.program.model.data.Pointer;
  }

  static DataType typeOf(Varnode value) {
    Varnode uncast = Tree.isDefinedBy(value, PcodeOp.CAST) ? value.getDef().getInput(0) : value;
    DataType type = uncast.getHigh() == null ? null : uncast.getHigh().getDataType();
    return type == null ? DataType.DEFAULT : type;
  }
}
