package ghidraguard.c;

import java.math.BigInteger;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/** The macros that the program's compiler and the standard headers would have defined. */
final class Predefined {
  private static final String EVERYWHERE =
      """
      __STDC__ 1
      __STDC_VERSION__ 201112L
      __ORDER_LITTLE_ENDIAN__ 1234
      __ORDER_BIG_ENDIAN__ 4321
      __LITTLE_ENDIAN 1234
      __BIG_ENDIAN 4321
      __BYTE_ORDER __BYTE_ORDER__
      __CHAR_BIT__ 8
      CHAR_BIT 8
      """;

  private final Target target;
  private final List<String> macros = new ArrayList<>(EVERYWHERE.lines().toList());

  private Predefined(Target target) {
    this.target = target;
  }

  /** Returns them as lines of {@code #define}. */
  static String macros(Target target) {
    Predefined all = new Predefined(target);
    all.addSystem();
    all.addProcessor();
    all.addSizes();
    return all.macros.stream().map(it -> "#define " + it).collect(Collectors.joining("\n"));
  }

  private void addSystem() {
    if (target.isWindows()) {
      macros.add("_MSC_VER 1930");
      flags(is64() ? "_WIN32 _WIN64" : "_WIN32");
    } else {
      macros.addAll(List.of("__GNUC__ 12", "__GNUC_MINOR__ 0", "__GNUC_PATCHLEVEL__ 0"));
      flags(is64() ? "__LP64__ _LP64" : "");
      flags(target.isApple() ? "__APPLE__ __MACH__" : "");
      flags(target.isElf() ? "__ELF__ __unix__ __linux__" : "");
    }
  }

  private void addProcessor() {
    boolean isBig = target.data().isBigEndian();
    macros.add("__BYTE_ORDER__ " + (isBig ? 4321 : 1234));
    flags(isBig ? "__BIG_ENDIAN__" : "__LITTLE_ENDIAN__");
    boolean isWindows = target.isWindows();
    flags(
        switch (target.processor() + (is64() ? "/64" : "")) {
          case "x86" -> isWindows ? "_M_IX86" : "__i386__";
          case "x86/64" -> isWindows ? "_M_X64 _M_AMD64" : "__x86_64__ __amd64__";
          case "ARM" -> isWindows ? "_M_ARM" : "__arm__";
          case "AARCH64/64" -> isWindows ? "_M_ARM64" : "__aarch64__";
          case "MIPS", "MIPS/64" -> "__mips__";
          case "PowerPC" -> "__powerpc__";
          case "PowerPC/64" -> "__powerpc__ __powerpc64__";
          case "RISCV", "RISCV/64" -> "__riscv";
          default -> "";
        });
  }

  private void addSizes() {
    int pointer = target.data().getPointerSize();
    macros.add("__SIZEOF_POINTER__ " + pointer);
    macros.add("__SIZEOF_INT__ " + target.data().getIntegerSize());
    macros.add("__SIZEOF_LONG__ " + target.data().getLongSize());
    macros.add("SIZE_MAX UINTPTR_MAX");
    limits("INTPTR", pointer * Byte.SIZE);
    limits("INT", target.integerBits().get(0));
    limits("LONG", target.integerBits().get(1));
    for (int bits : List.of(8, 16, 32, 64)) {
      limits("INT" + bits, bits);
      macros.add("INT" + bits + "_C(n) n" + (bits == Long.SIZE ? "##LL" : ""));
      macros.add("UINT" + bits + "_C(n) n" + (bits == Long.SIZE ? "##ULL" : unsigned(bits, "##U")));
    }
  }

  private void limits(String type, int bits) {
    BigInteger half = BigInteger.ONE.shiftLeft(bits - 1);
    BigInteger most = half.subtract(BigInteger.ONE);
    macros.add(type + "_MAX " + most);
    macros.add(type + "_MIN (-" + most + " - 1)");
    macros.add("U" + type + "_MAX " + half.add(most) + unsigned(bits, "U"));
  }

  /** What is narrower than an {@code int} counts as one. */
  private String unsigned(int bits, String suffix) {
    return bits < target.integerBits().get(0) ? "" : suffix;
  }

  private void flags(String names) {
    for (String name : names.split(" ")) {
      if (!name.isEmpty()) {
        macros.add(name + " 1");
      }
    }
  }

  private boolean is64() {
    return target.data().getPointerSize() == Long.BYTES;
  }
}
