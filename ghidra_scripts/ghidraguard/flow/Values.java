package ghidraguard.flow;

import ghidra.program.model.lang.Register;
import ghidra.program.model.listing.VariableStorage;
import ghidra.program.model.pcode.HighSymbol;
import ghidra.program.model.pcode.LocalSymbolMap;
import ghidra.program.model.pcode.PcodeOp;
import ghidra.program.model.pcode.Varnode;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** What is known of each value in one function. */
final class Values {
  private static final int MOST_PASSES = 6;

  /** That of the calls that it makes, and its own. */
  final Convention convention;

  final Convention own;
  final Registers registers;

  /** The parameters that come on the stack, and their slots. */
  final Map<Varnode, Integer> stackParameters = new LinkedHashMap<>();

  private final Tree tree;
  private final Image image;
  private final Arithmetic arithmetic = new Arithmetic(value -> of(value).pointers());
  private final Map<Varnode, Operand> known = new HashMap<>();
  private final Map<Long, Operand> constants = new HashMap<>();
  private final Map<Varnode, Boolean> exposed = new HashMap<>();

  Values(Tree tree, Image image, Clobbers clobbers) {
    this.tree = tree;
    this.image = image;
    convention = Convention.of(image.program(), null);
    own = Convention.of(image.program(), tree.high.getFunction().getCallingConvention());
    registers = new Registers(tree, this, clobbers);
    LocalSymbolMap symbols = tree.high.getLocalSymbolMap();
    for (int i = 0; i < symbols.getNumParams(); i++) {
      VariableStorage storage = symbols.getParamSymbol(i).getStorage();
      if (storage.isStackStorage()) {
        int slot = own.arguments().size() + stackParameters.size();
        stackParameters.put(storage.getFirstVarnode(), slot);
      }
    }
    // A loop brings pointers back to values that come before it.
    int passes = 1;
    while (learn() && passes < MOST_PASSES) {
      passes++;
    }
  }

  /** Tells whether anything new was found. */
  private boolean learn() {
    boolean isNew = false;
    for (PcodeOp op : tree.ops) {
      Varnode output = op.getOutput();
      if (output != null && !isExposed(output)) {
        Operand result = computedBy(op);
        Set<Place> sources = isVariable(output) ? Set.of(variable(op)) : result.sources();
        Operand learnt = new Operand(sources, result.pointers()).abridged(name(op));
        isNew |= !learnt.equals(known.put(output, learnt));
      }
    }
    registers.forget();
    return isNew;
  }

  Operand of(Varnode value) {
    if (value.isConstant()) {
      return constants.computeIfAbsent(value.getOffset(), image::constant);
    }
    if (isExposed(value)) {
      return known.computeIfAbsent(value, this::read);
    }
    return value.getDef() == null ? input(value) : known.getOrDefault(value, Operand.NONE);
  }

  /** Returns what is in the memory that a value lies in. */
  Operand read(Varnode stored) {
    return image.read(addressOf(stored), stored.getSize());
  }

  Place variable(PcodeOp definition) {
    return Place.of(Place.Kind.VALUE, tree.point(definition));
  }

  private Pointer name(PcodeOp definition) {
    return Pointer.heldIn(variable(definition));
  }

  /** Returns the pointers that a value's own name stands for. */
  List<Pointer> abridgedBy(PcodeOp definition) {
    Set<Pointer> kept = of(definition.getOutput()).pointers();
    return kept.contains(name(definition))
        ? computedBy(definition).pointers().stream().filter(it -> !kept.contains(it)).toList()
        : List.of();
  }

  /** Tells whether the C has a name for a value, or joins it from several. Others are inlined. */
  boolean isVariable(Varnode value) {
    HighSymbol symbol = value.getHigh() == null ? null : value.getHigh().getSymbol();
    return !isExposed(value)
        && value.getDef() != null
        && (symbol != null || Tree.isDefinedBy(value, PcodeOp.MULTIEQUAL));
  }

  /** Tells whether a value is read from memory that a call or a store may have changed. */
  boolean isExposed(Varnode value) {
    if (Tree.isDefinedBy(value, PcodeOp.INDIRECT)) {
      return Tree.isInMemory(value);
    }
    return Tree.isInMemory(value)
        && exposed.computeIfAbsent(
            value,
            unused ->
                Tree.hasAncestor(
                    value,
                    op ->
                        op.getOpcode() == PcodeOp.MULTIEQUAL ? List.of(op.getInputs()) : List.of(),
                    it ->
                        Tree.isInMemory(it)
                            && (it.getDef() == null
                                ? stackSlot(it) == null
                                : Tree.isDefinedBy(it, PcodeOp.INDIRECT))));
  }

  static Pointer addressOf(Varnode value) {
    Place base = value.getAddress().isStackAddress() ? Place.STACK : Place.GLOBAL;
    return new Pointer(base, value.getOffset(), 0);
  }

