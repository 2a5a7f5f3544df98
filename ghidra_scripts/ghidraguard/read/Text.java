package ghidraguard.read;

/** A string in the program. */
public record Text(String address, int length, String value) {}
