package ghidraguard.read;

import ghidra.program.model.data.Array;
import ghidra.program.model.data.BitFieldDataType;
import ghidra.program.model.data.Composite;
import ghidra.program.model.data.DataType;
import ghidra.program.model.data.DataTypeComponent;
import ghidra.program.model.data.Enum;
import ghidra.program.model.data.FunctionDefinition;
import ghidra.program.model.data.Pointer;
import ghidra.program.model.data.Structure;
import ghidra.program.model.data.TypeDef;
import java.util.List;
import java.util.stream.Stream;

/**
 * All that it takes to make a type again in another program. C cannot say that much: it has no
 * words for a struct with gaps, nor for many of the names in debug information.
 *
 * @param packing 0 for the compiler's, and null if the fields have fixed offsets
 * @param base what a typedef stands for, or a function returns
 */
public record TypeLayout(
    String path,
    String folder,
    String name,
    Form form,
    int size,
    Integer packing,
    Integer alignment,
    String base,
    boolean hasVarargs,
    List<Member> members) {
  /** The kinds of type that have a name of their own. */
  public enum Form {
    STRUCT,
    UNION,
    ENUM,
    TYPEDEF,
    FUNCTION
  }

  /** A field at the offset {@code value}, a constant, or a parameter. */
  public record Member(String name, String type, long value, int size, Bits bits, String comment) {}

  /** Where a bit-field lies in its bytes. */
  public record Bits(int offset, int size) {}

  private TypeLayout(DataType type, Form form, int size, String base, List<Member> members) {
    this(
        type.getPathName(),
        type.getCategoryPath().getPath(),
        type.getName(),
        form,
        size,
        type instanceof Composite it && it.isPackingEnabled()
            ? Integer.valueOf(Math.max(it.getExplicitPackingValue(), 0))
            : null,
        type instanceof Composite it && it.hasExplicitMinimumAlignment()
            ? Integer.valueOf(it.getExplicitMinimumAlignment())
            : null,
        base,
        type instanceof FunctionDefinition it && it.hasVarArgs(),
        members);
  }

  /** Describes a composite, an enum, a typedef or a function's type. */
  public static TypeLayout of(DataType type) {
    if (type instanceof Composite it) {
      List<Member> fields = Stream.of(it.getDefinedComponents()).map(TypeLayout::field).toList();
      Form form = it instanceof Structure ? Form.STRUCT : Form.UNION;
      return new TypeLayout(type, form, it.isZeroLength() ? 0 : it.getLength(), null, fields);
    } else if (type instanceof Enum it) {
      List<Member> constants =
          Stream.of(it.getNames())
              .sorted()
              .map(name -> new Member(name, null, it.getValue(name), 0, null, it.getComment(name)))
              .toList();
      return new TypeLayout(type, Form.ENUM, it.getLength(), null, constants);
    } else if (type instanceof FunctionDefinition it) {
      List<Member> parameters =
          Stream.of(it.getArguments())
              .map(each -> new Member(each.getName(), spell(each.getDataType()), 0, 0, null, null))
              .toList();
      return new TypeLayout(type, Form.FUNCTION, 0, spell(it.getReturnType()), parameters);
    }
    return new TypeLayout(type, Form.TYPEDEF, 0, spell(((TypeDef) type).getDataType()), List.of());
  }

  /** Returns a type's path, with its pointers and arrays from the inside out. */
  public static String spell(DataType type) {
    if (type instanceof Array array) {
      return spell(array.getDataType()) + " [" + array.getNumElements() + "]";
    }
    return type instanceof Pointer pointer && pointer.getDataType() != null
        ? spell(pointer.getDataType()) + " *"
        : type.getPathName();
  }

  private static Member field(DataTypeComponent field) {
    BitFieldDataType bits = field.getDataType() instanceof BitFieldDataType it ? it : null;
    return new Member(
        field.getFieldName(),
        spell(bits == null ? field.getDataType() : bits.getBaseDataType()),
        field.getOffset(),
        field.getLength(),
        bits == null ? null : new Bits(bits.getBitOffset(), bits.getDeclaredBitSize()),
        field.getComment());
  }
}
