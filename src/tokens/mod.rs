//! The tokens of HTTP callers.
