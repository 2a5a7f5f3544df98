package ghidraguard;

import generic.jar.ResourceFile;
import ghidra.GhidraApplicationLayout;
import ghidra.app.plugin.core.datamgr.util.DataTypeArchiveUtility;
import ghidra.framework.Application;
import ghidra.framework.ApplicationConfiguration;
import ghidra.framework.store.db.PackedDatabase;
import ghidra.program.model.lang.LanguageDescription;
import ghidra.program.util.DefaultLanguageService;
import java.io.File;
import java.io.IOException;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Runs Ghidra from an unpacked release, which it can read but not write. */
final class Install {
  private static final String CLASS_PATH = "java.class.path";

  private Install() {}

  static void initialize(ApplicationConfiguration configuration)
      throws IOException, ReflectiveOperationException {
    Layout layout = new Layout();
    // Ghidra looks for its loaders and analyzers in these jars, unless it dislikes their paths.
    String real = System.getProperty(CLASS_PATH);
    System.setProperty(CLASS_PATH, System.getProperty("ghidraguard.search_path", real));
    Application.initializeApplication(layout, configuration);
    System.setProperty(CLASS_PATH, real);
    copyTypeArchivesThatNeedLocks();
    keepCompiledProcessors();
  }

  /** Without the file {@code .dbDirLock} above it, an archive opens only with a lock beside it. */
  private static void copyTypeArchivesThatNeedLocks() throws IOException {
    Path copies = Application.getUserTempDirectory().toPath().resolve("archives");
    for (Map.Entry<String, ResourceFile> archive :
        DataTypeArchiveUtility.GHIDRA_ARCHIVES.entrySet()) {
      if (!PackedDatabase.isReadOnlyPDBDirectory(archive.getValue().getParentFile())) {
        Path original = archive.getValue().getFile(false).toPath();
        Path copy = copies.resolve(archive.getKey());
        Files.createDirectories(copies);
        Files.write(copy, Files.readAllBytes(original));
        archive.setValue(new ResourceFile(copy.toFile()));
      }
    }
  }

  /**
   * Ghidra compiles a processor again if the source looks newer, as it does after a plain copy, and
   * the file looks writable, as it does in the sandbox.
   */
  private static void keepCompiledProcessors() throws ReflectiveOperationException {
    for (LanguageDescription language :
        DefaultLanguageService.getLanguageService().getLanguageDescriptions(true)) {
      // Ghidra 12.2 has no such methods, and finds out by trying to write.
      try {
        Class<?> type = language.getClass();
        ResourceFile compiled = (ResourceFile) type.getMethod("getSlaFile").invoke(language);
        Method set = type.getDeclaredMethod("setSlaFile", ResourceFile.class);
        set.setAccessible(true);
        set.invoke(language, new ReadOnly(compiled.getFile(false)));
      } catch (NoSuchMethodException e) {
        continue;
      }
    }
  }

  private static final class ReadOnly extends ResourceFile {
    ReadOnly(File file) {
      super(file);
    }

    @Override
    public boolean canWrite() {
      return false;
    }
  }

  /** The user's extensions are in the real home, and this JVM has one of its own. */
  private static final class Layout extends GhidraApplicationLayout {
    Layout() throws IOException {}

    @Override
    protected List<ResourceFile> findExtensionInstallationDirectories() {
      List<ResourceFile> folders = new ArrayList<>(super.findExtensionInstallationDirectories());
      String users = System.getProperty("ghidraguard.extensions");
      if (users != null) {
        folders.add(new ResourceFile(users));
      }
      return folders;
    }
  }
}
