//! How the names start of the temporary folders that hold callers' files.

/// A JVM's.
pub const SCRATCH: &str = "ghidra-guard-scratch-";
/// The copies that upstream servers are given.
pub const COPIES: &str = "ghidra-guard-copies-";
/// A confined upstream server's own.
pub const UPSTREAM: &str = "ghidra-guard-upstream-";
