//! What the benchmarks need from inside. It is no part of the interface, and may change at any time.

pub mod policy;
