package ghidraguard.emulate;

import ghidra.app.util.PseudoDisassemblerContext;
import ghidra.app.util.PseudoInstruction;
import ghidra.program.model.address.Address;
import ghidra.program.model.address.AddressOverflowException;
import ghidra.program.model.lang.InstructionPrototype;
import ghidra.program.model.lang.InsufficientBytesException;
import ghidra.program.model.lang.Register;
import ghidra.program.model.lang.RegisterValue;
import ghidra.program.model.lang.UnknownInstructionException;
import ghidra.program.model.listing.Instruction;
import ghidra.program.model.listing.Program;
import ghidra.program.model.listing.ProgramContext;
import ghidra.program.model.mem.ByteMemBufferImpl;
import ghidra.program.model.mem.MemBuffer;
import ghidra.program.model.mem.MemoryAccessException;
import ghidra.program.model.mem.MemoryBlock;
import java.math.BigInteger;
import java.util.HashMap;
import java.util.Map;

/**
 * Decodes each instruction once. It goes by the bytes and not by the listing, which may lack code
 * or have it in the wrong mode.
 */
final class Decoder {
  private static final int MOST_STEPS = 100_000;

  /** More than the longest instruction, as Ghidra reads ahead. */
  private static final int BYTES_READ = 32;

  private final Program program;
  private final Image image;
  private final Registers registers;
  private final Translator translator;
  private final Register mode;
  private final RegisterValue usual;

  /** By twice the address, plus one in Thumb mode. */
  private final Map<Long, Step> targets = new HashMap<>();

  private final Map<Place, Step> steps = new HashMap<>();

  private record Place(long address, RegisterValue context) {}

  Decoder(Program program, Image image, Registers registers) {
    this.program = program;
    this.image = image;
    this.registers = registers;
    translator = new Translator(program, registers);
    mode = program.getRegister("TMode");
    ProgramContext contexts = program.getProgramContext();
    Register base = contexts.getBaseContextRegister();
    RegisterValue given = contexts.getDefaultValue(base, image.address(0));
    usual = new RegisterValue(base, BigInteger.ZERO).combineValues(given);
  }

  /** Makes room. No step that was given out may be in use. */
  void trim() {
    if (steps.size() > MOST_STEPS / 4) {
      steps.clear();
      targets.clear();
    }
  }

  boolean startsInThumb(Address entry) {
    return mode != null
        && BigInteger.ONE.equals(program.getProgramContext().getValue(mode, entry, false));
  }

  /** Returns what a jump leads to. */
  Step at(long address) {
    long thumb = registers.thumb.bits() & 1;
    Step step = targets.get(address << 1 | thumb);
    if (step == null || step.address != address) {
      String name = image.importAt(address);
      RegisterValue context = mode == null ? usual : usual.assign(mode, BigInteger.valueOf(thumb));
      step = name == null ? decoded(new Place(address, context)) : new Step(address, null, name);
      targets.put(address << 1 | thumb, step);
    }
    return step;
  }

  Step after(Step step) {
    if (step.next == null) {
      step.next = decoded(new Place(step.end(), step.nextContext));
    }
    return step.next;
  }

  private Step decoded(Place place) {
    if (steps.size() > MOST_STEPS) {
      throw Stop.Reason.MEMORY.because("it runs more than %d different instructions", MOST_STEPS);
    }
    return steps.computeIfAbsent(place, this::decode);
  }

  private Step decode(Place place) {
    Address address = image.address(place.address);
    MemoryBlock block = image.block(place.address);
    if (block == null || !block.isInitialized()) {
      throw Stop.Reason.FAULT.because("it goes to %s, where the file has no code", address);
    }
    Context context = new Context(program, place.context);
    try {
      byte[] bytes = new byte[BYTES_READ];
      program.getMemory().getBytes(address, bytes);
      MemBuffer buffer = new ByteMemBufferImpl(address, bytes, false);
      InstructionPrototype prototype = program.getLanguage().parse(buffer, context, false);
      Instruction instruction =
          new PseudoInstruction(program.getAddressFactory(), address, prototype, buffer, context);
      Step step = new Step(place.address, instruction, null);
      step.isThumb =
          mode != null && place.context.getRegisterValue(mode).getUnsignedValue().testBit(0);
      step.isWritable = block.isWrite();
      RegisterValue flowing = program.getProgramContext().getFlowValue(place.context);
      step.nextContext = usual.combineValues(flowing).combineValues(context.future.get(step.end()));
      translator.translate(step);
      return step;
    } catch (InsufficientBytesException
        | UnknownInstructionException
        | MemoryAccessException
        | AddressOverflowException e) {
      throw Stop.Reason.INSTRUCTION.because("the bytes at %s are no instruction", address);
    } catch (RuntimeException e) {
      throw Stop.from(e, "the instruction at " + address);
    }
  }

  /** The context of one instruction, and what that sets for others. */
  private static final class Context extends PseudoDisassemblerContext {
    private final RegisterValue value;
    private final Map<Long, RegisterValue> future = new HashMap<>();

    Context(Program program, RegisterValue value) {
      super(program.getProgramContext());
      this.value = value;
    }

    @Override
    public RegisterValue getRegisterValue(Register register) {
      return value.getRegisterValue(register);
    }

    @Override
    public void setFutureRegisterValue(Address address, RegisterValue set) {
      future.merge(address.getOffset(), set, RegisterValue::combineValues);
    }
  }
}
