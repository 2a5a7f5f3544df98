//! How hard a change is to take back.

/// What it takes to undo a step, from the least to the most.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Undo {
    /// Setting the old values leaves no trace.
    Exact,
    /// That works, but may leave an unused type or namespace behind.
    Inverse,
    /// Only a snapshot will do.
    Replay,
    /// The same, and the step cannot be made again, so nothing before it can be replayed.
    Opaque,
    /// The same, and what was done after it belongs to another program.
    Replaced,
}
