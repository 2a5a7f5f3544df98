package ghidraguard.edit;

import ghidra.program.model.address.Address;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Program;
import ghidraguard.read.Lookup;
import ghidraguard.read.Thunks;
import ghidraguard.read.TypeNames;
import ghidraguard.wire.Args;
import java.util.ArrayList;
import java.util.List;

/** Looks at the places that an edit is about, before and after it is made. */
public final class Recording {
  private final Program program;
  private final Lookup lookup;
  private final String base;
  private final List<Watch> watches = new ArrayList<>();
  private final Reach reach;
  private Args edit;
  private Address place;

  Recording(Edit kind, Args edit) {
    program = kind.program;
    lookup = kind.lookup;
    base = program.getImageBase().toString();
    this.edit = edit;
    reach = new Reach(program);
    if (!(kind instanceof Edit.ByValues)) {
      reach.giveUp();
    }
    kind.record(this, edit);
  }

  Step finish(int index, String detail) {
    List<Step.Change> changes = watches.stream().flatMap(it -> it.changes().stream()).toList();
    return new Step(index, edit.json(), detail, base, changes);
  }

  /** Returns the entry of the function that holds the first place that was pinned, or null. */
  String editedFunction() {
    Function function =
        place == null ? null : program.getFunctionManager().getFunctionContaining(place);
    return function == null ? null : function.getEntryPoint().toString();
  }

  /** Returns what the finished step can have altered, or null if that can be anything. */
  Reach.Report reach(Step step) {
    return reach.after(step.changes());
  }

  /** Records an address in place of a field's text: a name may be gone when the step is redone. */
  public Address pin(String field, Address address) {
    if (!Replay.ADDRESS_FIELDS.contains(field)) {
      throw new IllegalArgumentException(field + " would not move with the image");
    }
    edit = edit.with(field, address);
    place = place == null ? address : place;
    return address;
  }

  /** Finds and pins the function that a field names. */
  public Function function(String field) {
    Function function = lookup.function(edit.text(field));
    pin(field, function.getEntryPoint());
    return function;
  }

  /** Finds and pins the address that a field names. */
  public Address inMemory(String field) {
    return pin(field, lookup.inMemory(edit.text(field)));
  }

  /** Pins {@code end} and {@code size}, where given. */
  public void pinRange(Address start) {
    if (edit.has("end")) {
      pin("end", lookup.end(edit.text("end"), start));
    }
    if (edit.has("size")) {
      edit = edit.with("size", lookup.size(edit.text("size"), start));
    }
  }

  public void watchSymbol(Address address) {
    watch("symbol", address);
  }

  public void watchComments(Address address) {
    watch("comment", address);
  }

  public void watchEquates(Address address) {
    watch("equate", address);
  }

  /** A thunk has the signature of the function that it leads to, so that one is watched. */
  public void watchFunction(Function function) {
    watch("function", Thunks.past(function).getEntryPoint());
  }

  /** Also watches the function's class, which is what types its {@code this}. */
  public void watchVariables(Function function) {
    watchSymbol(Thunks.past(function).getEntryPoint());
    watchFunction(function);
  }

  public void watchType(String path) {
    watch(Watch.TYPE, path, ShownFacts.type(program, path));
  }

  /** Watches the type that a field names, behind any typedef. */
  public void watchMembers(String field) {
    watchType(TypeNames.base(TypeNames.resolve(program, edit.text(field))).getPathName());
  }

  private void watch(String subject, Address address) {
    reach.watch(subject, address);
    watch(subject, address.toString(), Facts.writable(program, subject, address));
  }

  /** Watches facts that the history shows, but that only a snapshot brings back. */
  public void watch(String subject, String place, Facts facts) {
    watches.add(new Watch(subject, place, facts));
  }
}
