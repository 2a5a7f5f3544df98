package ghidraguard.read;

import ghidra.app.decompiler.ClangLine;
import ghidra.app.decompiler.ClangNode;
import ghidra.app.decompiler.ClangStatement;
import ghidra.app.decompiler.ClangToken;
import ghidra.app.decompiler.DecompileResults;
import ghidra.app.decompiler.component.DecompilerUtils;
import ghidra.program.model.address.Address;
import ghidra.program.model.pcode.PcodeOp;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Objects;

/** The lines of a function's C, and the operations that each shows. */
public final class CodeLines {
  private static final int MOST_USES_FOLLOWED = 32;

  private CodeLines() {}

  /**
   * A line that does something.
   *
   * @param number counts from 1, over all lines of the C
   * @param ops first that of the statement or the branch, then those of its parts
   */
  public record Line(int number, String code, List<PcodeOp> ops) {
    public Address address() {
      return ops.get(0).getSeqnum().getTarget();
    }
  }

  /** Returns the lines of a function that was decompiled with its syntax tree. */
  public static List<Line> of(DecompileResults results) {
    List<String> texts = results.getDecompiledFunction().getC().lines().toList();
    List<Line> lines = new ArrayList<>();
    int number = 0;
    for (ClangLine line : DecompilerUtils.toLines(results.getCCodeMarkup())) {
      number++;
      List<PcodeOp> ops = new ArrayList<>();
      for (ClangToken token : line.getAllTokens()) {
        if (ops.isEmpty() && token.getPcodeOp() != null) {
          ops.add(statement(token));
        }
        if (token.getPcodeOp() != null) {
          ops.add(token.getPcodeOp());
        }
      }
      ops.removeIf(Objects::isNull);
      if (!ops.isEmpty()) {
        lines.add(new Line(number, texts.get(number - 1).strip(), ops));
      }
    }
    return lines;
  }

  /** Returns the line that shows an operation, or else the first that uses its result, or null. */
  public static String showing(List<Line> lines, PcodeOp op) {
    Deque<PcodeOp> pending = new ArrayDeque<>(List.of(op));
    for (int left = MOST_USES_FOLLOWED; left > 0 && !pending.isEmpty(); left--) {
      PcodeOp next = pending.removeFirst();
      for (Line line : lines) {
        if (line.ops().stream().anyMatch(it -> it.getSeqnum().equals(next.getSeqnum()))) {
          return line.code();
        }
      }
      if (next.getOutput() != null) {
        next.getOutput().getDescendants().forEachRemaining(pending::add);
      }
    }
    return null;
  }

  private static PcodeOp statement(ClangToken token) {
    for (ClangNode node = token; node != null; node = node.Parent()) {
      if (node instanceof ClangStatement statement) {
        return statement.getPcodeOp();
      }
    }
    return null;
  }
}
