package ghidraguard.project;

import ghidra.framework.client.RepositoryAdapter;
import ghidra.framework.model.Project;
import ghidra.framework.model.ProjectLocator;
import ghidra.framework.project.DefaultProject;
import ghidra.framework.store.LockException;
import ghidra.util.SystemUtilities;
import ghidra.util.xml.XmlUtilities;
import ghidraguard.wire.Failure;
import ghidraguard.wire.Kind;
import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.Field;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Properties;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import utilities.util.FileUtilities;

/** A Ghidra project whose lock this process holds until it is closed. */
final class LockedProject extends DefaultProject {
  private static final String USER = System.getProperty("user.name");
  private static final Pattern OWNER = Pattern.compile("NAME=\"OWNER\"[^>]*VALUE=\"([^\"]+)\"");

  private LockedProject(ProjectLocator locator, boolean resetOwner) throws Exception {
    super(null, locator, resetOwner);
  }

  private LockedProject(ProjectLocator locator) throws IOException, LockException {
    super(null, locator, (RepositoryAdapter) null);
  }

  static Project open(ProjectLocator locator, boolean create) throws Exception {
    try {
      if (!locator.getProjectDir().exists()) {
        if (!create) {
          throw Kind.NOT_FOUND.because("there is no project `%s` yet", locator.getName());
        }
        goBy(USER);
        create(locator);
      }
      if (!locator.getMarkerFile().exists()) {
        Files.createFile(locator.getMarkerFile().toPath());
      }
      goBy(owner(locator));
      repair(locator);
      Project project = new LockedProject(locator, false);
      awaitCleanup();
      return project;
    } catch (LockException e) {
      if (locator.getMarkerFile().getUsableSpace() == 0) {
        throw Kind.GHIDRA_ERROR.because("Ghidra could not write its lock: `TMPDIR` is full");
      }
      throw Kind.BUSY.because(
          "project `%s` is open in another Ghidra%s; close it there and try again",
          locator.getName(), holder(locator));
    }
  }

  /**
   * Ghidra removes left-over copies for saves in the background as it opens a project. On a busy
   * machine it would also get that of a program which we have opened since, whose save then fails.
   */
  private static void awaitCleanup() throws InterruptedException {
    for (Thread thread : Thread.getAllStackTraces().keySet()) {
      if (thread.getName().equals("Database-Item-Cleanup")) {
        thread.join();
      }
    }
  }

  private static void repair(ProjectLocator locator) {
    try {
      Repair.project(locator.getProjectDir().toPath());
    } catch (IOException e) {
      throw Kind.GHIDRA_ERROR.because(
          "the project's index must be mended before it opens, and that failed: %s",
          Failure.reason(e));
    }
  }

  /** Builds the project under another name, so that a crash cannot leave half of one. */
  private static void create(ProjectLocator locator) throws IOException, LockException {
    Files.createDirectories(locator.getProjectDir().toPath().getParent());
    ProjectLocator draft = new ProjectLocator(locator.getLocation(), "ghidra-guard-draft");
    FileUtilities.deleteDir(draft.getProjectDir());
    Files.deleteIfExists(draft.getMarkerFile().toPath());
    new LockedProject(draft).close();
    Files.delete(draft.getMarkerFile().toPath());
    Files.move(draft.getProjectDir().toPath(), locator.getProjectDir().toPath());
  }

  /**
   * Ghidra refuses a project that was made under another user name, as happens in containers. Going
   * by that name, instead of taking the project over, keeps it open to its maker too.
   */
  private static void goBy(String user) throws ReflectiveOperationException {
    System.setProperty("user.name", user);
    Field cachedName = SystemUtilities.class.getDeclaredField("userName");
    cachedName.setAccessible(true);
    cachedName.set(null, null);
  }

  private static String owner(ProjectLocator locator) throws IOException {
    Path properties = locator.getProjectDir().toPath().resolve("project.prp");
    Matcher owner = OWNER.matcher(Files.exists(properties) ? Files.readString(properties) : "");
    return owner.find() ? XmlUtilities.unEscapeElementEntities(owner.group(1)) : USER;
  }

  private static String holder(ProjectLocator locator) {
    Properties lock = new Properties();
    try (InputStream input = Files.newInputStream(locator.getProjectLockFile().toPath())) {
      lock.load(input);
    } catch (IOException e) {
      return "";
    }
    return String.format(
        " (user %s on %s, since %s)",
        lock.get("Username"), lock.get("Hostname"), lock.get("Timestamp"));
  }
}
