package ghidraguard.wire;

import java.util.Locale;
import java.util.Optional;
import java.util.regex.Pattern;

/** Finds the class that a name in the protocol stands for. */
public final class ByName {
  /** Nothing else may reach the class loader, and no two names may mean one class. */
  private static final Pattern NAME = Pattern.compile("[a-z]([a-z0-9]|_(?=[a-z])){0,63}");

  private static final Pattern INITIAL = Pattern.compile("(?:^|_)(.)");

  private ByName() {}

  /** Makes a {@code TwoWords} for {@code two_words}, if the package has one of that type. */
  public static <T> Optional<T> create(Class<T> type, String inPackage, String name) {
    if (!NAME.matcher(name).matches()) {
      return Optional.empty();
    }
    String camel = INITIAL.matcher(name).replaceAll(it -> it.group(1).toUpperCase(Locale.ROOT));
    try {
      Class<?> found = Class.forName(inPackage + "." + camel, false, type.getClassLoader());
      return type.isAssignableFrom(found) && !found.isInterface()
          ? Optional.of(type.cast(found.getConstructor().newInstance()))
          : Optional.empty();
    } catch (ClassNotFoundException | NoClassDefFoundError e) {
      // The second is how a file system that ignores case says it.
      return Optional.empty();
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException("cannot make a " + camel, e);
    }
  }
}
