//! Two builds of one program: which function is which, what has changed, and carrying work over.

mod alignment;
mod builds;
mod c_diff;
mod changes;
mod diff_functions;
mod diff_programs;
mod match_functions;
mod matcher;
mod similar;
mod transfer;

use super::tool::{Entry, entry};

pub(super) fn tools() -> Vec<Entry> {
    vec![
        entry::<diff_programs::DiffPrograms>(),
        entry::<diff_functions::DiffFunctions>(),
        entry::<match_functions::MatchFunctions>(),
        entry::<similar::FindSimilarFunctions>(),
        entry::<transfer::TransferAnnotations>(),
    ]
}
