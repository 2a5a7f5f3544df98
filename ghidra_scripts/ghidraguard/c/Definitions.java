package ghidraguard.c;

import ghidra.program.model.data.AbstractIntegerDataType;
import ghidra.program.model.data.Array;
import ghidra.program.model.data.BuiltInDataType;
import ghidra.program.model.data.CategoryPath;
import ghidra.program.model.data.Composite;
import ghidra.program.model.data.DataType;
import ghidra.program.model.data.DataTypeComponent;
import ghidra.program.model.data.DataTypeConflictHandler;
import ghidra.program.model.data.DataTypeDependencyException;
import ghidra.program.model.data.DataTypeManager;
import ghidra.program.model.data.DataTypePath;
import ghidra.program.model.data.Enum;
import ghidra.program.model.data.Structure;
import ghidra.program.model.data.TypeDef;
import ghidra.program.model.data.Union;
import ghidra.util.InvalidNameException;
import ghidra.util.exception.DuplicateNameException;
import ghidraguard.read.TypeNames;
import ghidraguard.wire.Failure;
import ghidraguard.wire.Kind;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Stores the types that a text defines, and settles clashes with those that the program has. */
public final class Definitions {
  private static final String TAKEN =
      "`%s` already exists; set on_conflict to `replace` or `rename`";

  private final DataTypeManager types;
  private final CategoryPath category;
  private final OnConflict onConflict;
  private final Consumer<String> beforeChange;
  private final Map<String, Outcome> outcomes = new LinkedHashMap<>();

  /** The paths of the structs and unions that the text has named, but not yet given a body. */
  private final Set<String> open = new HashSet<>();

  /** What to do if another type has the name. */
  public enum OnConflict {
    ERROR,
    REPLACE,
    RENAME
  }

  /** What became of a type. */
  public enum Outcome {
    DEFINED("defined"),
    REPLACED("replaced"),
    UNCHANGED("already had"),
    DECLARED("declared");

    private final String verb;

    Outcome(String verb) {
      this.verb = verb;
    }
  }

  /** {@code beforeChange} is told each path at which a type is about to be stored. */
  public Definitions(
      DataTypeManager types,
      CategoryPath category,
      OnConflict onConflict,
      Consumer<String> beforeChange) {
    this.types = types;
    this.category = category;
    this.onConflict = onConflict;
    this.beforeChange = beforeChange;
  }

  public List<String> paths(Outcome outcome) {
    return outcomes.keySet().stream().filter(path -> outcomes.get(path) == outcome).toList();
  }

  /** Lists every type with its size. It is empty if the text defined none. */
  public String summary() {
    return Stream.of(Outcome.values())
        .filter(outcomes::containsValue)
        .map(
            it ->
                paths(it).stream()
                    .map(this::described)
                    .collect(Collectors.joining(", ", it.verb + " ", "")))
        .collect(Collectors.joining("; "));
  }

  /** Headers share types, so an equal one is no clash. A text of nothing else is one, though. */
  public void checkAnyIsNew() {
    List<String> known = paths(Outcome.UNCHANGED);
    if (onConflict == OnConflict.ERROR && !known.isEmpty() && known.size() == outcomes.size()) {
      throw Kind.BAD_ARGUMENT.because(TAKEN, known.get(0));
    }
  }

  /** Returns the structs whose fields Ghidra does not move, and that hold a replaced type. */
  public List<String> fixedHolders() {
    List<String> holders = new ArrayList<>();
    if (outcomes.containsValue(Outcome.REPLACED)) {
      Iterable<Structure> structs = types::getAllStructures;
      for (Structure struct : structs) {
        boolean isFixed = !struct.isPackingEnabled() && !outcomes.containsKey(struct.getPathName());
        if (isFixed && Stream.of(struct.getDefinedComponents()).anyMatch(this::isReplaced)) {
          holders.add(struct.getPathName());
        }
      }
    }
    return holders;
  }

  private boolean isReplaced(DataTypeComponent field) {
    DataType type = field.getDataType();
    while (outcomes.get(type.getPathName()) != Outcome.REPLACED) {
      if (type instanceof Array array) {
        type = array.getDataType();
      } else if (type instanceof TypeDef alias) {
        type = alias.getDataType();
      } else {
        return false;
      }
    }
    return true;
  }

  CategoryPath category() {
    return category;
  }

  boolean isOpen(DataType type) {
    return open.contains(type.getPathName());
  }

  /** Returns the stored type that will get the body. One that it replaces keeps all its uses. */
  DataType reserve(Token name, Composite empty) {
    DataType old = types.getDataType(category, name.text());
    boolean isSameKind = old instanceof Composite && old instanceof Union == empty instanceof Union;
    DataType reserved = old;
    if (!isSameKind || onConflict == OnConflict.RENAME && !old.isNotYetDefined()) {
      reserved = store(name, empty, old);
      outcomes.replace(reserved.getPathName(), Outcome.DEFINED, Outcome.DECLARED);
    }
    open.add(reserved.getPathName());
    return reserved;
  }

