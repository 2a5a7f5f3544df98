package ghidraguard.structs;

import ghidra.program.model.data.Array;
import ghidra.program.model.data.Composite;
import ghidra.program.model.data.DataType;
import ghidra.program.model.data.DataTypeComponent;
import ghidra.program.model.data.Structure;
import ghidraguard.read.TypeNames;
import java.util.Collection;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Which indexes the arrays in a type account for. */
final class Layout {
  private Layout() {}

  /** Tells whether each stride is a step between the elements of an array around the offset. */
  static boolean explains(DataType type, long offset, Collection<Long> strides) {
    return explains(type, offset, strides, false);
  }

  private static boolean explains(
      DataType type, long offset, Collection<Long> strides, boolean isLast) {
    if (strides.isEmpty()) {
      return true;
    }
    DataType base = TypeNames.base(type);
    if (base instanceof Array array) {
      long size = Math.max(1, array.getElementLength());
      // Older code declares a flexible array with one element.
      long length = isLast && array.getNumElements() <= 1 ? Long.MAX_VALUE : array.getLength();
      return strides.stream().allMatch(stride -> Math.abs(stride) < length)
          && explains(array.getDataType(), offset % size, within(size, strides), false);
    }
    return base instanceof Composite composite
        && Stream.of(composite.getDefinedComponents())
            .filter(part -> has(part, offset))
            .anyMatch(
                part ->
                    explains(part.getDataType(), offset - part.getOffset(), strides, isLast(part)));
  }

  /** Returns how far the strides move within an element, as that of {@code a[i].b[i]} does. */
  static Set<Long> within(long size, Collection<Long> strides) {
    return strides.stream().map(it -> it % size).filter(it -> it != 0).collect(Collectors.toSet());
  }

  /** Tells whether a member has the byte at an offset. A flexible array has no end. */
  static boolean has(DataTypeComponent member, long offset) {
    return offset >= member.getOffset()
        && (offset < member.getOffset() + member.getLength() || isFlexible(member));
  }

  static boolean isOpenEnded(DataType type) {
    return TypeNames.base(type) instanceof Structure struct
        && struct.getNumComponents() > 0
        && isFlexible(struct.getComponent(struct.getNumComponents() - 1));
  }

  private static boolean isFlexible(DataTypeComponent member) {
    return member.getLength() == 0 && member.getDataType() instanceof Array && isLast(member);
  }

  private static boolean isLast(DataTypeComponent member) {
    return Stream.of(((Composite) member.getParent()).getDefinedComponents())
        .noneMatch(other -> other.getOrdinal() > member.getOrdinal());
  }
}
