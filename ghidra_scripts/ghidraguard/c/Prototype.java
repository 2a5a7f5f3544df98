package ghidraguard.c;

import ghidra.program.model.data.FunctionDefinitionDataType;
import ghidra.program.model.listing.Program;
import ghidraguard.wire.Kind;
import ghidraguard.wire.Request;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/**
 * One function's declaration, as a header has it or as Ghidra prints it.
 *
 * @param name null if the text has none
 * @param convention null if the text has none that the program's compiler knows
 */
public record Prototype(String name, String convention, FunctionDefinitionDataType signature) {
  /** Where a name's {@code <} has no {@code >}, the search for one takes quadratic time. */
  private static final int MAX_LENGTH = 10_000;

  /** Reads one. It can use the program's types, but defines none. */
  public static Prototype read(String source, Program program, Request request) {
    if (source.length() > MAX_LENGTH) {
      throw Kind.BAD_ARGUMENT.because("a prototype has at most %d characters", MAX_LENGTH);
    }
    List<Token> text = new ArrayList<>();
    Lexer.lines(source, Lexer.PRINTED).forEach(text::addAll);
    String plain = takePlainConvention(text, program);
    Target target = new Target(program);
    Tokens tokens = new Tokens(text, 1);
    Scope scope = new Scope(target, request, null, new Preprocessor.Output(text, Set.of()));
    Parser parser = new Parser(tokens, target, scope);
    Declarator declarator = Declarator.read(parser, parser.specifiers(null), false);
    if (!(declarator.type() instanceof FunctionDefinitionDataType signature)) {
      throw tokens.expected("a function's parameters");
    }
    tokens.accept("const");
    tokens.accept(";");
    tokens.expectEnd();
    String convention = plain == null ? declarator.attributes().convention : plain;
    return new Prototype(
        declarator.name() == null ? null : declarator.name().text(),
        convention != null && isKnown(convention, program) ? convention : null,
        signature);
  }

  /** Ghidra has conventions such as {@code MSABI}, which are keywords only before the name. */
  private static String takePlainConvention(List<Token> text, Program program) {
    for (int index = 0; index + 2 < text.size() && !text.get(index).is("("); index++) {
      Token word = text.get(index);
      if (text.get(index + 1).isName()
          && text.get(index + 2).is("(")
          && isKnown(word.text(), program)) {
        return text.remove(index).text();
      }
    }
    return null;
  }

  private static boolean isKnown(String convention, Program program) {
    return program.getCompilerSpec().getCallingConvention(convention) != null;
  }
}
