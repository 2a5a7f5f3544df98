package ghidraguard.ops;

import ghidra.program.model.address.Address;
import ghidra.program.model.data.DataType;
import ghidra.program.model.data.Pointer;
import ghidra.program.model.data.Undefined;
import ghidra.program.model.lang.PrototypeModel;
import ghidra.program.model.listing.Data;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.FunctionSignature;
import ghidra.program.model.listing.Program;
import ghidra.program.model.mem.MemoryBlock;
import ghidra.program.model.symbol.SourceType;
import ghidra.program.model.symbol.Symbol;
import ghidra.program.model.symbol.SymbolType;
import ghidraguard.compat.Compat;
import ghidraguard.project.Context;
import ghidraguard.read.Body;
import ghidraguard.read.Listings;
import ghidraguard.read.Local;
import ghidraguard.read.TypeLayout;
import ghidraguard.wire.Table;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.StringJoiner;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Sends what is known of a program beyond its bytes, without what Ghidra says of any program. */
public final class Annotations implements ReadOp {
  private static final Pattern BLOCK_OF_LOADER =
      Pattern.compile(
          "\\.(eh_frame|gcc_except|dyn|rel|note|gnu|hash|got|plt|interp|init_array|fini_array"
              + "|pdata|xdata|idata|edata|rsrc).*|EXTERNAL|Headers|tdb"
              + "|__(LINKEDIT|got|stubs|unwind_info|eh_frame)");
  private static final Pattern COMMENT_OF_ANALYSIS =
      Pattern.compile(
          "((try \\{ //|catch\\(.*\\) \\{ |\\} // end try|DWARF (DIE|original)|Local omitted var)"
              + ".*\\R?)+");
  private static final Pattern NAME_OF_ANALYSIS =
      Pattern.compile("switch(data)?D_|(Unwind|Catch\\w*)@|_+DT_|_(INIT|FINI)_\\d+$|entry$");

  private final Map<Function, Body> bodies = new HashMap<>();
  private Program program;
  private Table table;

  /** In a function, {@code at} numbers an instruction. It is null for the function itself. */
  record Row(String kind, String address, String function, Integer at, String value, Local local) {}

  @Override
  public Object run(Context context) {
    program = context.program();
    table = context.request().table();
    program.getFunctionManager().getFunctions(true).forEach(this::addFunction);
    program.getSymbolTable().getPrimarySymbolIterator(true).forEach(this::addLabel);
    program.getListing().getDefinedData(true).forEach(this::addData);
    program
        .getListing()
        .getCommentAddressIterator(program.getMemory(), true)
        .forEach(this::addComments);
    return table.finish();
  }

  private void addFunction(Function function) {
    Address entry = function.getEntryPoint();
    if (isGiven(function.getSymbol())) {
      add("name", entry, function.getName(true), null);
    }
    if (function.isThunk()) {
      return;
    }
    PrototypeModel convention = function.getCallingConvention();
    if (convention != null) {
      boolean isUsual = convention.equals(program.getCompilerSpec().getDefaultCallingConvention());
      add(isUsual ? "usual_convention" : "convention", entry, convention.getName(), null);
    }
    if (function.getSignatureSource().isHigherPriorityThan(SourceType.ANALYSIS)
        || Stream.of(function.getParameters())
            .anyMatch(it -> !it.isAutoParameter() && it.getSource() == SourceType.USER_DEFINED)) {
      add("prototype", entry, prototype(function.getSignature(true)), null);
    }
    Local.annotated(function).forEach(local -> add("variable", entry, local.name(), local));
  }

  /** It has no name, which {@code set_prototype} would give to the function. */
  private static String prototype(FunctionSignature signature) {
    StringJoiner text = new StringJoiner(", ", signature.getReturnType().getName() + " (", ")");
    Stream.of(signature.getArguments())
        .forEach(it -> text.add(it.getDataType().getName() + " " + it.getName()));
    if (signature.hasVarArgs()) {
      text.add("...");
    } else if (signature.getArguments().length == 0) {
      text.add("void");
    }
    return text.toString();
  }

  private void addLabel(Symbol symbol) {
    if (symbol.getSymbolType() == SymbolType.LABEL && isGiven(symbol)) {
      // A label in a function may be in its namespace, which has another name elsewhere.
      boolean isLocal = symbol.getParentNamespace() instanceof Function;
      add("label", symbol.getAddress(), symbol.getName(!isLocal), null);
    }
  }

  /** Analysis finds strings and pointers anywhere, and numbers in tables of jumps. */
  private void addData(Data data) {
    DataType type = data.getDataType();
    Symbol label = data.getPrimarySymbol();
    boolean isPlain =
        Undefined.isUndefined(type)
            || type.getLength() <= 0
            || type instanceof Pointer pointer && pointer.getDataType() == null;
    if (!isPlain && label != null && (isGiven(label) || data.getNumComponents() > 0)) {
      add("data_type", data.getAddress(), TypeLayout.spell(type), null);
    }
  }

  private void addComments(Address address) {
    for (String slot : Listings.COMMENT_SLOTS) {
      String comment = Compat.comment(program.getListing(), address, slot);
      if (comment != null && !COMMENT_OF_ANALYSIS.matcher(comment).matches()) {
        add(slot.toLowerCase(Locale.ROOT), address, comment, null);
      }
    }
  }

  private static boolean isGiven(Symbol symbol) {
    return symbol.getSource() == SourceType.USER_DEFINED
        || symbol.getSource() != SourceType.DEFAULT
            && !NAME_OF_ANALYSIS.matcher(symbol.getName(true)).lookingAt();
  }

  private void add(String kind, Address address, String value, Local local) {
    MemoryBlock block = program.getMemory().getBlock(address);
    if (block == null || !block.isLoaded() || BLOCK_OF_LOADER.matcher(block.getName()).matches()) {
      return;
    }
    // An ELF file's headers lie in a block that is named like those of a file without sections.
    Data data = program.getListing().getDefinedDataContaining(address);
    if (data != null && data.getDataType().getPathName().startsWith("/ELF/")) {
      return;
    }
    Function around = program.getFunctionManager().getFunctionContaining(address);
    String entry = around == null ? null : around.getEntryPoint().toString();
    Integer at =
        around == null || around.getEntryPoint().equals(address)
            ? null
            : bodies.computeIfAbsent(around, Body::new).numberOf(address);
    table.add(new Row(kind, address.toString(), entry, at, value, local));
  }
}
