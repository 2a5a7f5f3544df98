package ghidraguard.project;

import generic.stl.Pair;
import ghidra.app.util.opinion.Loader;
import ghidra.program.model.lang.CompilerSpec;
import ghidraguard.compat.Loadable;
import java.io.File;
import java.util.List;
import java.util.function.Predicate;

/** How to load a file. {@code target} may be null, and {@code options} are its loader's. */
public record Recipe(
    File file, Predicate<Loader> loaders, CompilerSpec target, List<Pair<String, String>> options)
    implements Loadable {
  Recipe with(String option, String value) {
    return new Recipe(
        file, loaders, target, List.of(new Pair<>(Loader.COMMAND_LINE_ARG_PREFIX + option, value)));
  }
}
