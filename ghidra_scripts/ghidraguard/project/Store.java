package ghidraguard.project;

import ghidra.framework.model.DomainFile;
import ghidra.framework.model.DomainFolder;
import ghidra.framework.model.DomainObject;
import ghidra.framework.model.Project;
import ghidra.framework.model.ProjectLocator;
import ghidra.util.exception.UsrException;
import ghidra.util.task.TaskMonitor;
import ghidraguard.wire.Args;
import ghidraguard.wire.Failure;
import ghidraguard.wire.Kind;
import ghidraguard.wire.Request;
import ghidraguard.wire.WriteErrors;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;

/** The project's files: what programs there are, and what they are called. */
public final class Store {
  private volatile Project project;

  /**
   * Reading a file's metadata opens its database, so it is kept until the file is written again.
   */
  private final Map<String, Map<String, String>> metadata = new ConcurrentHashMap<>();

  /** A program as its file describes it. */
  public record Entry(
      String name,
      String stamp,
      String internalName,
      String md5,
      String sha256,
      String origin,
      String furtherOrigins,
      String sourceMd5,
      String processor,
      String cspec,
      boolean complete,
      String revision,
      String lastJournaled) {}

  /** Opens the project and takes its lock. */
  public synchronized void open(Request request) throws Exception {
    Args args = request.args();
    ProjectLocator locator;
    try {
      locator = new ProjectLocator(args.text("location"), args.text("name"));
    } catch (IllegalArgumentException e) {
      throw Kind.BAD_ARGUMENT.because("Ghidra refuses the project's path: %s", Failure.reason(e));
    }
    if (project != null) {
      if (!project.getProjectLocator().equals(locator)) {
        throw Kind.BUSY.because("project `%s` is still open", project.getName());
      }
      return;
    }
    Project opened = LockedProject.open(locator, args.flag("create"));
    try {
      Handover.recover(files(opened.getProjectData().getRootFolder()));
    } catch (Exception e) {
      opened.close();
      throw e;
    }
    project = opened;
  }

  /** Lists the programs by name. */
  public List<Entry> list() {
    List<Entry> entries = new ArrayList<>();
    Map<String, DomainFile> files = programsByName();
    files.forEach((name, file) -> entries.add(describe(name, file)));
    metadata
        .keySet()
        .retainAll(files.values().stream().map(Store::lastWritten).collect(Collectors.toSet()));
    return entries;
  }

  synchronized void close() {
    if (project != null) {
      project.close();
      project = null;
    }
  }

  boolean isOpen() {
    return project != null;
  }

  /** Returns the project path of the program of that name, or the one that it would be given. */
  String pathOf(String name) {
    if (isProgram(root().getFile(name))) {
      return "/" + name;
    }
    DomainFile nested = programsByName().get(name);
    if (nested != null) {
      return nested.getPathname();
    }
    // One spelling for each program, or a rule about its name could be sidestepped.
    if (name.isEmpty() || name.contains("/")) {
      throw unknown(name);
    }
    return "/" + name;
  }

  /** Returns the program at a project path, or null. */
  DomainFile programAt(String path) {
    DomainFile file = root().getProjectData().getFile(path);
    return isProgram(file) ? file : null;
  }

  DomainFolder root() {
    Project open = project;
    if (open == null) {
      throw Kind.NOT_FOUND.because("no project is open");
    }
    return open.getProjectData().getRootFolder();
  }

  /** Returns the folder in which a file's database lies. */
  Path placeOf(DomainFile file) throws IOException {
    Path store = project.getProjectLocator().getProjectDir().toPath().toRealPath().resolve("idata");
    ItemIndex index = new ItemIndex(store);
    return index.idAt(file.getPathname()).map(index::database).orElse(store);
  }

  int fileCount() {
    return files(root()).size();
  }

  /** Returns text that changes whenever what is in the file does. */
  String revision(DomainFile file) {
    return Objects.requireNonNullElse(Unsaved.revisionOf(file, metadata(file)), lastWritten(file));
  }

  Receipt receipt(DomainFile file) {
    return Receipt.in(file, metadata(file));
  }

  /** For a file that has been opened. If it was listed as unreadable, no rule saw its origins. */
  void checkListedWhole(DomainFile file) {
    if (Map.of().equals(metadata.get(lastWritten(file)))) {
      throw Kind.FATAL.because("Ghidra had failed to read the facts of `%s`", file.getName());
    }
  }

  private Map<String, String> metadata(DomainFile file) {
    return metadata.computeIfAbsent(lastWritten(file), unused -> readMetadata(file));
  }

  /**
   * Ghidra gives no facts when it fails to read them, as when its temporary folder is full. The
   * program would then seem to have lost its identity and origins. Opening it tells why.
   */
  private Map<String, String> readMetadata(DomainFile file) {
    Map<String, String> facts = file.getMetadata();
    if (!facts.isEmpty()) {
      return facts;
    }
    try {
      DomainObject opened =
          file.getReadOnlyDomainObject(this, DomainFile.DEFAULT_VERSION, TaskMonitor.DUMMY);
      try {
        return opened.getMetadata();
      } finally {
        opened.release(this);
      }
    } catch (IOException | UsrException | RuntimeException e) {
      String cause = WriteErrors.in(e);
      if (cause != null || file.isOpen()) {
        // The caller must not go on with an older list, or use a program that has no origins.
        throw Kind.FATAL.because(
            "Ghidra could not read `%s`: %s",
            file.getName(), cause == null ? Failure.reason(e) : cause);
      }
      // It is damaged, or of a newer Ghidra. The other programs are still to be listed.
      return facts;
    }
  }

  private static String lastWritten(DomainFile file) {
    return file.getFileID() + "-" + file.getLastModifiedTime();
  }

  static Failure unknown(String name) {
    return Kind.NOT_FOUND.because("no program named `%s`; see list_programs", name);
  }

  private Map<String, DomainFile> programsByName() {
    Map<String, List<DomainFile>> namesakes =
        files(root()).stream()
            .filter(Store::isProgram)
            .collect(Collectors.groupingBy(DomainFile::getName));
    Map<String, DomainFile> programs = new TreeMap<>();
    namesakes.forEach(
        (name, files) ->
            files.forEach(
                file ->
                    programs.put(
                        files.size() == 1 ? name : file.getPathname().substring(1), file)));
    return programs;
  }

  private Entry describe(String name, DomainFile file) {
    Map<String, String> facts = metadata(file);
    String md5 = facts.get("Executable MD5");
    return new Entry(
        name,
        facts.get(Provenance.STAMP),
        facts.getOrDefault("Program Name", file.getName()),
        md5,
        facts.get("Executable SHA256"),
        facts.get(Provenance.ORIGIN),
        facts.get(Provenance.FURTHER_ORIGINS),
        facts.getOrDefault(Provenance.SOURCE_MD5, md5),
        facts.getOrDefault("Language ID", "").split(" ", 2)[0],
        facts.get("Compiler ID"),
        !Boolean.parseBoolean(facts.get(Provenance.CUT_SHORT)),
        revision(file),
        Unsaved.lastSaved(facts));
  }

  private static boolean isProgram(DomainFile file) {
    return file != null
        && "Program".equals(file.getContentType())
        && !Handover.isTemporary(file.getName());
  }

  private static List<DomainFile> files(DomainFolder folder) {
    List<DomainFile> files = new ArrayList<>(List.of(folder.getFiles()));
    for (DomainFolder child : folder.getFolders()) {
      files.addAll(files(child));
    }
    return files;
  }
}
