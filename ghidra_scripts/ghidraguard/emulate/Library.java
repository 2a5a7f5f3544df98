package ghidraguard.emulate;

import java.util.HashMap;
import java.util.Map;
import java.util.function.ToLongFunction;

/** Models of the functions of libc and Windows that deal only with memory and strings. */
final class Library {
  private static final Map<String, Model> MODELS = new HashMap<>();

  /** {@code popped} is how many arguments it takes off the stack on 32-bit Windows. */
  private record Model(ToLongFunction<Call> body, int popped) {}

  static {
    MemoryFunctions.define();
    StringFunctions.define();
    CharacterFunctions.define();
    Format.define();
  }

  private Library() {}

  /** Defines a function of C under each of some names, which spaces separate. */
  static void define(String names, ToLongFunction<Call> body) {
    defineWindows(names, 0, body);
  }

  static void defineWindows(String names, int arguments, ToLongFunction<Call> body) {
    for (String name : names.split(" ")) {
      MODELS.put(name, new Model(body, arguments));
    }
  }

  /** Platforms differ in the underscores that they put first. */
  private static Model model(String name) {
    return MODELS.get(name.replaceFirst("^_+", ""));
  }

  static boolean has(String name) {
    return model(name) != null;
  }

  /** Runs a function that it {@link #has}, and returns to its caller. */
  static void run(String name, Walk walk) {
    Model model = model(name);
    Call call = new Call(walk, name);
    long result = model.body.applyAsLong(call);
    walk.machine.convention.result.set(result, call.unknownResult, 0);
    walk.returnFromImport(walk.machine.platform == Platform.X86 ? model.popped * call.wordSize : 0);
  }
}
