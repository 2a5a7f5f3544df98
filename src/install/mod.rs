//! Finding and installing Ghidra and a JDK that suits it.
