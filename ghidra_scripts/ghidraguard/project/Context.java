package ghidraguard.project;

import ghidra.app.decompiler.DecompileResults;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Program;
import ghidra.program.model.pcode.HighFunction;
import ghidra.util.task.TaskMonitor;
import ghidraguard.read.Lookup;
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

  /** Returns a lookup that takes the first of several candidates, and warns. */
  public Lookup lookup() {
    return Lookup.forReading(program, request);
  }

  /** Returns a function's C, or fails with the decompiler's reason. */
  public String code(Function function) {
    return decompiled(function).getDecompiledFunction().getC();
  }

  /** Returns a function's C as tokens. */
  public DecompileResults decompiled(Function function) {
    return decompilers.decompile(function, false, request);
  }

  /** Returns a function's variables and data flow, which cost more than its C. */
  public HighFunction syntaxTree(Function function) {
    return markup(function).getHighFunction();
  }

  /** Returns a function's syntax tree together with its C, whose tokens lead into the tree. */
  public DecompileResults markup(Function function) {
    return decompilers.decompile(function, true, request);
  }
}
