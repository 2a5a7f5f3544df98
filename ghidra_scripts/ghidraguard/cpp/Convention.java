package ghidraguard.cpp;

import ghidra.program.model.data.DataType;
import ghidra.program.model.data.PointerDataType;
import ghidra.program.model.lang.CompilerSpec;
import ghidra.program.model.lang.PrototypeModel;
import ghidra.program.model.lang.Register;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Instruction;
import ghidra.program.model.listing.Program;
import ghidra.program.model.listing.VariableStorage;
import ghidra.program.model.pcode.Varnode;
import ghidra.program.model.symbol.FlowType;
import ghidraguard.cpp.Value.Term;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Where a program's functions find their arguments, each as the term that it is on entry. */
final class Convention {
  private static final int ARGUMENTS = 6;
  private static final int LARGEST_LEAF = 256;

  final Term stack;
  final Term result;
  final List<Term> arguments = new ArrayList<>();

  /** Where {@code this} usually is. */
  final Term self;

  /**
   * Where it can be: also first on the stack, as in COM, or after the address of a large result.
   */
  final List<Term> selves;

  /** Where Windows on x86-64 puts the target of a call that goes through Control Flow Guard. */
  final Term guardedTarget;

  /** Other registers are either kept by a call, or not read again. */
  private final Set<Term> clobbered = new HashSet<>();

  private final Map<Function, Set<Term>> changed = new HashMap<>();
  private final PrototypeModel model;

  Convention(Program program) {
    CompilerSpec spec = program.getCompilerSpec();
    model = spec.getDefaultCallingConvention();
    stack = new Value.Register(spec.getStackPointer().getOffset());

    DataType[] signature = new DataType[1 + ARGUMENTS];
    Arrays.fill(signature, new PointerDataType(program.getDataTypeManager()));
    VariableStorage[] places = model.getStorageLocations(program, signature, false);
    result = term(places[0]);
    clobbered.add(result);
    for (Varnode register : model.getKilledByCallList()) {
      clobbered.add(new Value.Register(register.getOffset()));
    }
    Arrays.stream(places).skip(1).map(this::term).forEach(arguments::add);

    PrototypeModel method = spec.getCallingConvention(CompilerSpec.CALLING_CONVENTION_thiscall);
    self =
        method == null
            ? arguments.get(0)
            : term(method.getStorageLocations(program, signature, false)[1]);
    selves = List.of(self, arguments.get(0), arguments.get(1));
    if (!arguments.contains(self)) {
      arguments.add(self);
    }
    Register rax = program.getRegister("RAX");
    boolean isWindows = spec.getCompilerSpecID().getIdAsString().endsWith("windows");
    guardedTarget = rax != null && isWindows ? new Value.Register(rax.getOffset()) : null;
  }

  /** Returns what a call takes off the stack as it returns, or null. The callee may be null. */
  Long popped(Function callee) {
    if (callee != null && callee.isStackPurgeSizeValid()) {
      return (long) model.getStackshift() + callee.getStackPurgeSize();
    }
    return model.getExtrapop() == PrototypeModel.UNKNOWN_EXTRAPOP
        ? null
        : (long) model.getExtrapop();
  }

  /** Returns the registers that a call changes. The callee may be null. */
  Set<Term> changedBy(Function callee) {
    boolean isSmall =
        callee != null && !callee.isThunk() && callee.getBody().getNumAddresses() <= LARGEST_LEAF;
    return isSmall ? changed.computeIfAbsent(callee, this::writtenBy) : clobbered;
  }

  /** GCC keeps values in the registers that it knows a callee to leave alone. */
  private Set<Term> writtenBy(Function leaf) {
    Set<Term> written = new HashSet<>();
    for (Instruction step : leaf.getProgram().getListing().getInstructions(leaf.getBody(), true)) {
      FlowType flow = step.getFlowType();
      if (flow.isCall()
          || flow.isComputed()
          || !Arrays.stream(step.getFlows()).allMatch(leaf.getBody()::contains)) {
        return clobbered;
      }
      for (Object changes : step.getResultObjects()) {
        if (changes instanceof Register register) {
          written.add(new Value.Register(register.getOffset()));
          written.add(new Value.Register(register.getBaseRegister().getOffset()));
        }
      }
    }
    written.retainAll(clobbered);
    return written;
  }

  private Term term(VariableStorage place) {
    Varnode first = place.getFirstVarnode();
    if (first != null && first.getAddress().isStackAddress()) {
      return new Value.Load(new Value(stack, first.getOffset()), first.getSize());
    }
    return new Value.Register(first == null ? -1 : first.getOffset());
  }
}
