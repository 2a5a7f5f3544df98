package ghidraguard.ops;

import ghidra.program.model.listing.Function;
import ghidraguard.project.Context;
import ghidraguard.read.Body;
import ghidraguard.read.Local;
import ghidraguard.read.Lookup;
import ghidraguard.wire.Args;
import ghidraguard.wire.Failure;
import ghidraguard.wire.Table;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** Sends the places in some functions that an edit can name: instructions and variables. */
public final class Landmarks implements ReadOp {
  record Row(String address, List<String> instructions, List<Local> locals) {}

  @Override
  public Object run(Context context) {
    Table table = context.request().table();
    Lookup lookup = context.lookup();
    for (Args wanted : context.args().objects("functions")) {
      Function function = lookup.function(wanted.text("address"));
      Body body = new Body(function);
      table.add(
          new Row(
              function.getEntryPoint().toString(),
              body.instructions().stream().map(it -> it.getAddress().toString()).toList(),
              wanted.flag("with_locals") ? locals(context, function, body) : List.of()));
    }
    return table.finish();
  }

  private static List<Local> locals(Context context, Function function, Body body) {
    List<Local> locals = new ArrayList<>();
    try {
      context
          .syntaxTree(function)
          .getLocalSymbolMap()
          .getSymbols()
          .forEachRemaining(
              symbol -> {
                if (!symbol.isParameter()) {
                  locals.add(Local.of(symbol, body));
                }
              });
    } catch (Failure failure) {
      // A function that does not decompile has no variables to find. The others go on.
      context.request().checkRunning();
    }
    locals.sort(Comparator.comparing(Local::name));
    return locals;
  }
}
