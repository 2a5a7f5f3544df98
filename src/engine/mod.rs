//! The JVMs that run Ghidra.
