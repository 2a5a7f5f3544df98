package ghidraguard.edit;

import com.google.gson.JsonElement;
import ghidra.program.model.address.Address;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Program;
import ghidraguard.project.Context;
import ghidraguard.read.Lookup;
import ghidraguard.read.TypeNames;
import ghidraguard.wire.Args;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;

/** Looks at the places that an edit is about, before and after it is made. */
final class Recording {
  /** The decompiler prints such a name as it is. */
  private static final Pattern PLAIN_NAME = Pattern.compile("\\w{1,100}");

  private final Program program;
  private final Lookup lookup;
  private final String base;
  private final List<Watch> watches = new ArrayList<>();
  private Args edit;

  /** The edit shows only in this function's C, and where that is named. Null if not so. */
  private Function confinedTo;

  private final Set<String> mentions = new TreeSet<>();

  private record Watch(
      String subject, String place, Facts facts, Map<String, JsonElement> before) {}

  Recording(Context context, Args edit) {
    program = context.program();
    lookup = Lookup.on(context.program());
    base = program.getImageBase().toString();
    this.edit = edit;
    watchPlaces();
    noteNames();
  }

  Step finish(String detail) {
    List<Step.Change> changes = new ArrayList<>();
    watches.forEach(watch -> compare(watch, changes));
    noteNames();
    boolean isKnown =
        confinedTo != null
            && !confinedTo.isInline()
            && mentions.stream().allMatch(PLAIN_NAME.asMatchPredicate());
    return new Step(edit.json(), detail, base, changes, isKnown ? mentions : null);
  }

  void watchType(String path) {
    watch("type", path, ShownFacts.type(program, path));
  }

  private void watchPlaces() {
    switch (edit.text("kind")) {
      case "rename_function" -> watch("symbol", confine("target").getEntryPoint());
      case "rename_data" ->
          watch("symbol", pin("address", lookup.target(edit.text("address")).address()));
      case "set_namespace" -> watch("symbol", inMemory("target"));
      case "set_comment" -> {
        Address address = ListingEdits.commentAddress(program, inMemory("address"));
        confinedTo = program.getFunctionManager().getFunctionContaining(address);
        watch("comment", address);
      }
      case "set_prototype" -> {
        watch("symbol", confine("target").getEntryPoint());
        watchFunction(confinedTo);
      }
      case "rename_variable", "set_variable_type" -> watchFunction(confine("function"));
      case "fill_struct" -> watchFunction(function("function"));
      case "set_function_attributes" -> watchFunction(function("target"));
      case "struct_field" -> watchMembers("struct");
      case "enum_member" -> watchMembers("enum");
      case "delete_type" -> watchType(TypeNames.resolve(program, edit.text("type")).getPathName());
      case "apply_type", "create_function", "disassemble", "clear_code" -> {
        Address start = pinRange(inMemory("address"));
        watch("listing", start.toString(), ShownFacts.listing(program, start));
      }
      case "patch_bytes" -> {
        Address start = inMemory("address");
        watch(
            "bytes",
            start.toString(),
            ShownFacts.bytes(program, start, CodeEdits.bytes(edit.text("hex")).length));
      }
      case "add_memory_block" -> {
        Address start = pinRange(pin("address", lookup.anywhere(edit.text("address"))));
        watch("memory", start.toString(), ShownFacts.block(program, start));
      }
      case "set_image_base" -> {
        pin("address", lookup.anywhere(edit.text("address")));
        watch("image", "", ShownFacts.image(program));
      }
      default -> {
        // Which types a definition is about shows only once it has been parsed.
      }
    }
  }

  private static void compare(Watch watch, List<Step.Change> changes) {
    Map<String, JsonElement> after = watch.facts().read();
    Set<String> fields = new TreeSet<>(after.keySet());
    fields.addAll(watch.before().keySet());
    fields.removeIf(field -> Objects.equals(watch.before().get(field), after.get(field)));
    if (watch.facts() instanceof Facts.Writable facts) {
      // Unchanged, but needed to make the edit again if the one that made them is undone.
      fields.addAll(fields.stream().map(facts::support).filter(Objects::nonNull).toList());
    }
    for (String field : fields) {
      changes.add(
          new Step.Change(
              watch.subject(), watch.place(), field, watch.before().get(field), after.get(field)));
    }
  }

  private void noteNames() {
    if (confinedTo != null) {
      Function target = original(confinedTo);
      mentions.add(target.getName());
      Address[] thunks = target.getFunctionThunkAddresses(true);
      for (Address thunk : thunks == null ? new Address[0] : thunks) {
        mentions.add(program.getFunctionManager().getFunctionAt(thunk).getName());
      }
    }
  }

  private void watchMembers(String field) {
    watchType(TypeNames.base(TypeNames.resolve(program, edit.text(field))).getPathName());
  }

  private void watchFunction(Function function) {
    watch("function", original(function).getEntryPoint());
  }

  private void watch(String subject, Address address) {
    watch(subject, address.toString(), Facts.writable(program, subject, address));
  }

  private void watch(String subject, String place, Facts facts) {
    watches.add(new Watch(subject, place, facts, facts.read()));
  }

  /** A thunk has the signature of the function that it leads to. */
  private static Function original(Function function) {
    return function.isThunk() ? function.getThunkedFunction(true) : function;
  }

  private Function confine(String field) {
    confinedTo = function(field);
    return confinedTo;
  }

  private Function function(String field) {
    Function function = lookup.function(edit.text(field));
    pin(field, function.getEntryPoint());
    return function;
  }

  private Address inMemory(String field) {
    return pin(field, lookup.inMemory(edit.text(field)));
  }

  private Address pinRange(Address start) {
    if (edit.has("end")) {
      pin("end", lookup.end(edit.text("end"), start));
    }
    if (edit.has("size")) {
      edit = edit.with("size", lookup.size(edit.text("size"), start));
    }
    return start;
  }

  /** A name may be gone by the time that the edit is made again. */
  private Address pin(String field, Address address) {
    edit = edit.with(field, address);
    return address;
  }
}
