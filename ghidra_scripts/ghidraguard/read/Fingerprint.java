package ghidraguard.read;

import ghidra.program.model.address.Address;
import ghidra.program.model.lang.Register;
import ghidra.program.model.listing.Data;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Instruction;
import ghidra.program.model.listing.Program;
import ghidra.program.model.mem.MemoryAccessException;
import ghidra.program.model.mem.MemoryBlock;
import ghidra.program.model.scalar.Scalar;
import ghidra.program.model.symbol.ExternalLocation;
import ghidra.program.model.symbol.Reference;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * What a function is, apart from where it and the things that it uses happen to lie. Nothing in it
 * changes with a name, a comment, a prototype or a variable.
 */
public final class Fingerprint {
  /** A smaller number is a constant, even in a program that is mapped from zero. */
  private static final long LOWEST_ADDRESS = 0x1000;

  /** Processors that build an address in two steps add its offset in a page. */
  private static final long PAGE_MASK = 0xfff;

  private static final Pattern CONDITIONAL_MOVE = Pattern.compile("(?i)cmov|csel");
  private static final int SHAPE_MASK = 0xfffff;
  private static final int HASH_BYTES = 12;
  private static final int SAMPLE_BYTES = 8;

  private final Program program;
  private final Function function;
  private final Body body;
  private final MemoryBlock[] blocks;
  private final Register stackPointer;
  private final MessageDigest digest = MessageDigest.getInstance("SHA-256");
  private final List<Integer> shapes = new ArrayList<>();
  private final List<Long> constants = new ArrayList<>();
  private final List<Long> offsets = new ArrayList<>();
  private final List<String> strings = new ArrayList<>();
  private final List<String> imports = new ArrayList<>();
  private final List<String> callees = new ArrayList<>();
  private final List<Use> data = new ArrayList<>();
  private int checks;

  /** The instruction {@code at} uses data. {@code sample} hashes a string or a constant. */
  public record Use(int at, String address, Integer sample) {}

  /** docs/engine.md says what the fields are. */
  public record Row(
      String address,
      long size,
      boolean isThunk,
      String code,
      List<Integer> shapes,
      int checks,
      List<Long> constants,
      List<Long> offsets,
      List<String> strings,
      List<String> captions,
      List<String> imports,
      List<String> callees,
      List<Use> data) {}

  private Fingerprint(Function function) throws NoSuchAlgorithmException {
    this.function = function;
    program = function.getProgram();
    body = new Body(function);
    blocks = program.getMemory().getBlocks();
    stackPointer = program.getCompilerSpec().getStackPointer();
  }

  /** Takes the fingerprint. */
  public static Row of(Function function) throws NoSuchAlgorithmException {
    return new Fingerprint(function).take();
  }

  private Row take() {
    body.instructions().forEach(this::add);
    return new Row(
        function.getEntryPoint().toString(),
        function.getBody().getNumAddresses(),
        function.isThunk(),
        HexFormat.of().formatHex(digest.digest(), 0, HASH_BYTES),
        shapes,
        checks,
        constants,
        offsets,
        strings,
        captions(),
        imports,
        callees,
        data);
  }

  private void add(Instruction instruction) {
    List<Address> targets = new ArrayList<>();
    boolean isOnStack = false;
    for (Reference reference : instruction.getReferencesFrom()) {
      isOnStack |= reference.isStackReference();
      if (reference.isMemoryReference() || reference.isExternalReference()) {
        targets.add(reference.getToAddress());
      }
    }
    targets.forEach(this::follow);
    StringBuilder shape = new StringBuilder(instruction.getMnemonicString());
    hash(shape.toString());
    for (int operand = 0; operand < instruction.getNumOperands(); operand++) {
      Object[] parts = instruction.getOpObjects(operand);
      shape.append(',');
      for (Object part : parts) {
        if (part instanceof Register register) {
          isOnStack |= register.equals(stackPointer);
          shape.append('r').append(register.getNumBytes());
          hash(register.getName());
        } else if (part instanceof Scalar number && !isAddress(number, targets)) {
          shape.append('n');
          hash(number.toString());
          addNumber(instruction, number.getSignedValue(), parts.length == 1, isOnStack);
        }
      }
    }
    shapes.add(shape.toString().hashCode() & SHAPE_MASK);
    if (instruction.getFlowType().isConditional() || CONDITIONAL_MOVE.matcher(shape).lookingAt()) {
      checks++;
    }
  }

