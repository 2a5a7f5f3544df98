package ghidraguard.c;

import ghidra.program.model.data.BitFieldDataType;
import ghidra.program.model.data.Composite;
import ghidra.program.model.data.DataType;
import ghidra.program.model.data.Undefined1DataType;
import ghidra.program.model.data.Union;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;

/** Reads the fields of a struct or a union. */
final class CompositeBody {
  /** After a closing brace, a macro that is not defined would pass for a field's name. */
  private static final Pattern PACKING_MACRO =
      Pattern.compile("(\\w*_)?PACK(ED)?(_\\w*)?|__\\w*pack(ed)?_*");

  private final Parser parser;
  private final Tokens tokens;
  private final Token name;
  private final Attributes attributes;
  private final List<Layout.Field> fields = new ArrayList<>();
  private final Set<String> names = new HashSet<>();

  CompositeBody(Parser parser, Token name, Attributes attributes) {
    this.parser = parser;
    this.name = name;
    this.attributes = attributes;
    tokens = parser.tokens();
  }

  /** Reads the body, and gives it to the type that its own fields may point to. */
  DataType read(Composite opened) {
    int pack = tokens.expect("{").pack();
    while (!tokens.peek().is("}")) {
      parser.scope().checkRunning();
      if (!tokens.accept(";") && !parser.acceptAssertion()) {
        readDeclaration();
      }
    }
    Token end = tokens.take();
    if (end.pack() != pack) {
      throw end.fault("`#pragma pack` changes inside %s, on which compilers differ", name);
    }
    while (Attributes.isGnu(tokens.peek())) {
      if (!attributes.readOne(parser)) {
        throw tokens.expected("an attribute");
      }
    }
    Layout.Rules rules =
        new Layout.Rules(opened instanceof Union, pack, attributes.isPacked, attributes.alignment);
    Layout layout = new Layout(parser.target(), name, rules, fields);
    return parser.scope().close(name, opened, new CompositeBuilder(parser.target(), layout));
  }

  private void readDeclaration() {
    Token start = tokens.peek();
    if (tokens.atEnd()) {
      throw name.fault("the body of %s is not closed", name);
    }
    Parser.Specifiers specifiers = parser.specifiers(name.text());
    if (!specifiers.storage().isEmpty()) {
      throw start.fault("a field cannot be `%s`", specifiers.storage().get(0));
    }
    Parser.Body body = specifiers.body();
    if (!tokens.peek().is(";")) {
      if (body != null && PACKING_MACRO.matcher(tokens.peek().text()).matches()) {
        throw tokens.peek().fault("%s looks like a macro; define it", tokens.peek());
      }
      do {
        readField(Declarator.read(parser, specifiers, false));
      } while (tokens.accept(","));
    } else if (body == null || body.isTagged() && !body.keyword().is("enum")) {
      throw start.fault("this field has no name");
    } else if (!body.keyword().is("enum")) {
      specifiers.attributes().checkNoLayout(start, "before a member without a name");
      fields.add(new Layout.Field(start, null, specifiers.type(), null, specifiers.attributes()));
    }
    tokens.expect(";");
  }

  private void readField(Declarator field) {
    Token at = field.name() == null ? field.start() : field.name();
    String given = field.name() == null ? null : field.name().text();
    DataType type = parser.scope().complete(field.type(), at);
    Integer width = tokens.accept(":") ? width(field, at) : null;
    if (given == null && width == null) {
      throw tokens.expected("a name");
    } else if (given != null && !names.add(given)) {
      throw at.fault("%s has two fields named %s", name, at);
    }
    // In a struct, Ghidra takes its default type for a gap.
    type = type == DataType.DEFAULT ? Undefined1DataType.dataType : type;
    fields.add(new Layout.Field(at, given, type, width, field.attributes()));
  }

  private int width(Declarator field, Token at) {
    if (!BitFieldDataType.isValidBaseDataType(field.type())) {
      throw at.fault("a bit-field cannot have the type `%s`", field.type().getName());
    }
    int width = parser.constant().count(at, "the width", field.type().getLength() * Byte.SIZE);
    if (width == 0 && field.name() != null) {
      throw at.fault("the bit-field %s has no bits", at);
    } else if (field.attributes().read(parser).alignment > 0) {
      throw at.fault("compilers differ on a bit-field that is aligned");
    }
    field.attributes().checkNoMode(at);
    return width;
  }
}
