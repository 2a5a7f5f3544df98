package ghidraguard.cpp;

import ghidra.program.model.lang.CompilerSpec;
import ghidra.program.model.lang.PrototypeModel;
import ghidra.program.model.lang.Register;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Program;
import ghidra.program.model.listing.VariableStorage;
import ghidra.program.model.pcode.Varnode;
import ghidraguard.cpp.Value.Term;
import ghidraguard.flow.Clobbers;
import ghidraguard.read.Passing;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Where a program's functions find their arguments, each as the term that it is on entry. */
final class Convention {
  private static final int ARGUMENTS = 6;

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
  private final Clobbers clobbers = new Clobbers();
  private final PrototypeModel model;

  Convention(Program program) {
    CompilerSpec spec = program.getCompilerSpec();
    model = spec.getDefaultCallingConvention();
    stack = new Value.Register(spec.getStackPointer().getOffset());

    Passing passing = Passing.ofPointers(program, model, ARGUMENTS);
    result = term(passing.result());
    clobbered.add(result);
    for (Varnode register : model.getKilledByCallList()) {
      clobbered.add(new Value.Register(register.getOffset()));
    }
    passing.arguments().stream().map(this::term).forEach(arguments::add);

    PrototypeModel method = spec.getCallingConvention(CompilerSpec.CALLING_CONVENTION_thiscall);
    self =
        method == null
            ? arguments.get(0)
            : term(Passing.ofPointers(program, method, 1).arguments().get(0));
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
    return callee == null ? clobbered : changed.computeIfAbsent(callee, this::writtenBy);
  }

  /** GCC keeps values in the registers that it knows a callee to leave alone. */
  private Set<Term> writtenBy(Function callee) {
    return clobbers.written(callee).map(this::clobberedAmong).orElse(clobbered);
  }

  private Set<Term> clobberedAmong(Set<Register> wholes) {
    return wholes.stream()
        .filter(Objects::nonNull)
        .flatMap(whole -> Stream.concat(Stream.of(whole), whole.getChildRegisters().stream()))
        .<Term>map(register -> new Value.Register(register.getOffset()))
        .filter(clobbered::contains)
        .collect(Collectors.toSet());
  }

  private Term term(VariableStorage place) {
    Varnode first = place.getFirstVarnode();
    if (first != null && first.getAddress().isStackAddress()) {
      return new Value.Load(new Value(stack, first.getOffset()), first.getSize());
    }
    return new Value.Register(first == null ? -1 : first.getOffset());
  }
}
