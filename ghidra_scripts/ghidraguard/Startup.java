package ghidraguard;

import ghidra.GhidraJarApplicationLayout;
import ghidra.app.util.demangler.gnu.GnuDemanglerOptions;
import ghidra.framework.Application;
import ghidra.framework.ApplicationConfiguration;
import ghidra.framework.HeadlessGhidraApplicationConfiguration;
import ghidra.util.Msg;
import ghidraguard.wire.Log;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.net.Proxy;
import java.net.ProxySelector;
import java.net.SocketAddress;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;

/** Brings Ghidra up without a window, from the single jar or the install on the class path. */
final class Startup {
  private static final int PROTOCOL = 1;

  record Hello(int protocol, String ghidra, String java, boolean decompiler) {}

  private Startup() {}

  static void initializeGhidra() {
    Msg.setErrorLogger(Log.INSTANCE);
    ProxySelector.setDefault(new NoNetwork());

    // Threads do not wait for this cache's lock, so of two analyses one could lose its prototypes.
    System.setProperty("pdb.cache.enabled", "false");
    ApplicationConfiguration configuration = new HeadlessGhidraApplicationConfiguration();
    configuration.setInitializeLogging(false);
    try {
      if (Startup.class.getResource("/_Root/Ghidra/application.properties") == null) {
        Install.initialize(configuration);
        return;
      }
      Application.initializeApplication(new GhidraJarApplicationLayout(), configuration);
      makeExecutable("Decompiler", "decompile");
      makeExecutable("DemanglerGnu", GnuDemanglerOptions.GNU_DEMANGLER_V2_24);
      makeExecutable("DemanglerGnu", GnuDemanglerOptions.GNU_DEMANGLER_DEFAULT);
    } catch (IOException | ReflectiveOperationException e) {
      throw new IllegalStateException(e);
    }
  }

  /** Ghidra copies a program out of its jar and then calls chmod, which the sandbox refuses. */
  private static void makeExecutable(String module, String name) throws IOException {
    Path program;
    try {
      program = Application.getOSFile(module, name).toPath();
    } catch (FileNotFoundException e) {
      return;
    }
    if (!Files.isExecutable(program)) {
      byte[] content = Files.readAllBytes(program);
      Files.delete(program);
      Files.createFile(
          program,
          PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
      Files.write(program, content);
    }
  }

  static Hello hello() {
    return new Hello(
        PROTOCOL,
        Application.getApplicationVersion(),
        System.getProperty("java.version"),
        hasDecompiler());
  }

  private static boolean hasDecompiler() {
    try {
      return Application.getOSFile("Decompiler", "decompile").canExecute();
    } catch (FileNotFoundException e) {
      return false;
    }
  }

  /** Keeps analyzers away from symbol servers on systems that have no sandbox to do so. */
  private static final class NoNetwork extends ProxySelector {
    @Override
    public List<Proxy> select(URI uri) {
      throw new IllegalArgumentException("the engine makes no network connections");
    }

    @Override
    public void connectFailed(URI uri, SocketAddress address, IOException cause) {
      // No proxy is ever offered, so none can fail.
    }
  }
}
