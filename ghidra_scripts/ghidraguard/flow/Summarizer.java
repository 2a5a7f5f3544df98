package ghidraguard.flow;

import ghidra.app.decompiler.DecompileResults;
import ghidra.program.model.data.AbstractFloatDataType;
import ghidra.program.model.lang.Register;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Instruction;
import ghidra.program.model.pcode.PcodeOp;
import ghidra.program.model.pcode.Varnode;
import ghidra.program.model.symbol.SourceType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;

/** Makes the {@link Summary} of one function. */
final class Summarizer {
  /** Floating-point arguments have registers of their own, and take no slot from the others. */
  private static final int FIRST_FLOAT_SLOT = 128;

  private static final Pattern LETTERS = Pattern.compile("([2-7].){2,}");
  private static final Pattern REPEATED_MOVE = Pattern.compile("MOVS[BWDQ]\\.REP");

  private final Tree tree;
  private final Image image;
  private final Values values;
  private final Statements statements;
  private final Counting counting;
  private final Tables tables;

  private final Map<Integer, List<String>> lines = new TreeMap<>();
  private final List<List<Object>> moves = new ArrayList<>();
  private final List<List<Object>> overwrites = new ArrayList<>();
  private final List<List<Object>> aliases = new ArrayList<>();
  private final List<Summary.Call> calls = new ArrayList<>();

  Summarizer(DecompileResults results, Clobbers clobbers) {
    tree = new Tree(results.getHighFunction());
    image = new Image(results.getFunction().getProgram());
    values = new Values(tree, image, clobbers);
    statements = new Statements(results);
    counting = new Counting(tree, values);
    tables = new Tables(image);
  }

  Summary.Body body() {
    lines.put(
        0, List.of(tree.high.getFunction().getEntryPoint().toString(), statements.signature()));
    values.stackParameters.forEach(
        (storage, slot) -> {
          Operand parameter = Operand.heldIn(Place.of(Place.Kind.PARAMETER, slot));
          assign(0, Values.addressOf(storage).reach(storage.getSize()), parameter);
        });
    for (PcodeOp op : tree.ops) {
      int before = facts();
      add(op);
      if (Tree.isCall(op) || facts() > before && statements.of(op) != null) {
        String code = Objects.requireNonNullElse(statements.of(op), "");
        lines.put(tree.point(op), List.of(Tree.address(op).toString(), code));
      }
    }
    return new Summary.Body(
        tree.blocks,
        lines,
        moves,
        overwrites,
        aliases,
        calls,
        counting.tests,
        counting.counts,
        tables.rows());
  }

  private int facts() {
    return moves.size() + aliases.size() + counting.tests.size();
  }

  private void add(PcodeOp op) {
    int point = tree.point(op);
    switch (op.getOpcode()) {
      case PcodeOp.CALL, PcodeOp.CALLIND -> call(op);
      case PcodeOp.STORE -> store(point, values.of(op.getInput(1)).pointers(), op.getInput(2));
      case PcodeOp.RETURN -> {
        assign(point, Place.RETURN, returned(op));
        assign(point, Place.UPPER_RETURN, returnedAbove(op));
      }
      case PcodeOp.CBRANCH -> inlinedCopy(op);
      default -> {}
    }
    counting.add(op);
    Varnode output = op.getOutput();
    if (output == null || values.isExposed(output)) {
      return;
    }
    assign(point, values.variable(op), Operand.NONE.pointingTo(values.abridgedBy(op)));
    if (values.isVariable(output)) {
      assign(point, values.variable(op), values.computedBy(op).pointingTo(List.of()));
    }
    Varnode home = tree.home(output);
    if (home != null && op.getOpcode() != PcodeOp.MULTIEQUAL && !isUnchanged(op, home)) {
      store(point, Set.of(Values.addressOf(home)), output);
    }
  }

  /** The decompiler copies each global onto itself before a return. */
  private boolean isUnchanged(PcodeOp op, Varnode home) {
    Varnode from = op.getOpcode() == PcodeOp.COPY ? tree.home(op.getInput(0)) : null;
    return from != null && from.getAddress().equals(home.getAddress());
  }

  private Operand returned(PcodeOp op) {
    if (op.getNumInputs() > 1) {
      Varnode value = op.getInput(1);
      boolean isPair = values.sizeOf(value) == 2 * image.pointerSize();
      return isPair
          ? values.part(value, 0, image.pointerSize()).or(values.of(value))
          : values.of(value);
    }
    Register register = values.convention.result();
    // The return of a tail call has that call's address.
    boolean mayHide = register != null && !hasPrototype(tree.high.getFunction());
    return mayHide ? values.registers.after(Tree.address(op), register) : Operand.NONE;
  }

  private Operand returnedAbove(PcodeOp op) {
    Register register = values.convention.upperResult();
    boolean mayHide = register != null && !hasPrototype(tree.high.getFunction());
    return mayHide ? values.registers.after(Tree.address(op), register) : Operand.NONE;
  }

  /** The loop of x86's {@code rep movs} stands for the {@code memcpy} that it replaced. */
  private void inlinedCopy(PcodeOp branch) {
    Instruction instruction = image.program().getListing().getInstructionAt(Tree.address(branch));
    if (instruction != null && REPEATED_MOVE.matcher(instruction.getMnemonicString()).matches()) {
      int point = tree.point(branch);
      assign(point, Place.argument(point, 2), new Operand(counting.tested(branch), Set.of()));
      calls.add(new Summary.Call(point, List.of(new Summary.Callee("memcpy", null)), List.of()));
    }
  }

