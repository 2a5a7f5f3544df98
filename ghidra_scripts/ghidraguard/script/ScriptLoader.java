package ghidraguard.script;

import generic.jar.ResourceFile;
import ghidra.app.script.GhidraScript;
import ghidra.app.script.GhidraScriptProvider;
import ghidra.app.script.GhidraScriptUtil;
import ghidraguard.wire.Kind;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.PrintWriter;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.tools.JavaCompiler;
import javax.tools.ToolProvider;

/**
 * Makes a script from its source. Java is compiled directly: Ghidra's own way starts an OSGi
 * framework and builds the script's whole folder, which takes several times as long.
 */
final class ScriptLoader {
  private static final Pattern PACKAGE =
      Pattern.compile("^\\s*package\\s+([\\w.]+)\\s*;", Pattern.MULTILINE);

  /** Signs of a script that needs Ghidra's script manager after all. */
  private static final Pattern USES_OTHER_SCRIPTS = Pattern.compile("runScript|GhidraScriptUtil");

  private ScriptLoader() {}

  static GhidraScript load(Path file, PrintWriter output) throws Exception {
    ResourceFile resource = new ResourceFile(file.toFile());
    String source = new String(Files.readAllBytes(file), StandardCharsets.UTF_8);
    boolean java = resource.getName().endsWith(".java");
    if (!java || USES_OTHER_SCRIPTS.matcher(source).find()) {
      GhidraScriptUtil.acquireBundleHostReference().add(resource.getParentFile(), true, false);
    }
    if (java) {
      GhidraScript script = compile(file, source, output);
      script.setSourceFile(resource);
      return script;
    }
    GhidraScriptProvider provider = GhidraScriptUtil.getProvider(resource);
    if (provider == null) {
      throw Kind.BAD_ARGUMENT.because("this Ghidra cannot run scripts of that type; use Java");
    }
    return provider.getScriptInstance(resource, output);
  }

  private static GhidraScript compile(Path file, String source, PrintWriter output)
      throws IOException, ReflectiveOperationException {
    JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
    if (compiler == null) {
      throw Kind.ERROR.because("scripts need a JDK, and this Java has no compiler");
    }
    Path classes = Files.createTempDirectory("classes");
    ByteArrayOutputStream messages = new ByteArrayOutputStream();
    String[] arguments = {
      "-proc:none",
      "-nowarn",
      "-g",
      "-encoding",
      "UTF-8",
      "-classpath",
      System.getProperty("java.class.path"),
      "-sourcepath",
      file.getParent().toString(),
      "-d",
      classes.toString(),
      file.toString()
    };
    if (compiler.run(null, messages, messages, arguments) != 0) {
      String report =
          messages.toString(StandardCharsets.UTF_8).replace(file.getParent() + File.separator, "");
      output.println(report.strip());
      throw Kind.BAD_ARGUMENT.because(
          "it does not compile: %s", report.lines().findFirst().orElse(""));
    }

    Matcher declared = PACKAGE.matcher(source);
    String name =
        (declared.find() ? declared.group(1) + "." : "")
            + file.getFileName().toString().replaceFirst("\\.java$", "");
    // Never closed: the script loads classes for as long as this JVM lives.
    ClassLoader loader = new URLClassLoader(new URL[] {classes.toUri().toURL()});
    Class<?> type = loader.loadClass(name);
    if (!GhidraScript.class.isAssignableFrom(type)) {
      throw Kind.BAD_ARGUMENT.because("`%s` does not extend GhidraScript", name);
    }
    return type.asSubclass(GhidraScript.class).getDeclaredConstructor().newInstance();
  }
}
