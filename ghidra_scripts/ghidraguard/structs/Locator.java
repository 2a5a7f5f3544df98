package ghidraguard.structs;

import ghidra.program.model.address.Address;
import ghidra.program.model.data.DataType;
import ghidra.program.model.listing.Parameter;
import ghidra.program.model.listing.Program;
import ghidra.program.model.pcode.HighFunction;
import ghidra.program.model.pcode.HighSymbol;
import ghidra.program.model.pcode.PcodeOp;
import ghidra.program.model.pcode.Varnode;
import ghidraguard.flow.Numbers;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Works out where one function's values point. It goes by their arithmetic, because the decompiler
 * also gives a struct's type to pointers that have moved into it or past it.
 */
final class Locator {
  private static final int MOST_CHOICES = 32;
  private static final int MOST_DEPTH = 200;
  private static final int MOST_STEPS = 5_000;

  /** A number this close to 0 is no address, unless its type says so. */
  private static final long SMALL = 4096;

  final Sums sums;

  private final Program program;
  private final Field field;
  private final Base memory;
  private final Base frame;
  private final Address stackPointer;
  private final Map<Varnode, List<Location>> known = new HashMap<>();

  /** The merges that are being worked out. Each loop has one, wherever it is entered. */
  private final Set<Varnode> open = new HashSet<>();

  /** The known values that count from one that is still open. */
  private final Set<Varnode> provisional = new HashSet<>();

  private int depth;
  private int steps;
  private boolean isCutShort;

  /** Takes the parameters whose locations a caller has told. */
  Locator(HighFunction function, Field field, Map<Varnode, Location> given, Registers registers) {
    program = function.getFunction().getProgram();
    this.field = field;
    sums = new Sums(value -> field.pointee(value) != null, registers);
    memory = new Base.Memory(program, program.getLanguage().getDefaultDataSpace());
    frame = Base.Frame.of(function);
    stackPointer = program.getCompilerSpec().getStackPointer().getAddress();
    for (Parameter parameter : function.getFunction().getParameters()) {
      DataType type = field.pointee(parameter.getDataType());
      if (type != null && parameter.isRegisterVariable()) {
        known.put(parameter.getFirstStorageVarnode(), startOf(type));
      }
    }
    given.forEach((parameter, location) -> known.put(parameter, List.of(location)));
  }

  /** Tells whether a limit has left unknown where some value points. */
  boolean isCutShort() {
    return isCutShort;
  }

  /** Returns where a value itself lies, or null for a register or the like. */
  Location storage(Varnode value) {
    if (value.getAddress().isStackAddress()) {
      return Location.of(frame, value.getOffset());
    }
    Base space = new Base.Memory(program, value.getAddress().getAddressSpace());
    return value.isAddress() ? Location.of(space, value.getOffset()) : null;
  }

  /** Returns where a load or a store goes. Some processors have several address spaces. */
  List<Location> accessed(PcodeOp op) {
    int id = (int) op.getInput(0).getOffset();
    Base space = new Base.Memory(program, program.getAddressFactory().getAddressSpace(id));
    return targets(op.getInput(1)).stream()
        .map(it -> it.isNumber() ? new Location(space, it.offset(), it.strides()) : it)
        .toList();
  }

  /** Returns where a value points on each of the paths that lead to it. */
  List<Location> targets(Varnode pointer) {
    return targets(sums.of(pointer));
  }

  List<Location> targets(Sum sum) {
    steps = 0;
    return locate(sum).stream().filter(it -> !isSmall(it) || hasTypedTerm(sum)).toList();
  }

  private List<Location> locate(Sum sum) {
    List<Location> total = List.of(Location.of(memory, sum.constant()));
    for (Map.Entry<Varnode, Integer> term : sum.factors().entrySet()) {
      List<Location> part = scaled(term.getKey(), term.getValue());
      if (total.size() > 1 && part.size() > 1) {
        // Which choice of the one goes with which of the other is not known.
        if (areNumbers(part)) {
          part = asIndex(part);
        } else {
          total = asIndex(total);
        }
      }
      if (!areNumbers(total) && !areNumbers(part) || part.isEmpty() || total.isEmpty()) {
        return unknown();
      }
      List<Location> added = part;
      total = total.stream().flatMap(left -> added.stream().map(left::plus)).toList();
    }
    return total;
  }

  /** Returns nothing for a multiple of a pointer, as in the difference of two. */
  private List<Location> scaled(Varnode value, int factor) {
    if (isTruth(value)) {
      return List.of(Location.of(memory, 0), Location.of(memory, factor));
    }
    List<Location> choices = term(value);
    // An index may have a value such as -1 for "none", with which nothing is accessed.
    boolean hasNone = choices.stream().anyMatch(it -> it.offset() < 0 && isSmall(it));
    if (factor == 1 && !(hasNone && areNumbers(choices))) {
      return choices;
    }
    return asIndex(choices).stream().map(it -> it.times(factor)).toList();
  }

