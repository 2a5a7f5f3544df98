package ghidraguard.ops;

import ghidra.program.model.listing.Program;
import ghidraguard.project.Context;
import ghidraguard.read.Roles;
import java.util.List;

/** Tells what a program does with each of some names. */
public final class SymbolRoles implements ReadOp {
  record Answer(String internalName, List<Roles> symbols) {}

  @Override
  public Object run(Context context) {
    Program program = context.program();
    return new Answer(
        program.getName(),
        context.args().texts("names").stream().map(name -> Roles.of(program, name)).toList());
  }
}
