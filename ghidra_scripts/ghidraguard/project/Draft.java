package ghidraguard.project;

/** The result of work that changed a program, and whether the changes are to be saved. */
public record Draft(Object result, boolean keep) {}
