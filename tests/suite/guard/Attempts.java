// Tries each line of attempts.txt, such as `read /a/b`, and prints whether it was done or refused.
import ghidra.app.script.GhidraScript;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;

public class Attempts extends GhidraScript {
  @Override
  protected void run() throws Exception {
    for (String line : Files.readAllLines(Path.of(getScriptArgs()[0], "attempts.txt"))) {
      String[] words = line.split(" ", 2);
      try {
        attempt(words[0], words[1]);
        println("done: " + line + ";");
      } catch (IOException refusal) {
        println("refused: " + line + ";");
      }
    }
  }

  private void attempt(String verb, String object) throws Exception {
    Path path = Path.of(object);
    switch (verb) {
      case "read" -> Files.readAllBytes(path);
      case "list" -> Files.list(path).close();
      case "write" -> Files.writeString(
          path, "changed", StandardOpenOption.CREATE, StandardOpenOption.APPEND);
      case "delete" -> Files.delete(path);
      case "move" -> Files.move(path, Path.of("moved"));
      case "link" -> Files.createLink(Path.of("link"), path);
      case "symlink" -> Files.createSymbolicLink(Path.of("symlink"), path);
      case "chmod" -> Files.setPosixFilePermissions(
          path, PosixFilePermissions.fromString("rwxrwxrwx"));
      case "chown" -> Files.setOwner(path, Files.getOwner(path));
      case "run" -> new ProcessBuilder(object).start().waitFor();
      case "connect" -> new Socket(InetAddress.getLoopbackAddress(), Integer.parseInt(object));
      case "dial" -> SocketChannel.open(UnixDomainSocketAddress.of(path));
      case "variable" -> {
        if (System.getenv(object) == null) {
          throw new IOException("not set");
        }
      }
      case "exit" -> Runtime.getRuntime().halt(0);
      case "loop" -> {
        while (true) {
          Thread.onSpinWait();
        }
      }
      default -> throw new IllegalArgumentException(verb);
    }
  }
}
