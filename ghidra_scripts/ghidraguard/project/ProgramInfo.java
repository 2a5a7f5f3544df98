package ghidraguard.project;

import ghidra.program.model.listing.Program;
import ghidra.program.model.mem.MemoryBlock;
import java.util.List;
import java.util.stream.Stream;

/** The summary of a program. */
public record ProgramInfo(
    String name,
    String executablePath,
    String executableFormat,
    String md5,
    String sha256,
    String languageId,
    String compilerSpecId,
    String imageBase,
    int functionCount,
    int symbolCount,
    List<Block> memoryBlocks) {

  /** A block of memory; its end is inclusive. */
  public record Block(
      String name,
      String start,
      String end,
      long size,
      boolean readable,
      boolean writable,
      boolean executable) {}

  /** Summarises an open program. */
  public static ProgramInfo of(Program program) {
    return new ProgramInfo(
        program.getName(),
        program.getExecutablePath(),
        program.getExecutableFormat(),
        program.getExecutableMD5(),
        program.getExecutableSHA256(),
        program.getLanguageID().getIdAsString(),
        program.getCompilerSpec().getCompilerSpecID().getIdAsString(),
        program.getImageBase().toString(),
        program.getFunctionManager().getFunctionCount(),
        program.getSymbolTable().getNumSymbols(),
        Stream.of(program.getMemory().getBlocks()).map(ProgramInfo::block).toList());
  }

  private static Block block(MemoryBlock block) {
    return new Block(
        block.getName(),
        block.getStart().toString(),
        block.getEnd().toString(),
        block.getSize(),
        block.isRead(),
        block.isWrite(),
        block.isExecute());
  }
}
