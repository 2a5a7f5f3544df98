package ghidraguard.project;

import ghidra.app.decompiler.DecompileResults;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Program;
import ghidra.util.task.TaskMonitor;
import ghidraguard.wire.Args;
import ghidraguard.wire.Request;

/** What an op on one program works with. */
public record Context(Request request, Program program, Decompilers decompilers) {
  public Args args() {
    return request.args();
  }

  public TaskMonitor monitor() {
    return request.monitor();
  }

  /** Decompiles a function, or fails with the decompiler's reason. */
  public DecompileResults decompile(Function function) {
    return decompilers.decompile(function, request);
  }
}