  /** Where a variable lies in its frame is the compiler's choice. What is put there is not. */
  private void addNumber(Instruction instruction, long number, boolean isAlone, boolean isOnStack) {
    if (isAlone ? movesStack(instruction) : isOnStack) {
      return;
    }
    (isAlone || isSum(instruction) ? constants : offsets).add(number);
  }

  /** On x86, what looks like an address is only a sum if the result is too small for one. */
  private boolean isSum(Instruction instruction) {
    return instruction.getMnemonicString().equals("LEA")
        && instruction.getRegister(0).getNumBytes() < program.getDefaultPointerSize();
  }

  private boolean movesStack(Instruction instruction) {
    return stackPointer != null
        && (stackPointer.equals(instruction.getRegister(0))
            || stackPointer.equals(instruction.getRegister(1)));
  }

  /** What is called stays out of the hash, as one build imports what another has linked in. */
  private void follow(Address target) {
    Function callee = program.getFunctionManager().getFunctionAt(target);
    if (callee != null && callee.isThunk()) {
      callee = callee.getThunkedFunction(true);
    }
    if (callee != null && callee.isExternal()) {
      ExternalLocation location = callee.getExternalLocation();
      String name = location.getOriginalImportedName();
      imports.add(name == null ? callee.getName() : name);
    } else if (callee != null) {
      callees.add(callee.getEntryPoint().toString());
    } else if (function.getBody().contains(target)) {
      hash(Integer.toString(body.numberOf(target)));
    } else if (target.isMemoryAddress() && program.getListing().getInstructionAt(target) == null) {
      String text = textAt(target);
      if (text != null) {
        strings.add(hash(text));
      }
      Integer sample = text == null ? sample(target) : Integer.valueOf(text.hashCode());
      data.add(new Use(shapes.size(), target.toString(), sample));
    }
  }

  /** A linker stores a string as the end of another where it can. */
  private String textAt(Address address) {
    Data found = program.getListing().getDefinedDataContaining(address);
    if (found == null || !(found.getValue() instanceof String text)) {
      return null;
    }
    long skipped = address.subtract(found.getAddress());
    boolean isByteWide = found.getLength() <= text.length() + 1;
    if (skipped == 0) {
      return text;
    }
    return isByteWide ? text.substring((int) skipped) : null;
  }

  private Integer sample(Address address) {
    MemoryBlock block = program.getMemory().getBlock(address);
    if (block == null || block.isWrite() || !block.isInitialized()) {
      return null;
    }
    try {
      byte[] bytes = new byte[SAMPLE_BYTES];
      block.getBytes(address, bytes);
      return Arrays.hashCode(bytes);
    } catch (MemoryAccessException e) {
      return null;
    }
  }

  /** A table of commands has each one's name just before the pointer to its function. */
  private List<String> captions() {
    List<String> captions = new ArrayList<>();
    for (Reference use : program.getReferenceManager().getReferencesTo(function.getEntryPoint())) {
      Address slot = use.getFromAddress();
      if (use.getReferenceType().isData()
          && slot.isMemoryAddress()
          && program.getListing().getInstructionAt(slot) == null) {
        Address before = slot.subtractWrap(program.getDefaultPointerSize());
        Stream.of(program.getReferenceManager().getReferencesFrom(before))
            .map(name -> textAt(name.getToAddress()))
            .filter(Objects::nonNull)
            .forEach(captions::add);
      }
    }
    return captions;
  }

  private boolean isAddress(Scalar number, List<Address> targets) {
    long value = number.getUnsignedValue();
    return targets.stream()
            .anyMatch(target -> (target.getOffset() & PAGE_MASK) == (value & PAGE_MASK))
        || value >= LOWEST_ADDRESS
            && Stream.of(blocks)
                .anyMatch(
                    block ->
                        block.isLoaded()
                            && value >= (block.getStart().getOffset() & ~PAGE_MASK)
                            && value <= block.getEnd().getOffset());
  }

  private String hash(String part) {
    digest.update((part + ",").getBytes(StandardCharsets.UTF_8));
    return part;
  }
}