  void fill(Token name, Composite reserved, Composite body) {
    String path = reserved.getPathName();
    open.remove(path);
    if (reserved.isEquivalent(body)) {
      outcomes.put(path, Outcome.UNCHANGED);
      return;
    }
    if (!outcomes.containsKey(path)) {
      if (!reserved.isNotYetDefined() && onConflict == OnConflict.ERROR) {
        throw taken(name, reserved);
      }
      beforeChange.accept(path);
      outcomes.put(path, reserved.isNotYetDefined() ? Outcome.DEFINED : Outcome.REPLACED);
    }
    outcomes.replace(path, Outcome.DECLARED, Outcome.DEFINED);
    reserved.replaceWith(body);
  }

  /** Stores an enum, a typedef or a signature, and returns it as it is stored. */
  DataType add(Token name, DataType type) {
    checkNotBuiltIn(name, type);
    DataType old = types.getDataType(category, name.text());
    if (old == null || !isSame(old, type)) {
      return store(name, type, old);
    }
    if (!(old instanceof BuiltInDataType)) {
      outcomes.putIfAbsent(old.getPathName(), Outcome.UNCHANGED);
    }
    return old;
  }

  /**
   * Ghidra's own type would keep the name, and give later edits another layout. Names such as
   * {@code undefined3} are from headers that Ghidra wrote, where they do mean its own.
   */
  private void checkNotBuiltIn(Token name, DataType type) {
    DataType own = Primitives.builtIn(name.text(), types);
    boolean clashes = own != null && category.isRoot() && onConflict != OnConflict.RENAME;
    if (clashes && own.getLength() != type.getLength() && !name.text().matches(".*\\d")) {
      throw name.fault(
          "%s is one of Ghidra's own types, with another size; start the text with `#define %s"
              + " my_%s`",
          name, name.text(), name.text());
    }
  }

  /** {@code old} is the type that has the name, or null. */
  private DataType store(Token name, DataType type, DataType old) {
    if (old != null && (outcomes.containsKey(old.getPathName()) || isOpen(old))) {
      throw name.fault(
          "%s names two different types; in Ghidra, a tag and a typedef cannot share a name either",
          name);
    }
    try {
      if (old == null || old instanceof BuiltInDataType || onConflict == OnConflict.RENAME) {
        return storeNew(type);
      } else if (old == DataType.DEFAULT) {
        throw name.fault("%s is Ghidra's name for bytes that have no type; choose another", name);
      } else if (onConflict == OnConflict.ERROR) {
        throw taken(name, old);
      }
      beforeChange.accept(old.getPathName());
      outcomes.put(old.getPathName(), Outcome.REPLACED);
      if (old instanceof Enum && type instanceof Enum) {
        old.replaceWith(type);
        return old;
      }
      DataType stored = types.replaceDataType(old, type, true);
      stored.setName(name.text());
      return stored;
    } catch (DataTypeDependencyException | InvalidNameException | DuplicateNameException e) {
      throw name.fault("cannot store %s: %s", name, Failure.reason(e));
    }
  }

  /** If the name is taken, Ghidra gives it the first free one that has its suffix for that. */
  private DataType storeNew(DataType type) {
    String wanted = type.getName();
    String name = wanted;
    for (int number = 0; types.getDataType(category, name) != null; number++) {
      name = wanted + DataType.CONFLICT_SUFFIX + (number == 0 ? "" : number);
    }
    String path = new DataTypePath(category, name).getPath();
    beforeChange.accept(path);
    DataType stored = types.addDataType(type, DataTypeConflictHandler.DEFAULT_HANDLER);
    if (stored.getPathName().equals(path)) {
      outcomes.put(path, Outcome.DEFINED);
    } else if (!stored.isNotYetDefined()) {
      // Ghidra has settled for an equal type that was there.
      outcomes.putIfAbsent(stored.getPathName(), Outcome.UNCHANGED);
    }
    return stored;
  }

  /** Headers spell {@code uint64_t} and {@code byte} in several ways, which all mean the same. */
  private static boolean isSame(DataType old, DataType type) {
    if (TypeNames.base(old) instanceof AbstractIntegerDataType one
        && TypeNames.base(type) instanceof AbstractIntegerDataType other) {
      return one.getLength() == other.getLength() && one.isSigned() == other.isSigned();
    }
    return old.isEquivalent(type)
        && (!(old instanceof TypeDef alias)
            || alias.getDataType().getName().equals(((TypeDef) type).getDataType().getName()));
  }

  private static Failure taken(Token name, DataType old) {
    return name.fault(TAKEN, old.getPathName());
  }

  private String described(String path) {
    DataType type = types.getDataType(path);
    boolean hasSize = type.getLength() > 0 && !TypeNames.base(type).isNotYetDefined();
    return "`" + path + "`" + (hasSize ? " (" + Target.sizeOf(type) + " bytes)" : "");
  }
}
