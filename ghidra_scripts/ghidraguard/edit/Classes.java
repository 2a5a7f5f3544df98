package ghidraguard.edit;

import ghidra.app.util.NamespaceUtils;
import ghidra.program.model.data.DataType;
import ghidra.program.model.data.Pointer;
import ghidra.program.model.data.Structure;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.GhidraClass;
import ghidra.program.model.listing.Program;
import ghidra.program.model.listing.VariableUtilities;
import ghidra.program.model.symbol.Namespace;
import ghidra.program.model.symbol.SymbolType;
import ghidra.util.exception.UsrException;
import ghidraguard.read.Thunks;
import ghidraguard.read.TypeNames;
import ghidraguard.wire.Kind;
import java.util.Iterator;

/** Classes. In Ghidra, a method's {@code this} points to the struct that has its class's name. */
public final class Classes {
  private Classes() {}

  /** Gives {@code this} a type, by moving the method into that struct's class. */
  public static void typeThis(Function function, DataType type) throws UsrException {
    Structure struct = pointee(type);
    if (struct == null) {
      throw Kind.BAD_ARGUMENT.because(
          "`this` must point to a struct, whose class the function then joins; `%s` does not",
          type.getName());
    }
    Function method = Thunks.past(function);
    if (!isOf(method.getParentNamespace(), struct, method.getProgram())) {
      method.setParentNamespace(classOf(struct, method.getProgram()));
    }
  }

  /** Returns the struct that a type points to, or null. */
  public static Structure pointee(DataType type) {
    return TypeNames.base(type) instanceof Pointer pointer
            && TypeNames.base(pointer.getDataType()) instanceof Structure struct
        ? struct
        : null;
  }

  /** Returns the namespace as a class, if it can be one. */
  static Namespace asClass(Namespace namespace) throws UsrException {
    boolean isPlain = namespace.getSymbol().getSymbolType() == SymbolType.NAMESPACE;
    return isPlain ? NamespaceUtils.convertNamespaceToClass(namespace) : namespace;
  }

  private static Namespace classOf(Structure struct, Program program) throws UsrException {
    for (Iterator<GhidraClass> all = program.getSymbolTable().getClassNamespaces();
        all.hasNext(); ) {
      GhidraClass known = all.next();
      if (known.getName().equals(struct.getName()) && isOf(known, struct, program)) {
        return known;
      }
    }
    Namespace made = asClass(Symbols.namespace(program, struct.getName()));
    if (!isOf(made, struct, program)) {
      throw Kind.BAD_ARGUMENT.because(
          "Ghidra would not take `%s` for the class `%s`, as another type has that name; replace"
              + " that one, or choose another name",
          struct.getPathName(), struct.getName());
    }
    return made;
  }

  private static boolean isOf(Namespace namespace, Structure struct, Program program) {
    return namespace instanceof GhidraClass owner
        && struct.equals(
            VariableUtilities.findExistingClassStruct(owner, program.getDataTypeManager()));
  }
}
