package ghidraguard.wire;

/** One operation of the protocol. */
public interface Op {
  /** Returns the result, whose record components become snake-case JSON fields. */
  Object run(Request request) throws Exception;
}
