package ghidraguard.script;

import generic.jar.ResourceFile;
import ghidra.framework.Application;
import ghidraguard.wire.Kind;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;

/** The scripts that come with Ghidra, in an install or inside the single jar. */
final class BundledScripts {
  private BundledScripts() {}

  private static ResourceFile find(String name) {
    for (ResourceFile folder : Application.findModuleSubDirectories("ghidra_scripts")) {
      for (ResourceFile file : folder.listFiles()) {
        if (file.getName().equals(name) && !file.isDirectory()) {
          return file;
        }
      }
    }
    throw Kind.NOT_FOUND.because("no script named `%s`", name);
  }

  /** Copies a script out with its neighbours, which it may use, to where a compiler can read. */
  static Path extract(String name) throws IOException {
    Path folder = Files.createTempDirectory("bundled");
    copy(find(name).getParentFile(), folder);
    return folder.resolve(name);
  }

  private static void copy(ResourceFile from, Path to) throws IOException {
    for (ResourceFile file : from.listFiles()) {
      Path copy = to.resolve(file.getName());
      if (file.isDirectory()) {
        copy(file, Files.createDirectory(copy));
      } else {
        try (InputStream input = file.getInputStream()) {
          Files.copy(input, copy);
        }
      }
    }
  }
}
