//! Answers that gather what would otherwise take an agent several calls.

pub mod describe;
pub mod notable;
pub mod summarize;

use super::tool::{Entry, entry};

pub(super) fn tools() -> Vec<Entry> {
    vec![entry::<summarize::SummarizeProgram>(), entry::<describe::DescribeFunction>()]
}
