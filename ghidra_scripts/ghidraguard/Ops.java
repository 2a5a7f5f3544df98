package ghidraguard;

import ghidraguard.edit.Batch;
import ghidraguard.edit.Recovering;
import ghidraguard.edit.Restoring;
import ghidraguard.ops.ReadOp;
import ghidraguard.project.Exports;
import ghidraguard.project.Imports;
import ghidraguard.project.Programs;
import ghidraguard.project.Store;
import ghidraguard.script.ScriptRun;
import ghidraguard.wire.ByName;
import ghidraguard.wire.Op;
import ghidraguard.wire.Request;
import java.util.HashMap;
import java.util.Map;

/** Every op of the protocol, by name. */
final class Ops {
  private static final String READ = "read.";

  private final Map<String, Op> table = new HashMap<>();
  private final Store store = new Store();
  private final Programs programs = new Programs(store, Recovering::redo);

  Ops() {
    Imports imports = new Imports(store, programs);
    table.put("hello", request -> Startup.hello());
    table.put("status", request -> programs.status());
    table.put("programs", request -> store.list());
    table.put("import", imports::importFile);
    table.put("reanalyze", imports::reanalyze);
    table.put("delete", imports::delete);
    action("open_project", store::open);
    action("close_project", request -> programs.closeProject());
    table.put("revision", programs::revision);
    table.put("receipt", programs::receipt);
    action("pack", request -> Exports.pack(programs, request));
    table.put("edit", request -> programs.write(request, Batch::apply));
    table.put("recover", request -> programs.write(request, Recovering::apply));
    action("save", programs::save);
    action("retract", programs::retract);
    table.put("restore", request -> programs.write(request, Restoring::apply));
    table.put("unpack", request -> programs.rebuild(request, Restoring::apply));
    table.put("run_script", ScriptRun::run);
  }

  /** Returns null for an unknown name. One that starts with "read." never reaches the table. */
  Op find(String name) {
    if (!name.startsWith(READ)) {
      return table.get(name);
    }
    return ByName.create(ReadOp.class, ReadOp.class.getPackageName(), name.substring(READ.length()))
        .map(this::reading)
        .orElse(null);
  }

  private Op reading(ReadOp op) {
    return request ->
        op.needsCopy() ? programs.onCopy(request, op::run) : programs.read(request, op::run);
  }

  private void action(String name, Action action) {
    table.put(
        name,
        request -> {
          action.run(request);
          return null;
        });
  }

  /** An op without a result. */
  private interface Action {
    void run(Request request) throws Exception;
  }
}
