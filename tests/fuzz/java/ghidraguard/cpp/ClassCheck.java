package ghidraguard.cpp;

import ghidra.program.model.listing.Program;
import ghidraguard.Bench;
import ghidraguard.wire.Requests;

/** Any memory yields classes within the limits, whose tables lie in it. */
public final class ClassCheck {
  private ClassCheck() {}

  /** Reads the RTTI of both ABIs. */
  public static void check(Program program) {
    for (CppClass type : new Hierarchy(new Image(program, Requests.fresh())).classes) {
      Bench.check(type.parts().size() <= CppClass.MOST_BASES, "too many bases");
      for (Vtable table : type.vtables) {
        Bench.check(program.getMemory().contains(table.address), "a table outside of memory");
      }
    }
  }
}
