package ghidraguard;

import ghidraguard.edit.Batch;
import ghidraguard.edit.Restoring;
import ghidraguard.project.AnalysisOptions;
import ghidraguard.project.Exports;
import ghidraguard.project.Imports;
import ghidraguard.project.ProgramInfo;
import ghidraguard.project.Programs;
import ghidraguard.project.Store;
import ghidraguard.read.Bytes;
import ghidraguard.read.Comments;
import ghidraguard.read.Decompiling;
import ghidraguard.read.Fingerprints;
import ghidraguard.read.Functions;
import ghidraguard.read.Graphs;
import ghidraguard.read.Instructions;
import ghidraguard.read.SymbolRoles;
import ghidraguard.read.Symbols;
import ghidraguard.read.Types;
import ghidraguard.read.Xrefs;
import ghidraguard.script.ScriptRun;
import ghidraguard.wire.Op;
import ghidraguard.wire.Request;
import java.util.HashMap;
import java.util.Map;

/** Every op of the protocol, by name. */
final class Ops {
  private final Map<String, Op> table = new HashMap<>();
  private final Store store = new Store();
  private final Programs programs = new Programs(store);

  Ops() {
    addProjectOps();
    addReadingOps();
    addEditingOps();
    table.put("run_script", ScriptRun::run);
  }

  Map<String, Op> table() {
    return Map.copyOf(table);
  }

  private void addProjectOps() {
    Imports imports = new Imports(store, programs);
    table.put("hello", request -> Startup.hello());
    table.put("status", request -> programs.status());
    table.put("programs", request -> store.list());
    table.put("import", imports::importFile);
    table.put("reanalyze", imports::reanalyze);
    table.put("delete", imports::delete);
    action("preload", programs::preload);
    action("open_project", store::open);
    action("close_project", request -> programs.closeProject());
    table.put("revision", programs::revision);
    action("pack", request -> Exports.pack(programs, request));
    reader("export_c", Exports::code);
    reader("export_file", Exports::patched);
  }

  private void addReadingOps() {
    reader("info", context -> ProgramInfo.of(context.program()));
    reader("function", Functions::find);
    reader("function_at", Functions::at);
    reader("functions", Functions::list);
    reader("decompile", Decompiling::some);
    reader("decompile_all", Decompiling::all);
    reader("disassemble", Instructions::disassemble);
    reader("instructions", Instructions::list);
    reader("bytes", Bytes::read);
    reader("search_memory", Bytes::search);
    reader("xrefs", Xrefs::list);
    reader("cfg", Graphs::controlFlow);
    reader("calls", Graphs::calls);
    reader("fingerprints", Fingerprints::list);
    reader("comments", Comments::list);
    reader("strings", Symbols::strings);
    reader("strings_used", Symbols::stringsUsed);
    reader("libraries", Symbols::libraries);
    reader("symbols", Symbols::list);
    reader("symbol_roles", SymbolRoles::find);
    reader("type", Types::describe);
    reader("types", Types::list);
    table.put("analysis_options", request -> programs.onCopy(request, AnalysisOptions::list));
  }

  private void addEditingOps() {
    table.put("edit", request -> programs.write(request, Batch::apply));
    table.put("restore", request -> programs.write(request, Restoring::apply));
    table.put("unpack", request -> programs.rebuild(request, Restoring::apply));
    table.put("replaced_types", request -> programs.onCopy(request, Batch::replacedTypes));
  }

  private void reader(String name, Programs.Work work) {
    table.put(name, request -> programs.read(request, work));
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