  /** Returns one number that covers all the choices, or nothing if they are not all numbers. */
  private List<Location> asIndex(List<Location> choices) {
    if (!areNumbers(choices)) {
      return List.of();
    }
    if (choices.size() <= 1) {
      return choices;
    }
    long first = choices.stream().mapToLong(Location::offset).min().orElseThrow();
    long stride = 0;
    for (Location choice : choices) {
      stride =
          choice.strides().stream()
              .reduce(Numbers.gcd(stride, choice.offset() - first), Numbers::gcd);
    }
    long start = first < 0 && stride != 0 ? Math.floorMod(first, stride) : first;
    return List.of(Location.of(memory, start).striding(stride));
  }

  private List<Location> term(Varnode value) {
    if (known.containsKey(value)) {
      return known.get(value);
    }
    Base self = new Base.LastRound(value);
    if (open.contains(value)) {
      return List.of(Location.of(self, 0));
    }
    if (depth >= MOST_DEPTH || ++steps > MOST_STEPS) {
      isCutShort = true;
      return unknown();
    }
    PcodeOp source = value.getDef();
    boolean isMerge = source != null && source.getOpcode() == PcodeOp.MULTIEQUAL;
    if (isMerge) {
      open.add(value);
    }
    depth++;
    List<Location> found = isMerge ? merged(source) : single(value);
    depth--;
    open.remove(value);
    for (Varnode other : List.copyOf(provisional)) {
      if (known.get(other).stream().anyMatch(it -> it.base().equals(self))) {
        provisional.remove(other);
        known.remove(other);
      }
    }
    if (found.stream().anyMatch(it -> it.base() instanceof Base.LastRound)) {
      provisional.add(value);
    }
    known.put(value, found);
    return found;
  }

  /** Where paths meet, each brings a start, or else a step from the last round of a loop. */
  private List<Location> merged(PcodeOp merge) {
    Base self = new Base.LastRound(merge.getOutput());
    Set<Location> starts = new LinkedHashSet<>();
    List<Long> strides = new ArrayList<>();
    boolean isStepVariable = false;
    for (Varnode input : merge.getInputs()) {
      for (Location location : locate(sums.of(input))) {
        if (location.base().equals(self)) {
          strides.add(location.offset());
          strides.addAll(location.strides());
          isStepVariable |= !location.strides().isEmpty();
        } else {
          starts.add(location);
        }
      }
    }
    DataType type = field.pointee(merge.getOutput());
    // Records of varying length: whatever follows, the first round is on the first of them.
    if (type != null && isStepVariable && List.copyOf(starts).equals(startOf(type))) {
      strides.removeIf(stride -> stride % Math.max(1, type.getLength()) != 0);
    }
    List<Location> all = starts.stream().map(it -> it.striding(strides)).distinct().toList();
    isCutShort |= all.size() > MOST_CHOICES && all.stream().anyMatch(this::isBetterThanType);
    return all.isEmpty() || all.size() > MOST_CHOICES ? unknown() : all;
  }

  private List<Location> single(Varnode value) {
    if (value.isInput() && value.getAddress().equals(stackPointer)) {
      return List.of(Location.of(frame, 0));
    }
    DataType type = field.pointee(value);
    if (type == null) {
      return unknown();
    }
    Sum sum = sums.defining(value);
    if (!sum.factors().containsKey(value) && !isDeclaredLocal(value)) {
      List<Location> computed = locate(sum);
      if (sum.equals(Sum.of(0))
          || hasTypedTerm(sum)
          || computed.stream().anyMatch(this::isBetterThanType)) {
        return computed;
      }
    }
    return startOf(type);
  }

  private static List<Location> startOf(DataType type) {
    return List.of(Location.of(new Base.Pointee(type, false), 0));
  }

  private boolean hasTypedTerm(Sum sum) {
    return sum.factors().keySet().stream().anyMatch(it -> field.pointee(it) != null);
  }

  private static boolean isSmall(Location location) {
    return location.isNumber() && Math.abs(location.offset()) < SMALL;
  }

  private boolean isBetterThanType(Location location) {
    return location.base() instanceof Base.LastRound
        || location.base() instanceof Base.Pointee
        || field.isIn(location.base().at(location.offset()));
  }

  /** Someone has given it its type, so that is no guess of the decompiler's. */
  private static boolean isDeclaredLocal(Varnode value) {
    HighSymbol symbol = value.getHigh().getSymbol();
    return symbol != null && symbol.isTypeLocked() && !symbol.isParameter() && !symbol.isGlobal();
  }

  /** A compiler chooses between two fields without a branch by scaling a comparison. */
  private static boolean isTruth(Varnode value) {
    int opcode = value.getDef() == null ? PcodeOp.UNIMPLEMENTED : value.getDef().getOpcode();
    return opcode >= PcodeOp.INT_EQUAL && opcode <= PcodeOp.INT_LESSEQUAL
        || opcode >= PcodeOp.BOOL_NEGATE && opcode <= PcodeOp.FLOAT_LESSEQUAL;
  }

  private static boolean areNumbers(List<Location> locations) {
    return locations.stream().allMatch(Location::isNumber);
  }

  private List<Location> unknown() {
    return List.of(Location.of(memory, 0).striding(1));
  }
}
