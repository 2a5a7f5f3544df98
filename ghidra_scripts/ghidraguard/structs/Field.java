package ghidraguard.structs;

import ghidra.program.model.data.Array;
import ghidra.program.model.data.Composite;
import ghidra.program.model.data.DataType;
import ghidra.program.model.data.DataTypeComponent;
import ghidra.program.model.data.Pointer;
import ghidra.program.model.listing.Program;
import ghidra.program.model.pcode.Varnode;
import ghidraguard.read.Nearest;
import ghidraguard.read.TypeNames;
import ghidraguard.wire.Kind;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** A field of a struct or a union, and where it lies in the types that hold that. */
public final class Field {
  public final Composite owner;
  public final DataTypeComponent member;

  /** The paths of the owner and of the structs that hold one. */
  private final Set<String> holders;

  /** The same, with those that lead to one through pointers. */
  private final Set<String> leaders;

  private Field(Composite owner, DataTypeComponent member) {
    this.owner = owner;
    this.member = member;
    holders = around(owner, false);
    leaders = around(owner, true);
  }

  /** Finds a field by its name, or by an offset within it. */
  public static Field of(Program program, String struct, String field) {
    if (!(TypeNames.base(TypeNames.resolve(program, struct)) instanceof Composite owner)) {
      throw Kind.BAD_ARGUMENT.because("`%s` is no struct or union", struct);
    }
    long offset = field.matches("0x\\p{XDigit}{1,8}|0|[1-9]\\d{0,9}") ? Long.decode(field) : -1;
    for (DataTypeComponent member : owner.getDefinedComponents()) {
      if (name(member).equals(field)
          || offset >= member.getOffset() && offset <= member.getEndOffset()) {
        return new Field(owner, member);
      }
    }
    List<String> known = Stream.of(owner.getDefinedComponents()).map(Field::name).toList();
    throw Kind.NOT_FOUND.because(
        "`%s` has no field `%s`%s; see get_type",
        owner.getName(), field, Nearest.hint(field, known));
  }

  public static String name(DataTypeComponent member) {
    return member.getFieldName() == null ? member.getDefaultFieldName() : member.getFieldName();
  }

  /** Tells whether a value of this type has the field among its own bytes. */
  boolean isIn(DataType type) {
    DataType base = TypeNames.base(type);
    return base instanceof Array array
        ? isIn(array.getDataType())
        : base != null && holders.contains(base.getPathName());
  }

  boolean isIn(Base.Variable variable) {
    return variable != null && isIn(variable.type());
  }

  /** Tells whether code that has a value of this type can get to the field. */
  boolean isReachedFrom(DataType type) {
    DataType base = TypeNames.base(type);
    if (base instanceof Array array) {
      return isReachedFrom(array.getDataType());
    }
    return base instanceof Pointer pointer
        ? isReachedFrom(pointer.getDataType())
        : base != null && leaders.contains(base.getPathName());
  }

  /** Returns what a value points to, if that holds the field, and else null. */
  DataType pointee(Varnode value) {
    return value.getHigh() == null ? null : pointee(value.getHigh().getDataType());
  }

  DataType pointee(DataType type) {
    return TypeNames.base(type) instanceof Pointer pointer && isIn(pointer.getDataType())
        ? TypeNames.base(pointer.getDataType())
        : null;
  }

  /** Tells whether the byte at an offset is one of the field's. */
  boolean isAt(Base base, long offset) {
    Base.Variable variable = base.at(offset);
    return variable != null && isAt(variable.type(), offset - variable.start());
  }

  private boolean isAt(DataType type, long offset) {
    DataType base = TypeNames.base(type);
    if (!isIn(base)) {
      return false;
    }
    if (base instanceof Array array) {
      return isAt(array.getDataType(), offset % Math.max(1, array.getElementLength()));
    }
    if (base.getPathName().equals(owner.getPathName())) {
      return Layout.has(member, offset);
    }
    return base instanceof Composite holder
        && Stream.of(holder.getDefinedComponents())
            .filter(part -> Layout.has(part, offset))
            .anyMatch(part -> isAt(part.getDataType(), offset - part.getOffset()));
  }

  private static Set<String> around(Composite owner, boolean throughPointers) {
    Set<String> paths = new HashSet<>();
    Deque<DataType> pending = new ArrayDeque<>(List.of(owner));
    while (!pending.isEmpty()) {
      DataType type = pending.removeFirst();
      if ((throughPointers || !(TypeNames.base(type) instanceof Pointer))
          && paths.add(type.getPathName())) {
        type.getParents().forEach(pending::add);
      }
    }
    return paths;
  }
}
