//! Reading the log: verifying, showing, summing up, signing, pruning and exporting it.

mod archive;
mod calls;
pub mod checkpoint;
mod collector;
mod export;
mod facts;
mod filter;
mod otlp;
mod prune;
mod read;
pub mod report;
mod runs;
mod search;
mod soundness;
mod summary;
pub mod trace;
mod verify;

pub use archive::{Pruned, archived, pruned};
pub use calls::{Call, Calls};
pub use export::Format;
pub use filter::{Filter, Sieve};
pub use otlp::{send_pending, start_reporting};
pub use prune::Pruning;
pub use read::{Line, Reader};
pub use runs::{InnerCalls, is_run};
pub use search::{Found, Search, last_word_on, progress};
pub use summary::Summary;
pub use verify::{checked_reader, verify, verify_between};

#[cfg(test)]
mod tests;
