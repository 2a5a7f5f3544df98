package ghidraguard.compat;

import generic.stl.Pair;
import ghidra.app.util.opinion.Loader;
import ghidra.program.model.lang.CompilerSpec;
import java.io.File;
import java.util.List;
import java.util.function.Predicate;

/** What {@link Compat#load} needs to know. */
public interface Loadable {
  File file();

  Predicate<Loader> loaders();

  CompilerSpec target();

  List<Pair<String, String>> options();
}
