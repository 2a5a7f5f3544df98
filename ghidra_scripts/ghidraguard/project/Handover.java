package ghidraguard.project;

import ghidra.framework.model.DomainFile;
import ghidra.framework.model.DomainFolder;
import ghidra.program.model.listing.Program;
import ghidra.util.InvalidNameException;
import ghidra.util.exception.FileInUseException;
import ghidra.util.task.TaskMonitor;
import ghidraguard.wire.Failure;
import ghidraguard.wire.Kind;
import java.io.IOException;
import java.util.List;

/**
 * Puts a new program into the project so that a crash at any point leaves the old one or the new.
 * The file's name says how far it got: being written, written, in place.
 */
final class Handover {
  private static final String SAVING = ".guard-saving";
  private static final String SAVED = ".guard-saved";

  private Handover() {}

  static boolean isTemporary(String name) {
    return name.endsWith(SAVING) || name.endsWith(SAVED);
  }

  /** Writes the program beside its future place. It must be closed before {@link #finish}. */
  static DomainFile begin(DomainFolder folder, String name, Program program) throws Exception {
    try {
      deleteIfPresent(folder, name + SAVING);
      deleteIfPresent(folder, name + SAVED);
      return checked(folder.createFile(name + SAVING, program, TaskMonitor.DUMMY));
    } catch (IOException e) {
      throw failed(e);
    }
  }

  static void finish(DomainFile written, String name) throws InvalidNameException {
    try {
      putInPlace(checked(written.setName(name + SAVED)));
    } catch (IOException e) {
      throw failed(e);
    }
  }

  static void remove(DomainFile file) {
    try {
      file.delete();
    } catch (IOException e) {
      throw failed(e);
    }
  }

  /** Completes or discards what a crash interrupted. */
  static void recover(List<DomainFile> files) throws IOException, InvalidNameException {
    for (DomainFile file : files) {
      if (file.getName().endsWith(SAVING)) {
        file.delete();
      } else if (file.getName().endsWith(SAVED)) {
        putInPlace(file);
      }
    }
  }

  private static void putInPlace(DomainFile saved) throws IOException, InvalidNameException {
    String name = saved.getName().substring(0, saved.getName().length() - SAVED.length());
    try {
      deleteIfPresent(saved.getParent(), name);
    } catch (FileInUseException e) {
      // The caller is told that nothing was replaced, so a later recovery must not do it either.
      // After any other failure the old file may be gone, though Ghidra still lists it.
      discard(saved);
      throw e;
    }
    checked(saved.setName(name));
  }

  /** If it stays, the next opening puts it in place. So nothing may happen to the old one first. */
  private static void discard(DomainFile saved) throws IOException {
    try {
      saved.delete();
    } catch (FileInUseException e) {
      throw new IOException("a folder could not be renamed", e);
    }
  }

  /**
   * Ghidra does not report a failure to write the file that describes a program. Version 12 even
   * remembers the content type that it meant to write, so only the class tells.
   */
  private static DomainFile checked(DomainFile file) throws IOException {
    if (file == null || !Program.class.isAssignableFrom(file.getDomainObjectClass())) {
      throw new IOException("a property file was cut off");
    }
    return file;
  }

  /** After a failed write Ghidra's index is untrue to the disk, until {@link Repair} has run. */
  private static Failure failed(IOException cause) {
    if (cause instanceof FileInUseException) {
      return Kind.GHIDRA_ERROR.because(
          "Ghidra could not write to the project: %s, or its folder cannot be renamed",
          Failure.reason(cause));
    }
    return Kind.FATAL.because(
        "Ghidra could not write to the project, whose disk may be full: %s", Failure.reason(cause));
  }

  private static void deleteIfPresent(DomainFolder folder, String name) throws IOException {
    DomainFile file = folder.getFile(name);
    if (file != null) {
      file.delete();
    }
  }
}
