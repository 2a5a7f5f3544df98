package ghidraguard.c;

import ghidra.program.model.data.DataType;
import ghidra.program.model.data.FunctionDefinition;
import ghidra.program.model.data.FunctionDefinitionDataType;
import ghidra.program.model.data.TypedefDataType;
import ghidra.program.model.listing.Program;
import ghidraguard.read.TypeNames;
import ghidraguard.wire.Failure;
import ghidraguard.wire.Request;
import java.util.ArrayList;
import java.util.List;

/** Reads any number of declarations, and defines their types. */
public final class Header {
  private final Parser parser;
  private final Tokens tokens;
  private final Definitions definitions;

  /** Kept for the end, since a struct may have the name of a function, as {@code stat} does. */
  private final List<Declarator> functions = new ArrayList<>();

  private Header(Parser parser, Definitions definitions) {
    this.parser = parser;
    this.definitions = definitions;
    tokens = parser.tokens();
  }

  /** Defines all, or fails half way and leaves it to the caller's transaction to take that back. */
  public static void define(String source, Program program, Request request, Definitions into) {
    Target target = new Target(program);
    Preprocessor.Output text = Preprocessor.run(source, target, request);
    Tokens tokens = new Tokens(text.tokens(), 1);
    try {
      new Header(new Parser(tokens, target, new Scope(target, request, into, text)), into).read();
    } catch (IllegalArgumentException e) {
      throw tokens.peek(-1).fault("Ghidra cannot hold this type: %s", Failure.reason(e));
    }
  }

  private void read() {
    int blocks = 0;
    while (!tokens.atEnd()) {
      parser.scope().checkRunning();
      if (tokens.peek().is("extern") && tokens.peek(1).is("\"C\"")) {
        tokens.take();
        tokens.take();
        blocks += tokens.accept("{") ? 1 : 0;
      } else if (blocks > 0 && tokens.accept("}")) {
        blocks--;
      } else if (!tokens.accept(";") && !parser.acceptAssertion()) {
        readDeclaration();
      }
    }
    functions.forEach(this::defineFunction);
  }

  private void readDeclaration() {
    Token start = tokens.peek();
    Parser.Specifiers specifiers = parser.specifiers(null);
    if (tokens.atEnd() || tokens.accept(";")) {
      specifiers.attributes().checkNoLayout(start, "before the type");
      return;
    }
    do {
      Declarator declarator = Declarator.read(parser, specifiers, false);
      if (declarator.name() == null) {
        throw tokens.expected("a name or `;`");
      } else if (specifiers.storage().contains("typedef")) {
        defineAlias(declarator);
      } else if (!(declarator.type() instanceof FunctionDefinition)) {
        skipVariable(specifiers, declarator.name());
      } else if (tokens.peek().is("{")) {
        tokens.takeGroup();
        return;
      } else {
        functions.add(declarator);
      }
    } while (tokens.accept(","));
    if (!tokens.atEnd()) {
      tokens.expect(";");
    }
  }

  private void defineAlias(Declarator alias) {
    Token name = alias.name();
    DataType type = alias.type();
    if (alias.attributes().alignment == parser.target().alignOf(type)) {
      alias.attributes().alignment = 0;
    }
    alias.attributes().checkNoLayout(name, "on a typedef");
    if (!tokens.atEnd() && !tokens.peek().is(",", ";")) {
      throw tokens.expected("`;`");
    }
    // After `typedef struct a a`, the struct serves under both names.
    if (!type.getName().replaceFirst("\\.conflict\\d*$", "").equals(name.text())) {
      DataType made =
          new TypedefDataType(definitions.category(), name.text(), type, parser.target().types());
      parser.scope().define(name, made, false);
    }
  }

  private void defineFunction(Declarator function) {
    Token name = function.name();
    DataType namesake = parser.target().types().getDataType(definitions.category(), name.text());
    if (namesake == null || TypeNames.base(namesake) instanceof FunctionDefinition) {
      FunctionDefinition signature = (FunctionDefinition) function.type();
      definitions.add(
          name,
          new FunctionDefinitionDataType(
              definitions.category(), name.text(), signature, parser.target().types()));
    }
  }

  private void skipVariable(Parser.Specifiers specifiers, Token name) {
    boolean isCertain = !specifiers.storage().isEmpty() || tokens.peek().is("=");
    if (specifiers.body() != null && !isCertain) {
      throw name.fault(
          "%s would be a variable; if it is a macro, define it, and if a type's name, add"
              + " `typedef`",
          name);
    }
    if (tokens.accept("=")) {
      while (!tokens.atEnd() && !tokens.peek().is(",", ";")) {
        tokens.takeGroup();
      }
    }
  }
}
