package ghidraguard.read;

import ghidra.program.model.address.Address;
import ghidra.program.model.lang.Register;
import ghidra.program.model.listing.Data;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Instruction;
import ghidra.program.model.listing.Program;
import ghidra.program.model.scalar.Scalar;
import ghidra.program.model.symbol.Reference;
import ghidra.program.model.symbol.SourceType;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;

/** What a function is, apart from where it and the things that it uses happen to lie. */
public final class Fingerprint {
  /** A smaller number is a constant, even in a program that is mapped from zero. */
  private static final long LOWEST_ADDRESS = 0x1000;

  /** Processors that build an address in two steps add its offset in a page. */
  private static final long PAGE_MASK = 0xfff;

  private final Program program;
  private final MessageDigest digest;
  private final Set<Integer> pairs = new TreeSet<>();
  private final Set<String> anchors = new TreeSet<>();
  private final Set<String> callees = new LinkedHashSet<>();

  /** {@code code} is a hash, and {@code pairs} are those of neighbouring mnemonics. */
  public record Row(
      String name,
      boolean isNamed,
      String address,
      long size,
      String code,
      Set<Integer> pairs,
      Set<String> anchors,
      Set<String> callees) {}

  public Fingerprint(Program program) throws NoSuchAlgorithmException {
    this.program = program;
    digest = MessageDigest.getInstance("SHA-256");
  }

  /** Takes the fingerprint. An instance serves one function. */
  public Row of(Function function, String label) {
    String previous = "";
    for (Instruction instruction : program.getListing().getInstructions(function.getBody(), true)) {
      String mnemonic = instruction.getMnemonicString();
      pairs.add((previous + " " + mnemonic).hashCode());
      previous = mnemonic;
      hash(mnemonic);
      List<Address> targets =
          Stream.of(instruction.getReferencesFrom())
              .map(Reference::getToAddress)
              .filter(to -> to.isMemoryAddress() || to.isExternalAddress())
              .toList();
      targets.forEach(target -> follow(function, target));
      for (int operand = 0; operand < instruction.getNumOperands(); operand++) {
        for (Object part : instruction.getOpObjects(operand)) {
          if (part instanceof Register
              || part instanceof Scalar number && !isAddress(number, targets)) {
            hash(part.toString());
          }
        }
      }
    }
    return new Row(
        label,
        function.getSymbol().getSource() != SourceType.DEFAULT,
        function.getEntryPoint().toString(),
        function.getBody().getNumAddresses(),
        HexFormat.of().formatHex(digest.digest()),
        pairs,
        anchors,
        callees);
  }

  /** Strings and imports mean the same in every build. */
  private void follow(Function from, Address target) {
    Function callee = program.getFunctionManager().getFunctionAt(target);
    if (callee != null && callee.isThunk()) {
      callee = callee.getThunkedFunction(true);
    }
    Data data = target.isMemoryAddress() ? program.getListing().getDefinedDataAt(target) : null;
    if (callee != null && callee.isExternal()) {
      anchor(callee.getName());
    } else if (callee != null) {
      callees.add(callee.getEntryPoint().toString());
    } else if (data != null && data.getValue() instanceof String text) {
      anchor('"' + text);
    } else if (from.getBody().contains(target)
        && target.hasSameAddressSpace(from.getEntryPoint())) {
      hash(Long.toString(target.subtract(from.getEntryPoint())));
    }
  }

  private boolean isAddress(Scalar number, List<Address> targets) {
    long value = number.getUnsignedValue();

    return targets.stream()
            .anyMatch(target -> (target.getOffset() & PAGE_MASK) == (value & PAGE_MASK))
        || value >= LOWEST_ADDRESS
            && Stream.of(program.getMemory().getBlocks())
                .anyMatch(
                    block ->
                        block.isLoaded()
                            && value >= (block.getStart().getOffset() & ~PAGE_MASK)
                            && value <= block.getEnd().getOffset());
  }

  private void anchor(String text) {
    anchors.add(text);
    hash(text);
  }

  private void hash(String part) {
    digest.update((part + ",").getBytes(StandardCharsets.UTF_8));
  }
}
