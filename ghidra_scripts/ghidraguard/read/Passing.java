package ghidraguard.read;

import ghidra.program.model.data.DataType;
import ghidra.program.model.data.PointerDataType;
import ghidra.program.model.lang.PrototypeModel;
import ghidra.program.model.listing.Program;
import ghidra.program.model.listing.VariableStorage;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;

/** Where a calling convention puts a function's result and its arguments. */
public record Passing(VariableStorage result, List<VariableStorage> arguments) {
  /** Asks about a function of these types. */
  public static Passing of(
      Program program, PrototypeModel model, DataType result, List<DataType> arguments) {
    DataType[] types =
        Stream.concat(Stream.of(result), arguments.stream()).toArray(DataType[]::new);
    List<VariableStorage> places = List.of(model.getStorageLocations(program, types, false));
    return new Passing(places.get(0), places.subList(1, places.size()));
  }

  /** Asks about a function that takes so many pointers, and returns one. */
  public static Passing ofPointers(Program program, PrototypeModel model, int count) {
    DataType pointer = new PointerDataType(program.getDataTypeManager());
    return of(program, model, pointer, Collections.nCopies(count, pointer));
  }
}
