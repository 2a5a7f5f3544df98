package ghidraguard.ops;

import ghidra.program.model.address.Address;
import ghidraguard.cpp.CppClass;
import ghidraguard.cpp.Demangling;
import ghidraguard.cpp.Hierarchy;
import ghidraguard.cpp.VirtualCalls;
import ghidraguard.cpp.Vtable;
import ghidraguard.project.Context;
import ghidraguard.read.FunctionNames;
import ghidraguard.wire.Table;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Sends the table of C++ classes, by name. */
public final class Classes implements ReadOp {
  record Method(int slot, String name, String address, boolean isPure) {}

  record Part(long offset, String vtable, List<Method> methods) {}

  record Row(
      String name,
      List<String> bases,
      List<String> virtualBases,
      String vtable,
      List<Method> methods,
      List<Part> otherVtables) {}

  @Override
  public Object run(Context context) throws IOException {
    Hierarchy hierarchy = new VirtualCalls(context.program(), context.request()).hierarchy();
    FunctionNames names = new FunctionNames(context.program());
    Table table = context.request().table();
    Map<CppClass, String> spelled = new LinkedHashMap<>();
    try (Demangling demangling = new Demangling()) {
      for (CppClass type : hierarchy.classes) {
        context.request().checkRunning();
        spelled.put(type, demangling.of(type));
      }
    }
    for (CppClass type :
        spelled.keySet().stream().sorted(Comparator.comparing(spelled::get)).toList()) {
      List<Part> parts =
          type.vtables.stream()
              .filter(it -> !it.isForConstruction)
              .map(it -> new Part(it.offset, it.address.toString(), methods(it, hierarchy, names)))
              .toList();
      Part first = parts.isEmpty() ? new Part(0, null, List.of()) : parts.get(0);
      if (!type.isImported) {
        table.add(
            new Row(
                spelled.get(type),
                type.bases.stream().map(it -> spelled.get(it.type())).toList(),
                type.bases.stream()
                    .filter(CppClass.Base::isVirtual)
                    .map(it -> spelled.get(it.type()))
                    .toList(),
                first.vtable(),
                first.methods(),
                parts.stream().skip(1).toList()));
      }
    }
    long missing = hierarchy.methods().stream().filter(it -> names.labelAt(it) == null).count();
    if (missing > 0) {
      context
          .request()
          .warn(
              "methods_not_analysed",
              "analysis has made no function of %d methods, which have no `name` and are in no call"
                  + " graph; the edit create_function makes one",
              missing);
    }
    return table.finish();
  }

  private static List<Method> methods(Vtable table, Hierarchy hierarchy, FunctionNames names) {
    List<Method> methods = new ArrayList<>();
    for (int slot = 0; slot < table.slots.size(); slot++) {
      Address code = table.slots.get(slot);
      if (code != null) {
        methods.add(new Method(slot, names.labelAt(code), code.toString(), hierarchy.isPure(code)));
      }
    }
    return methods;
  }
}