  Operand computedBy(PcodeOp op) {
    Varnode output = op.getOutput();
    return switch (op.getOpcode()) {
      case PcodeOp.CALL, PcodeOp.CALLIND ->
          sizeOf(output) > image.pointerSize() ? result(op).or(upperHalf(op)) : result(op);
      case PcodeOp.COPY, PcodeOp.CAST -> of(op.getInput(0));
      case PcodeOp.LOAD -> load(of(op.getInput(1)), 0, output.getSize());
      case PcodeOp.SUBPIECE ->
          part(op.getInput(0), (int) op.getInput(1).getOffset(), output.getSize());
      case PcodeOp.PIECE -> calculated(op).pointingTo(new Cuts(this, image).joinedBy(op));
      case PcodeOp.MULTIEQUAL -> inputs(op);
      case PcodeOp.INDIRECT -> op.getInput(0).isConstant() ? leftByCall(op) : of(op.getInput(0));
      case PcodeOp.INT_EQUAL, PcodeOp.INT_NOTEQUAL, PcodeOp.INT_LESS, PcodeOp.INT_LESSEQUAL ->
          Operand.NONE;
      case PcodeOp.INT_SLESS, PcodeOp.INT_SLESSEQUAL -> Operand.NONE;
      default -> calculated(op);
    };
  }

  /** Returns {@code size} bytes of a value, from the {@code low}th least significant. */
  Operand part(Varnode value, int low, int size) {
    PcodeOp op = value.getDef();
    if (size == sizeOf(value) || value.isConstant()) {
      return of(value);
    }
    if (isExposed(value)) {
      return image.read(addressOf(value).plus(offsetOf(value, low, size)), size);
    }
    return switch (op == null ? PcodeOp.UNIMPLEMENTED : op.getOpcode()) {
      case PcodeOp.COPY, PcodeOp.CAST -> part(op.getInput(0), low, size);
      case PcodeOp.LOAD -> load(of(op.getInput(1)), offsetOf(value, low, size), size);
      case PcodeOp.CALL -> low < image.pointerSize() ? result(op) : upperResult(op);
      case PcodeOp.PIECE -> {
        int split = op.getInput(1).getSize();
        if (low >= split) {
          yield part(op.getInput(0), low - split, size);
        }
        yield low + size <= split ? part(op.getInput(1), low, size) : of(value);
      }
      default -> of(value);
    };
  }

  /** Ghidra 10.3 gives a value that lies in a pair of registers the size of an int. */
  int sizeOf(Varnode value) {
    boolean isPair = value.getAddress().isVariableAddress();
    return isPair ? Math.max(value.getSize(), 2 * image.pointerSize()) : value.getSize();
  }

  /** Returns where some bytes of a value lie, when it is in memory. */
  int offsetOf(Varnode value, int low, int size) {
    return image.program().getMemory().isBigEndian() ? sizeOf(value) - low - size : low;
  }

  Operand result(PcodeOp call) {
    return Operand.heldIn(Place.of(Place.Kind.RESULT, tree.point(call)));
  }

  Operand load(Operand address, int offset, int size) {
    Operand loaded = Operand.NONE;
    for (Pointer pointer : address.pointers()) {
      loaded = loaded.or(image.read(pointer.plus(offset), size));
      if (size < image.pointerSize() && isLookup(pointer)) {
        loaded = loaded.or(address);
      }
    }
    return size < image.pointerSize() ? loaded.pointingTo(List.of()) : loaded;
  }

  /** An entry of a constant table, or of one of libc's, stands for its index. */
  private boolean isLookup(Pointer pointer) {
    Place base = pointer.base();
    if (pointer.isExact()) {
      return false;
    }
    boolean isOfLibc =
        base.kind() == Place.Kind.RESULT
            && tree.callees(tree.ops.get((int) base.index() - 1)).stream()
                .anyMatch(it -> it.getName().startsWith("__ctype_"));
    return isOfLibc || base.equals(Place.GLOBAL) && image.isReadOnly(pointer.offset());
  }

  private Operand leftByCall(PcodeOp op) {
    Register register = convention.holding(op.getOutput());
    PcodeOp call = tree.callAt(Tree.address(op));
    if (register == null || call == null) {
      return Operand.NONE;
    }
    Operand left = registers.after(Tree.address(op), register);
    return register.equals(convention.upperResult()) ? left.or(upperHalf(call)) : left;
  }

  private Operand upperResult(PcodeOp call) {
    Register register = convention.upperResult();
    boolean isOlder = register != null && registers.outlasts(register, call);
    return isOlder
        ? registers.before(Tree.address(call), register)
        : result(call).or(upperHalf(call));
  }

  private Operand upperHalf(PcodeOp call) {
    return Operand.heldIn(Place.of(Place.Kind.UPPER_RESULT, tree.point(call)));
  }

  private Operand calculated(PcodeOp op) {
    List<Varnode> varying = Stream.of(op.getInputs()).filter(it -> !it.isConstant()).toList();
    if (varying.isEmpty() && op.getOpcode() == PcodeOp.PTRSUB) {
      return constants.computeIfAbsent(
          op.getInput(0).getOffset() + op.getInput(1).getOffset(), image::constant);
    }
    Operand all = varying.stream().map(this::of).reduce(Operand.NONE, Operand::or);
    return all.pointingTo(arithmetic.of(op));
  }

  private Operand inputs(PcodeOp op) {
    return Stream.of(op.getInputs()).map(this::of).reduce(Operand.NONE, Operand::or);
  }

  private Operand input(Varnode value) {
    if (convention.holding(value) != null) {
      return own.atEntry(convention.holding(value));
    }
    Integer slot = stackSlot(value);
    return slot == null ? Operand.NONE : Operand.heldIn(Place.of(Place.Kind.PARAMETER, slot));
  }

  private Integer stackSlot(Varnode value) {
    return stackParameters.entrySet().stream()
        .filter(it -> it.getKey().intersects(value))
        .map(Map.Entry::getValue)
        .findFirst()
        .orElse(null);
  }
}
