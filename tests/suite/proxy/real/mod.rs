//! Trials against real servers.
