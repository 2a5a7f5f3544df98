//! The tools, on our own engine.
