import ghidra.app.services.AbstractAnalyzer;
import ghidra.app.services.AnalyzerType;
import ghidra.app.util.importer.MessageLog;
import ghidra.program.model.address.AddressSetView;
import ghidra.program.model.listing.Program;
import ghidra.util.task.TaskMonitor;

/** An extension's analyzer, which logs one failure and dies of another. */
public class FailingAnalyzer extends AbstractAnalyzer {
  public FailingAnalyzer() {
    super("Failing", "Fails.", AnalyzerType.BYTE_ANALYZER);
    setDefaultEnablement(true);
  }

  @Override
  public boolean added(Program program, AddressSetView set, TaskMonitor monitor, MessageLog log) {
    log.appendMsg("Failing", "a mere remark");
    log.appendException(new java.io.IOException("logged on purpose"));
    throw new IllegalStateException("thrown on purpose in " + java.util.Locale.getDefault());
  }
}
