package ghidraguard.structs;

import ghidra.app.decompiler.DecompileResults;
import ghidra.program.model.address.Address;
import ghidra.program.model.data.DataType;
import ghidra.program.model.data.Pointer;
import ghidra.program.model.listing.Data;
import ghidra.program.model.listing.Function;
import ghidra.program.model.pcode.HighFunction;
import ghidra.program.model.pcode.HighSymbol;
import ghidra.program.model.pcode.PcodeOp;
import ghidra.program.model.pcode.PcodeOpAST;
import ghidra.program.model.pcode.Varnode;
import ghidraguard.project.Context;
import ghidraguard.read.CodeLines;
import ghidraguard.read.FunctionNames;
import ghidraguard.read.TypeNames;
import ghidraguard.wire.Failure;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.TreeMap;

/** Finds the reads and writes of a field, by the bytes that they touch. Use one for one request. */
public final class UseFinder {
  private static final int CALL_DEPTH = 8;
  private static final int DECOMPILED_KEPT = 64;

  private final Context context;
  private final Field field;
  private final FunctionNames names;
  private final Map<Function, DecompileResults> decompiled = new LinkedHashMap<>(16, 0.75f, true);
  private final Map<DataType, Walk> walks = new HashMap<>();
  private final Map<Key, Use> uses =
      new TreeMap<>(Comparator.comparing(Key::address).thenComparing(Key::access));

  /** A {@code read}, a {@code write}, or an {@code address} that is passed on or stored. */
  public record Use(String function, String address, String access, String code) {}

  private record Key(Address address, String access) {}

  private UseFinder(Context context, Field field) {
    this.context = context;
    this.field = field;
    names = new FunctionNames(context.program());
  }

  /** Returns the uses by address. */
  public static Collection<Use> find(Context context, Field field) {
    UseFinder finder = new UseFinder(context, field);
    Collection<Function> users = Users.of(context, field);
    if (users.isEmpty()) {
      context
          .request()
          .warn(
              "type_unused",
              "no code is known to have a `%s`; give that type to a parameter, a variable or a"
                  + " global first",
              field.owner.getName());
    }
    context.monitor().initialize(users.size());
    context.monitor().setMessage("Decompiling");
    for (Function function : users) {
      try {
        finder.search(finder.decompiled(function).getHighFunction());
      } catch (Failure undecompilable) {
        context.request().checkRunning();
      }
      context.monitor().incrementProgress(1);
    }
    return finder.uses.values();
  }

  private DecompileResults decompiled(Function function) {
    if (decompiled.size() > DECOMPILED_KEPT) {
      decompiled.remove(decompiled.keySet().iterator().next());
    }
    try {
      return decompiled.computeIfAbsent(function, context::markup);
    } catch (Failure failure) {
      context.request().warn("search_incomplete", "%s", failure.getMessage());
      throw failure;
    }
  }

  private void search(HighFunction function) {
    List<HighSymbol> locals = new ArrayList<>();
    function.getLocalSymbolMap().getSymbols().forEachRemaining(locals::add);
    locals.removeIf(it -> !field.isIn(it.getDataType()) || !it.getStorage().isStackStorage());
    List<PcodeOpAST> ops = new ArrayList<>();
    function.getPcodeOps().forEachRemaining(ops::add);
    for (PcodeOp op : ops) {
      boolean isReal = op.getOpcode() != PcodeOp.INDIRECT && op.getOpcode() != PcodeOp.MULTIEQUAL;
      List<Varnode> values = new ArrayList<>(List.of(op.getInputs()));
      if (op.getOutput() != null) {
        values.add(op.getOutput());
      }
      for (Varnode value : values) {
        if (isReal && !isKeptAsItIs(op) && isField(value, locals)) {
          note(op, value == op.getOutput() ? "write" : "read");
        }
        if (pointee(value) != null) {
          walks.computeIfAbsent(pointee(value), Walk::new).follow(List.of(value), 0, 0);
        }
      }
      if (op.getOpcode() == PcodeOp.PTRSUB) {
        followAddress(op, locals);
      }
    }
  }

  /** The decompiler copies a global onto itself where a function returns. */
  private static boolean isKeptAsItIs(PcodeOp op) {
    return op.getOpcode() == PcodeOp.COPY
        && op.getOutput().getAddress().equals(op.getInput(0).getAddress());
  }

  /** A variable that holds the field. */
  private record Place(DataType type, long offset) {}

