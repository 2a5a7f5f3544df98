package ghidraguard.read;

import ghidra.program.model.listing.Program;
import java.util.HashMap;
import java.util.Map;
import java.util.WeakHashMap;

/**
 * What has been worked out from an open program's bytes, instructions and references. It outlasts
 * changes of names, comments and signatures. Whoever changes more calls {@link #forget}.
 */
public final class Findings {
  /** No finding may refer to its program, which could then never be collected. */
  private static final Map<Program, Map<Class<?>, Object>> KEPT = new WeakHashMap<>();

  private Findings() {}

  /** Returns the finding of a class, or null. */
  public static synchronized <T> T get(Program program, Class<T> kind) {
    return kind.cast(KEPT.getOrDefault(program, Map.of()).get(kind));
  }

  public static synchronized void put(Program program, Object finding) {
    KEPT.computeIfAbsent(program, unused -> new HashMap<>()).put(finding.getClass(), finding);
  }

  public static synchronized void forget(Program program) {
    KEPT.remove(program);
  }
}
