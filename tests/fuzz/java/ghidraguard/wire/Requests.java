package ghidraguard.wire;

import java.io.InputStream;
import java.io.OutputStream;

/** Makes requests that nobody has sent. */
public final class Requests {
  private static final Channel NOWHERE =
      new Channel(InputStream.nullInputStream(), OutputStream.nullOutputStream());

  private Requests() {}

  public static Request fresh() {
    return new Request(0, new Args(null), NOWHERE);
  }
}