  private Place place(Address address, List<HighSymbol> locals) {
    if (address.isStackAddress()) {
      for (HighSymbol local : locals) {
        long offset = address.getOffset() - local.getStorage().getStackOffset();
        if (offset >= 0 && offset < local.getSize()) {
          return new Place(local.getDataType(), offset);
        }
      }
    }
    Data data =
        address.isMemoryAddress()
            ? context.program().getListing().getDefinedDataContaining(address)
            : null;
    return data != null && field.isIn(data.getDataType())
        ? new Place(data.getDataType(), address.subtract(data.getAddress()))
        : null;
  }

  private boolean isField(Varnode value, List<HighSymbol> locals) {
    Place place = place(value.getAddress(), locals);
    return place != null && field.overlaps(place.type(), place.offset(), value.getSize());
  }

  /**
   * The address of a global is an offset from 0, and that of a local one from the stack pointer.
   */
  private void followAddress(PcodeOp op, List<HighSymbol> locals) {
    Varnode base = op.getInput(0);
    Address stackPointer = context.program().getCompilerSpec().getStackPointer().getAddress();
    Address address = null;
    if (base.isConstant()) {
      address = context.program().getImageBase().getNewAddress(op.getInput(1).getOffset());
    } else if (base.isInput() && base.getAddress().equals(stackPointer)) {
      address =
          context
              .program()
              .getAddressFactory()
              .getStackSpace()
              .getAddress(PointerWalk.constant(op, 1).orElse(0));
    }
    Place place = address == null ? null : place(address, locals);
    if (place != null && pointee(op.getOutput()) == null) {
      walks
          .computeIfAbsent(place.type(), Walk::new)
          .follow(List.of(op.getOutput()), place.offset(), 0);
    }
  }

  /** Returns what a value points to, if that holds the field, and else null. */
  private DataType pointee(Varnode value) {
    DataType type = value.getHigh() == null ? null : TypeNames.base(value.getHigh().getDataType());
    return type instanceof Pointer pointer && field.isIn(pointer.getDataType())
        ? pointer.getDataType()
        : null;
  }

  private void note(PcodeOp op, String access) {
    Address address = op.getSeqnum().getTarget();
    Function function = context.program().getFunctionManager().getFunctionContaining(address);
    if (function != null && !uses.containsKey(new Key(address, access))) {
      String code = CodeLines.showing(CodeLines.of(decompiled(function)), op);
      uses.put(
          new Key(address, access),
          new Use(names.label(function), address.toString(), access, code));
    }
  }

  /** Follows pointers to one type. */
  private final class Walk extends PointerWalk {
    private final DataType type;

    Walk(DataType type) {
      super(UseFinder.this.context, CALL_DEPTH);
      this.type = type;
    }

    @Override
    protected void access(PcodeOp op, long offset, Varnode value, int width) {
      if (field.overlaps(type, offset, width)) {
        note(op, op.getOpcode() == PcodeOp.LOAD ? "read" : "write");
      }
    }

    @Override
    protected OptionalLong step(PcodeOp use, Derived from) {
      int slot = use.getSlot(from.value());
      boolean isPassedOn =
          switch (use.getOpcode()) {
            case PcodeOp.CALL, PcodeOp.CALLIND, PcodeOp.RETURN -> slot > 0;
            case PcodeOp.STORE -> slot == 2;
            default -> false;
          };
      if (isPassedOn && isOfField(from)) {
        note(use, "address");
      }
      OptionalLong step = super.step(use, from);
      // An index stays within its array, so it leaves the field the same.
      boolean isIndexed =
          use.getOpcode() == PcodeOp.INT_ADD || use.getOpcode() == PcodeOp.PTRADD && slot == 0;
      return step.isEmpty() && isIndexed ? OptionalLong.of(0) : step;
    }

    /** The address of the first field is that of the whole, so only its type tells. */
    private boolean isOfField(Derived pointer) {
      PcodeOp source = pointer.value().getDef();
      boolean isWhole =
          pointee(pointer.value()) != null
              || field.member.getOffset() == 0
                  && (source == null || source.getOpcode() != PcodeOp.PTRSUB);
      return !isWhole && field.overlaps(type, pointer.offset(), 1);
    }

    @Override
    protected HighFunction syntaxTree(Function callee) {
      return decompiled(callee).getHighFunction();
    }

    @Override
    protected long maxOffset() {
      return Math.max(super.maxOffset(), type.getLength());
    }
  }
}
