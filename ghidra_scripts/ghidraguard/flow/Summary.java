package ghidraguard.flow;

import ghidra.app.decompiler.DecompileResults;
import ghidra.program.model.address.Address;
import ghidra.program.model.listing.Function;
import java.util.List;
import java.util.Map;

/** How data moves within one function. The body is null if it does not decompile. */
public record Summary(String name, String address, long entry, Body body) {
  /**
   * Most of this is lists and not records, since a program has millions of them.
   *
   * @param blocks {@code [first point, [next block]]}
   * @param lines by point, {@code [address, code]}
   * @param moves {@code [point, from, to]}
   * @param overwrites {@code [point, place]}: what the place held is gone
   * @param aliases {@code [point, holder, base, offset, stride]}: the holder is given that pointer
   * @param tests {@code [point, place]}: a branch depends on what is there
   * @param counts {@code [point, place]}: something is added to what is there
   * @param tables {@code [place, base, offset]}: a global starts out with that address
   */
  public record Body(
      List<List<Object>> blocks,
      Map<Integer, List<String>> lines,
      List<List<Object>> moves,
      List<List<Object>> overwrites,
      List<List<Object>> aliases,
      List<Call> calls,
      List<List<Object>> tests,
      List<List<Object>> counts,
      List<List<Object>> tables) {

    /** Summarises a function that was decompiled with its syntax tree. */
    public static Body of(DecompileResults results, Clobbers clobbers) {
      return new Summarizer(results, clobbers).body();
    }
  }

  /** The entry is null for an import. */
  record Callee(String name, Long entry) {}

  /** Each argument that the C shows is {@code [slot, value, string]}. */
  record Call(int at, List<Callee> callees, List<List<Object>> arguments) {}

  /** Names a body. */
  public static Summary of(Function function, String label, Body body) {
    Address entry = function.getEntryPoint();
    return new Summary(label, entry.toString(), entry.getOffset(), body);
  }
}