  private void call(PcodeOp op) {
    int point = tree.point(op);
    List<Function> callees = tree.callees(op);
    List<Register> registers = values.convention.arguments();
    boolean isGuessed = callees.isEmpty() || !callees.stream().allMatch(Summarizer::hasPrototype);
    int floats = isGuessed ? leadingFloats(op) : 0;
    List<List<Object>> arguments = new ArrayList<>();
    int slots = 0;
    for (int i = 1; i < op.getNumInputs(); i++) {
      Varnode given = op.getInput(i);
      boolean isFloat = i <= floats || Arithmetic.typeOf(given) instanceof AbstractFloatDataType;
      int slot = isFloat && !registers.isEmpty() ? FIRST_FLOAT_SLOT + i : slots++;
      assign(point, Place.argument(point, slot), values.of(given));
      Long constant = Sites.constant(given);
      arguments.add(
          Arrays.asList(
              Math.min(slot, Place.LAST_SLOT),
              constant,
              Sites.argument(given, "", image).string()));
    }
    if (isGuessed || callees.stream().anyMatch(Function::hasVarArgs)) {
      for (int slot = slots; slot < registers.size(); slot++) {
        Operand unshown = values.registers.before(Tree.address(op), registers.get(slot));
        assign(point, Place.argument(point, slot), unshown);
      }
    }
    passRoomForResult(op);
    if (op.getOpcode() == PcodeOp.CALLIND) {
      assign(
          point,
          Place.of(Place.Kind.TARGET, point),
          values.of(op.getInput(0)).pointingTo(List.of()));
    }
    calls.add(
        new Summary.Call(point, callees.stream().map(Summarizer::callee).toList(), arguments));
  }

  private void passRoomForResult(PcodeOp call) {
    int point = tree.point(call);
    Register room = values.convention.roomForResult();
    if (room != null && tree.callees(call).stream().noneMatch(Function::isExternal)) {
      Set<Pointer> given = values.registers.before(Tree.address(call), room).pointers();
      assign(point, Place.argument(point, Convention.ROOM_SLOT), Operand.NONE.pointingTo(given));
    }
  }

  /** Guessed arguments start with those in floating-point registers, and often have no type. */
  private int leadingFloats(PcodeOp call) {
    if (call.getNumInputs() <= 2 || values.convention.arguments().isEmpty()) {
      return 0;
    }
    Operand first =
        values.registers.before(Tree.address(call), values.convention.arguments().get(0));
    for (int i = 1; i < call.getNumInputs(); i++) {
      Set<Pointer> shown = values.of(call.getInput(i)).pointers();
      if (!shown.isEmpty()) {
        return shown.equals(first.pointers()) ? i - 1 : 0;
      }
    }
    return 0;
  }

  private static boolean hasPrototype(Function function) {
    return function.getSignatureSource().isHigherPriorityThan(SourceType.ANALYSIS);
  }

  private static Summary.Callee callee(Function function) {
    return function.isExternal()
        ? new Summary.Callee(function.getName(), null)
        : new Summary.Callee(function.getName(true), function.getEntryPoint().getOffset());
  }

  private void store(int point, Set<Pointer> addresses, Varnode value) {
    int whole = values.sizeOf(value);
    Operand cut = Operand.NONE.pointingTo(new Cuts(values, image).startingWith(value));
    for (Pointer address : addresses) {
      if (addresses.size() == 1 && address.isExact()) {
        int size = isEndOfString(value) ? Pointer.WINDOW : whole;
        overwrites.add(List.of(point, address.reach(size).row()));
      }
      counting.addStore(point, address.reach(whole), value);
      assign(point, address.reach(image.pointerSize()), cut);
      int size = sizeOfFields(value);
      for (int low = 0; low < whole; low += size) {
        Place field = address.plus(values.offsetOf(value, low, size)).reach(size);
        Operand part = values.part(value, low, size);
        assign(point, field, size == image.pointerSize() ? part : part.pointingTo(List.of()));
      }
    }
  }

  /** Compilers store several fields at once. */
  private int sizeOfFields(Varnode value) {
    Varnode whole = Tree.original(value);
    int size = values.sizeOf(value);
    if (Tree.isDefinedBy(whole, PcodeOp.PIECE)
        && whole.getDef().getInput(0).getSize() * 2 == size) {
      size /= 2;
    }
    return size % image.pointerSize() == 0 && !whole.isConstant() ? image.pointerSize() : size;
  }

  /** An inlined {@code strcpy} ends with a constant of some letters and a zero. */
  private static boolean isEndOfString(Varnode value) {
    Varnode stored = Tree.original(value);
    if (!stored.isConstant() || stored.getSize() > Long.BYTES) {
      return false;
    }
    String digits = Long.toHexString(stored.getOffset());
    return digits.length() < 2 * stored.getSize() && LETTERS.matcher(digits).matches();
  }

  private void assign(int point, Place to, Operand value) {
    value.sources().forEach(from -> moves.add(List.of(point, from.row(), to.row())));
    for (Pointer pointer : value.pointers()) {
      boolean isGlobal = pointer.base().equals(Place.GLOBAL);
      boolean isTable = isGlobal && tables.add(pointer.offset());
      if (!isGlobal || isTable || !image.isReadOnly(pointer.offset())) {
        aliases.add(
            List.of(point, to.row(), pointer.base().row(), pointer.offset(), pointer.stride()));
      }
    }
  }
}
