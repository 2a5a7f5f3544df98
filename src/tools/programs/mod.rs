//! Programs as wholes.

pub mod analysis_options;
pub mod analyze;
pub mod delete;
pub mod export;
pub mod info;
pub mod list;
mod report;

use super::tool::{Entry, entry};

pub(super) fn tools() -> Vec<Entry> {
    vec![
        entry::<analyze::AnalyzeBinary>(),
        entry::<analyze::AnalyzeBinaries>(),
        entry::<list::ListPrograms>(),
        entry::<info::GetProgramInfo>(),
        entry::<info::ListMemoryBlocks>(),
        entry::<analysis_options::ListAnalysisOptions>(),
        entry::<analyze::Reanalyze>(),
        entry::<export::ExportProgram>(),
        entry::<delete::DeleteProgram>(),
    ]
}
