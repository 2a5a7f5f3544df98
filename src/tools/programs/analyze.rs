//! Importing files, and analysing a program again.

use guard::catalog::Spares;
use guard::catalog::args::{FileArg, FilesArg, MemberArg, NewName, Recursive, Replace};
use guard::error::CallError;
use guard::{Edit, ProgramArg};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::project::{
    AnalysisBatchResult, AnalysisResult, Context, Loading, Options, Patience, Source, naming,
};
use crate::tools::tool::Tool;

/// `list_memory_blocks` has it, for the few who need it.
pub const MEMORY_MAP: Spares = Spares::Field("memory_blocks");

/// Imports and analyses a file on the server's disk, and returns the `program` name that the other
/// tools take. A large one takes minutes; after a timeout the same call rejoins the analysis.
///
/// It also returns the format, processor and memory map. A file that is already imported returns at
/// once.
#[derive(Deserialize, JsonSchema)]
pub struct AnalyzeBinary {
    /// An executable, library, firmware image or `.gzf`.
    #[expect(dead_code, reason = "the guard acts on it")]
    binary_path: FileArg,
    /// Import again, replacing the program and its edits. Counts as a delete.
    force: Replace,
    #[serde(flatten)]
    loading: Loading,
    /// Values by option name, as `list_analysis_options` shows them.
    analyzer_options: Options,
    /// The program's name, if not the file's.
    name: Option<NewName>,
    /// A file in a zip, static library or universal Mach-O.
    member: Option<MemberArg>,
}

impl Tool for AnalyzeBinary {
    type Output = AnalysisResult;

    const SPARES: Spares = MEMORY_MAP;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        self.name.iter().try_for_each(|NewName(name)| naming::check(name))?;
        if let Some(MemberArg(member)) = &self.member {
            Source::Input(0).expect_member(cx, member).await?;
        }
        let mut loading = self.loading;
        loading.analyzer_options = self.analyzer_options;
        cx.import(Source::Input(0), loading, self.force.0).await
    }
}

/// Imports and analyses several files, or whole folders.
///
/// Returns a row for each program, and a failure row for each file that did not import.
#[derive(Deserialize, JsonSchema)]
pub struct AnalyzeBinaries {
    /// Files, or folders with `recursive`.
    #[expect(dead_code, reason = "the guard acts on it")]
    paths: FilesArg,
    /// Import again, replacing the program and its edits. Counts as a delete.
    force: Replace,
    /// Import every file below a folder.
    #[expect(dead_code, reason = "the guard acts on it")]
    recursive: Recursive,
    #[serde(flatten)]
    loading: Loading,
}

impl Tool for AnalyzeBinaries {
    type Output = AnalysisBatchResult;

    const SPARES: Spares = MEMORY_MAP;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        cx.import_all(self.loading, self.force.0).await
    }
}

/// Runs the analysis again, keeping names, types and comments.
///
/// Use it with other options, or to finish an analysis that was cut short.
#[derive(Deserialize, JsonSchema)]
pub struct Reanalyze {
    program: ProgramArg<Edit>,
    /// Values by option name, as `list_analysis_options` shows them.
    analyzer_options: Options,
    #[serde(flatten)]
    patience: Patience,
}

impl Tool for Reanalyze {
    type Output = AnalysisResult;

    const SPARES: Spares = MEMORY_MAP;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        cx.reanalyze(&self.program, self.analyzer_options, self.patience).await
    }
}
