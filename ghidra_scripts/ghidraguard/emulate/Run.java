package ghidraguard.emulate;

import ghidra.program.model.address.Address;
import ghidra.program.model.listing.Function;
import ghidraguard.wire.Args;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** One call of a function on given arguments. It stops rather than guess. */
public final class Run extends Walk {
  private static final int MOST_CALLS = 200;

  private final Map<Edge, Long> calls = new LinkedHashMap<>();

  private record Edge(long site, long callee) {}

  record Called(String function, String address, long count) {}

  record Stopped(
      String reason, String message, String address, String function, String instruction) {}

  record Result(
      String function,
      Number returnValue,
      String returnHex,
      String returnString,
      List<Arguments.Shown> arguments,
      List<String> strings,
      List<Called> calls,
      long steps,
      Stopped stopped) {}

  /** The last instruction that started, which for an import is the call. */
  private Step last;

  private boolean hasMoreCalls;

  public Run(Machine machine, Function function, long mostSteps) {
    super(machine, function, true, mostSteps);
  }

  /** Runs the function until it returns or stops. */
  public Object on(List<Args> given) {
    Arguments arguments = new Arguments(this, given);
    Returned returned = Returned.NOTHING;
    Stopped stopped = null;
    try {
      run();
      returned = Returned.by(this);
      arguments.checkKnown();
    } catch (Stop stop) {
      stopped = describe(stop);
      harvest.atEnd();
    }
    if (harvest.isFull()) {
      machine.request.warn("truncated", "`strings` has only the first that were made");
    }
    return new Result(
        machine.names.label(root),
        returned.value(),
        returned.hex(),
        returned.string(),
        arguments.shown(),
        harvest.found().stream().map(Harvest.Found::value).toList(),
        calls.entrySet().stream().map(it -> called(it.getKey(), it.getValue())).toList(),
        steps,
        stopped);
  }

  private void run() {
    machine.request.monitor().initialize(mostSteps);
    machine.request.monitor().setMessage("Emulating");
    start();
    while (step != null) {
      last = step.importName == null ? step : frame == null ? last : frame.site();
      advance();
    }
  }

  private Called called(Edge edge, long count) {
    return new Called(
        machine.nameOf(edge.callee), machine.image.address(edge.site).toString(), count);
  }

  private Stopped describe(Stop stop) {
    Address address = last == null ? root.getEntryPoint() : machine.image.address(last.address);
    return new Stopped(
        stop.reason.name().toLowerCase(Locale.ROOT),
        stop.getMessage(),
        address.toString(),
        machine.names.labelAround(address),
        last == null ? null : last.instruction.toString());
  }

  @Override
  void onProgress() {
    machine.request.monitor().setProgress(steps);
  }

  @Override
  boolean takes(Op branch) {
    Operand condition = branch.in()[0];
    if (condition.unknown() != 0) {
      needs(condition, "its condition");
    }
    return condition.bits() != 0;
  }

  @Override
  void needs(Operand unknown, String use) {
    throw undefined(unknown.notes(), use);
  }

  @Override
  void lacksMeaning() {
    throw Stop.Reason.INSTRUCTION.because(
        "Ghidra has no p-code for what `%s` does", step.instruction.getMnemonicString());
  }

  @Override
  void onCall(Operand target) {
    if (target.unknown() != 0) {
      needs(target, "the address that it calls");
    }
    Edge edge = new Edge(step.address, target.bits());
    if (calls.size() < MOST_CALLS || calls.containsKey(edge)) {
      calls.merge(edge, 1L, Long::sum);
    } else if (!hasMoreCalls) {
      hasMoreCalls = true;
      machine.request.warn("truncated", "`calls` has only the first %d places", MOST_CALLS);
    }
    call(target.bits(), null);
  }

  @Override
  void onComputedJump(Operand target) {
    if (target.unknown() != 0) {
      needs(target, "the address that it goes to");
    }
    jump(target.bits());
  }

  @Override
  void onImport(String name) {
    if (!Library.has(name)) {
      throw Stop.Reason.IMPORT.because("`%s` is an import that is not modelled", name);
    }
    Library.run(name, this);
  }
}
