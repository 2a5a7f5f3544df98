package ghidraguard.flow;

import ghidra.app.decompiler.ClangBreak;
import ghidra.app.decompiler.ClangFuncNameToken;
import ghidra.app.decompiler.ClangNode;
import ghidra.app.decompiler.ClangOpToken;
import ghidra.app.decompiler.ClangToken;
import ghidra.app.decompiler.DecompileResults;
import ghidra.program.model.pcode.PcodeOp;
import ghidraguard.read.CodeLines;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;

/** The C of each operation: its line, joined again if the decompiler wrapped it. */
final class Statements {
  private final DecompileResults results;
  private final Map<PcodeOp, String> code = new IdentityHashMap<>();

  Statements(DecompileResults results) {
    this.results = results;
    List<String> lines = results.getDecompiledFunction().getC().lines().map(String::strip).toList();
    for (CodeLines.Line line : CodeLines.of(results)) {
      int first = line.number() - 1;
      int last = first;
      while (first > 0 && goesOn(lines.get(first - 1))) {
        first--;
      }
      while (last + 1 < lines.size() && goesOn(lines.get(last))) {
        last++;
      }
      // A comment before an `if` parts it from its `else`, and no line may depend on comments.
      String whole = lines.get(first).replaceFirst("^else if ", "if ");
      for (String next : lines.subList(first + 1, last + 1)) {
        whole += whole.matches(".*[,(]") || next.matches("[(),;].*") ? next : " " + next;
      }
      for (PcodeOp op : line.ops()) {
        code.putIfAbsent(op, whole);
      }
    }
  }

  private static boolean goesOn(String line) {
    return !line.isEmpty()
        && !line.endsWith("*/")
        && ";{}:".indexOf(line.charAt(line.length() - 1)) < 0;
  }

  /** Returns null for an operation that the C does not show. */
  String of(PcodeOp op) {
    return code.get(op);
  }

  String signature() {
    return results
        .getDecompiledFunction()
        .getSignature()
        .strip()
        .replaceAll("\\s*\n\\s*", " ")
        .replaceAll(";$", "");
  }

  /** Returns the text of each argument of a call. */
  List<String> arguments(PcodeOp call) {
    List<String> arguments = new ArrayList<>();
    StringBuilder text = new StringBuilder();
    int depth = 0;
    for (ClangToken token : fromList(call)) {
      String word = token instanceof ClangBreak ? " " : token.toString();
      depth -= word.equals(")") ? 1 : 0;
      if (depth == 0 && word.equals(")") || depth == 1 && word.equals(",")) {
        arguments.add(text.toString().strip());
        text.setLength(0);
      } else if (depth > 0) {
        text.append(word);
      }
      depth += word.equals("(") ? 1 : 0;
      if (depth == 0) {
        break;
      }
    }
    return arguments;
  }

  /** Returns the tokens from the bracket that opens a call's arguments. */
  private List<ClangToken> fromList(PcodeOp call) {
    List<ClangNode> nodes = new ArrayList<>();
    results.getCCodeMarkup().flatten(nodes);
    List<ClangToken> tokens =
        nodes.stream()
            .map(ClangToken.class::cast)
            .dropWhile(
                it ->
                    it.getPcodeOp() != call
                        || !(it instanceof ClangFuncNameToken
                            || it instanceof ClangOpToken && "*".equals(it.getText())))
            .toList();
    // The target of a computed call stands in brackets of its own.
    int depth = call.getOpcode() == PcodeOp.CALLIND ? 1 : 0;
    for (int i = 0; i < tokens.size(); i++) {
      String word = tokens.get(i).toString();
      if (word.equals("(") && depth == 0) {
        return tokens.subList(i, tokens.size());
      }
      depth += word.equals("(") ? 1 : word.equals(")") ? -1 : 0;
    }
    return List.of();
  }
}
