package ghidraguard.c;

import ghidra.program.model.data.CategoryPath;
import ghidra.program.model.data.Composite;
import ghidra.program.model.data.DataType;
import ghidra.program.model.data.Enum;
import ghidra.program.model.data.FunctionDefinition;
import ghidra.program.model.data.FunctionDefinitionDataType;
import ghidra.program.model.data.Structure;
import ghidra.program.model.data.StructureDataType;
import ghidra.program.model.data.Union;
import ghidra.program.model.data.UnionDataType;
import ghidraguard.read.Nearest;
import ghidraguard.read.TypeNames;
import ghidraguard.wire.Failure;
import ghidraguard.wire.Request;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/** What names mean in a text: what it has declared so far, else what the program has. */
final class Scope {
  private final Target target;
  private final Request request;

  /** Null for a text that may not define types. */
  private final Definitions definitions;

  private final Set<String> macros;
  private final Map<String, DataType> typedefs = new HashMap<>();
  private final Map<String, DataType> tags = new HashMap<>();
  private final Map<String, Constant> constants = new HashMap<>();
  private final Map<String, Integer> unnamed = new HashMap<>();

  /** The tags that get a body in this text, and have not yet. */
  private final Set<String> coming = new HashSet<>();

  Scope(Target target, Request request, Definitions definitions, Preprocessor.Output source) {
    this.target = target;
    this.request = request;
    this.definitions = definitions;
    macros = source.macros();
    List<Token> text = source.tokens();
    for (int index = 1; index < text.size(); index++) {
      if (text.get(index).is("{") && text.get(index - 1).isName()) {
        coming.add(text.get(index - 1).text());
      }
    }
  }

  void checkRunning() {
    request.checkRunning();
  }

  CategoryPath category() {
    return definitions == null ? CategoryPath.ROOT : definitions.category();
  }

  boolean isType(Token name) {
    return !constants.containsKey(name.text()) && find(name) != null;
  }

  /** Returns the type of that name. As in C++ and in Ghidra, a tag will do. */
  DataType type(Token name) {
    DataType type = find(name);
    if (type == null) {
      throw unknownType(name);
    }
    return type;
  }

  /** Returns what {@code struct tag} means. As in C, a new tag declares a type without a body. */
  DataType tagged(Token keyword, Token tag) {
    DataType type = tags.get(tag.text());
    if (type == null && (keyword.is("enum") || !coming.contains(tag.text()))) {
      type = stored(tag);
    }
    if (type == null && (definitions == null || keyword.is("enum"))) {
      throw unknownType(tag);
    } else if (type == null) {
      type = definitions.reserve(tag, empty(keyword, tag));
      tags.put(tag.text(), type);
    }
    Class<?> kind =
        keyword.is("enum") ? Enum.class : keyword.is("union") ? Union.class : Structure.class;
    if (!kind.isInstance(TypeNames.base(type))) {
      throw tag.fault("`%s` is no %s", type.getPathName(), keyword.text());
    }
    return type;
  }

  /** Returns the type, if it has a size. */
  DataType complete(DataType type, Token at) {
    DataType base = TypeNames.base(type);
    boolean isComing = base instanceof Composite && definitions != null && definitions.isOpen(base);
    if (isComing || base instanceof Composite && base.isNotYetDefined()) {
      throw at.fault("`%s` has no body yet, so only a pointer to it can be used", base.getName());
    } else if (base instanceof FunctionDefinition || base.getLength() <= 0) {
      throw at.fault("`%s` has no fixed size, so only a pointer to it can be used", type.getName());
    }
    return type;
  }

  /** Returns the struct or union whose body starts here. */
  Composite open(Token keyword, Token name) {
    checkMayDefine(name);
    coming.add(name.text());
    DataType type = tagged(keyword, name);
    if (!definitions.isOpen(type)) {
      throw name.fault("%s is defined twice", name);
    }
    return (Composite) type;
  }

  DataType close(Token name, Composite opened, CompositeBuilder builder) {
    definitions.fill(name, opened, builder.build());
    builder.check(opened);
    return opened;
  }

  /** Stores a type that is whole, under a tag or as a typedef. */
  DataType define(Token name, DataType type, boolean isTag) {
    checkMayDefine(name);
    DataType stored = definitions.add(name, type);
    (isTag ? tags : typedefs).put(name.text(), stored);
    return stored;
  }

  /** Returns a name for a member of {@code owner} that has neither a name nor a tag. */
  String unnamed(Token keyword, String owner) {
    if (owner == null) {
      throw keyword.fault("this %s has no name", keyword.text());
    }
    return owner + "__" + unnamed.merge(owner, 1, Integer::sum);
  }

  void setConstant(String name, Constant value) {
    constants.put(name, value);
  }

  /** Returns the value of a constant of this text, or of the program's enums. */
  Constant constant(Token name) {
    if (constants.containsKey(name.text())) {
      return constants.get(name.text());
    }
    Set<String> known = new TreeSet<>(constants.keySet());
    known.addAll(macros);
    Set<Long> values = new TreeSet<>();
    target
        .types()
        .getAllDataTypes()
        .forEachRemaining(
            type -> {
              if (type instanceof Enum members) {
                known.addAll(List.of(members.getNames()));
                if (members.contains(name.text())) {
                  values.add(members.getValue(name.text()));
                }
              }
            });
    if (values.isEmpty()) {
      throw name.fault("%s is no macro or constant%s", name, Nearest.hint(name.text(), known));
    } else if (values.size() > 1) {
      throw name.fault("the program's enums give %s the values %s", name, values);
    }
    Constant value = Constant.of(values.iterator().next(), Long.SIZE, true);
    int intBits = target.integerBits().get(0);
    boolean isInt = value.fits(intBits, true);
    return isInt || value.fits(intBits, false) ? value.as(intBits, isInt) : value;
  }

  private DataType find(Token name) {
    DataType type = typedefs.getOrDefault(name.text(), tags.get(name.text()));
    type = type == null ? stored(name) : type;
    type = type == null ? StandardTypes.declare(target.program(), name.text()) : type;
    type = type == null && name.is("va_list", "__builtin_va_list") ? target.vaList() : type;
    type = type == null && name.is("code") && definitions == null ? anyFunction() : type;
    return type == null ? Primitives.builtIn(name.text(), target.types()) : type;
  }

  /** Stands for what the decompiler calls {@code code}: a function of which nothing is known. */
  private DataType anyFunction() {
    return new FunctionDefinitionDataType(Declarator.SIGNATURES, "_func_any", target.types());
  }

  private DataType stored(Token name) {
    DataType near =
        definitions == null ? null : target.types().getDataType(category(), name.text());
    try {
      return near == null ? TypeNames.byName(target.types(), name.text()) : near;
    } catch (Failure ambiguous) {
      throw name.fault("%s", ambiguous.getMessage());
    }
  }

  private Composite empty(Token keyword, Token tag) {
    return keyword.is("union")
        ? new UnionDataType(category(), tag.text(), target.types())
        : new StructureDataType(category(), tag.text(), 0, target.types());
  }

  private Failure unknownType(Token name) {
    return name.fault(
        "unknown type %s%s; define it first, as a type or a macro",
        name, TypeNames.nearest(target.types(), name.text()));
  }

  private void checkMayDefine(Token name) {
    if (definitions == null) {
      throw name.fault("%s cannot be defined here; use define_type", name);
    }
  }
}
