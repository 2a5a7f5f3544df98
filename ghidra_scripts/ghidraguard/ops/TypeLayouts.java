package ghidraguard.ops;

import ghidra.program.model.data.ArchiveType;
import ghidra.program.model.data.Array;
import ghidra.program.model.data.BitFieldDataType;
import ghidra.program.model.data.BuiltInDataType;
import ghidra.program.model.data.Composite;
import ghidra.program.model.data.DataType;
import ghidra.program.model.data.Enum;
import ghidra.program.model.data.FunctionDefinition;
import ghidra.program.model.data.Pointer;
import ghidra.program.model.data.TypeDef;
import ghidraguard.project.Context;
import ghidraguard.read.TypeLayout;
import ghidraguard.wire.Table;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Sends the types that tell of the program's code, each after those that it holds. */
public final class TypeLayouts implements ReadOp {
  private static final Pattern OF_FILE_FORMAT = Pattern.compile("/(ELF|PE|DOS|MachO)/.*");

  private final Deque<DataType> waiting = new ArrayDeque<>();
  private final Set<String> seen = new HashSet<>();
  private Table table;

  @Override
  public Object run(Context context) {
    table = context.request().table();
    context
        .program()
        .getDataTypeManager()
        .getAllDataTypes()
        .forEachRemaining(
            type -> {
              if (!OF_FILE_FORMAT.matcher(type.getPathName()).matches() && !isOfImport(type)) {
                waiting.add(type);
              }
            });
    while (!waiting.isEmpty()) {
      visit(waiting.remove());
    }
    return table.finish();
  }

  /** Analysis leaves the type of each imported function behind. */
  private static boolean isOfImport(DataType type) {
    return type instanceof FunctionDefinition
        && type.getSourceArchive() != null
        && type.getSourceArchive().getArchiveType() == ArchiveType.FILE;
  }

  private void visit(DataType type) {
    if (type instanceof Pointer pointer) {
      Stream.ofNullable(pointer.getDataType()).forEach(waiting::add);
    } else if (type instanceof Array array) {
      visit(array.getDataType());
    } else if (type instanceof BitFieldDataType bits) {
      visit(bits.getBaseDataType());
    } else if (!(type instanceof BuiltInDataType) && seen.add(type.getPathName())) {
      if (type instanceof Composite composite) {
        Stream.of(composite.getDefinedComponents()).forEach(field -> visit(field.getDataType()));
      } else if (type instanceof TypeDef alias) {
        visit(alias.getDataType());
      } else if (type instanceof FunctionDefinition function) {
        waiting.add(function.getReturnType());
        Stream.of(function.getArguments()).forEach(each -> waiting.add(each.getDataType()));
      } else if (!(type instanceof Enum)) {
        return;
      }
      table.add(TypeLayout.of(type));
    }
  }
}
