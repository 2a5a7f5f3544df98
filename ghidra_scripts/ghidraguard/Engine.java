package ghidraguard;

import ghidraguard.wire.Channel;
import ghidraguard.wire.Dispatcher;
import ghidraguard.wire.Op;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.InputStream;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** Serves Ghidra to the parent process over standard input and output; see docs/engine.md. */
public final class Engine {
  private Engine() {}

  /** Runs until the input ends. */
  public static void main(String[] unused) {
    Channel channel = new Channel(System.in, new FileOutputStream(FileDescriptor.out));
    // Nothing but frames may use the pipes, whatever Ghidra or a script prints or reads.
    System.setOut(System.err);
    System.setIn(InputStream.nullInputStream());

    CompletableFuture<Function<String, Op>> ops =
        CompletableFuture.supplyAsync(
            () -> {
              Startup.initializeGhidra();
              return new Ops()::find;
            });
    new Dispatcher(channel, ops).serve();
  }
}
