package ghidraguard.wire;

import com.google.gson.JsonParseException;
import com.google.gson.JsonParser;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;

/** Reads frames and runs each request on a thread of its own. */
public final class Dispatcher {
  private final Channel channel;
  private final Future<Function<String, Op>> ops;
  private final Map<Long, Request> running = new ConcurrentHashMap<>();
  private final ExecutorService workers = Executors.newCachedThreadPool();
  private final ScheduledThreadPoolExecutor deadlines = new ScheduledThreadPoolExecutor(1);

  /** Requests are accepted at once and wait for {@code ops}, which arrive when Ghidra is up. */
  public Dispatcher(Channel channel, Future<Function<String, Op>> ops) {
    this.channel = channel;
    this.ops = ops;
    deadlines.setRemoveOnCancelPolicy(true);
  }

  /** Serves until the input ends, then ends the JVM. */
  public void serve() {
    Exit.beforeOutOfMemoryExit(this::reportOutOfMemory);
    Thread.setDefaultUncaughtExceptionHandler(
        (thread, thrown) -> Log.INSTANCE.error(thread, "uncaught exception", thrown));
    HeapWatch.start(deadlines);
    HeapSweep.start(deadlines);
    DeadlockWatch.start(deadlines, () -> !running.isEmpty(), this::reportDeadlock);
    read();
  }

  /** The thread that reads a request runs it, so that the answer waits for no other to wake. */
  private void read() {
    for (String line = channel.receive(); line != null; line = channel.receive()) {
      Runnable work = accept(line);
      if (work != null) {
        workers.execute(this::read);
        work.run();
        return;
      }
    }
    if (running.isEmpty()) {
      closeProject();
    }
    Exit.now(0);
  }

  /** Returns the work that a frame asks for, if any. */
  private Runnable accept(String line) {
    Long id = null;
    try {
      Args frame = new Args(JsonParser.parseString(line));
      if (frame.has("cancel")) {
        Optional.ofNullable(running.get(frame.integer("cancel")))
            .ifPresent(request -> request.stop(Kind.CANCELLED));
      } else if (frame.has("proceed")) {
        Optional.ofNullable(running.get(frame.integer("proceed"))).ifPresent(Request::proceed);
      } else {
        id = frame.integer("id");
        return register(id, frame);
      }
    } catch (Failure | JsonParseException | NumberFormatException e) {
      channel.sendError(id, Kind.BAD_ARGUMENT.because("bad frame: %s", Failure.reason(e)));
    }
    return null;
  }

  private Runnable register(long id, Args frame) {
    String op = frame.text("op");
    Request request = new Request(id, frame.object("args"), channel);
    long millis =
        frame.has("timeout_s")
            ? (long) (frame.scalar("timeout_s").getAsDouble() * 1000)
            : Long.MAX_VALUE;
    running.put(id, request);
    Future<?> deadline =
        deadlines.schedule(() -> request.stop(Kind.TIMEOUT), millis, TimeUnit.MILLISECONDS);
    return () -> {
      answer(id, op, request);
      deadline.cancel(false);
    };
  }

  private void answer(long id, String op, Request request) {
    try {
      Unsound.check();
      Object result = find(op).run(request);
      running.remove(id);
      channel.send(id, "ok", result, request.warnings());
    } catch (Throwable thrown) {
      Failure failure = Unsound.fatalIfSo(request.explain(thrown));
      running.remove(id);
      channel.sendError(id, failure);
    }
  }

  private Op find(String name) throws InterruptedException {
    try {
      return Optional.ofNullable(ops.get().apply(name))
          .orElseThrow(() -> Kind.BAD_ARGUMENT.because("unknown op `%s`", name));
    } catch (ExecutionException e) {
      Log.INSTANCE.error(this, "start-up failed", e.getCause());
      throw Kind.ERROR.because("Ghidra did not start: %s", Failure.reason(e.getCause()));
    }
  }

  /** Spares the next user of the project a stale lock file. */
  private void closeProject() {
    if (!ops.isDone()) {
      return;
    }
    try {
      Request request = new Request(0, new Args(null), channel);
      workers.submit(() -> find("close_project").run(request)).get(2, TimeUnit.SECONDS);
    } catch (ExecutionException | InterruptedException | TimeoutException e) {
      Log.INSTANCE.warn(this, "the project was not closed", e);
    }
  }

  private void reportDeadlock() {
    Failure failure = Kind.FATAL.because("Ghidra was deadlocked, and has been stopped");
    running.keySet().forEach(id -> channel.sendError(id, failure));
  }

  private void reportOutOfMemory() {
    Failure failure =
        Kind.OUT_OF_MEMORY.because(
            "Ghidra ran out of memory with a heap of %d MB",
            Runtime.getRuntime().maxMemory() >> 20);
    running.keySet().forEach(id -> channel.sendError(id, failure));
  }
}
