//! The project: its programs, their history, and sharing it among processes.
//!
//! A tool gets a [`Context`], and through that reaches only what its permit grants. All that could
//! reach more, such as the JVM, is private to this module.

mod activity;
mod analyses;
mod analysing;
mod code;
mod containers;
mod context;
pub mod corpus;
mod crashes;
mod decompiled;
mod deleting;
mod editing;
pub mod edits;
mod exporting;
pub mod history;
mod identity;
mod idle;
mod importing;
mod imports;
mod inline;
mod label;
pub mod lookup;
mod mending;
pub mod naming;
mod ops;
mod ordering;
mod packing;
mod parcel;
mod program;
mod purging;
pub mod ranking;
mod read_ahead;
mod reader;
mod recording;
mod remote;
mod restore;
mod retiring;
mod scripted;
mod scripts;
mod searching;
mod shared;
pub mod sharing;
mod source;
mod status;
mod store;
pub mod tables;
mod task;
mod toolbox;
mod transferring;
mod undo;
pub mod worker;
mod writer;

pub use analyses::{AnalysisResult, Options};
pub use analysing::Patience;
pub use context::{Budget, Context};
pub use editing::{EditResult, Manner};
pub use exporting::Content;
pub use importing::Loading;
pub use imports::AnalysisBatchResult;
pub use program::{Program, ProgramFailure, failure, row_result};
pub use purging::Remains;
pub use reader::Shared;
pub use recording::NO_SNAPSHOT;
pub use remote::{Sought, Traits};
pub use restore::{RestoreResult, RestoredStep};
pub use scripts::ScriptResult;
pub use searching::Searched;
pub use source::Source;
pub use status::EngineStatus;
pub use store::ProjectFolder;
pub use task::Task;
pub use toolbox::{Runner, Toolset};

pub use crate::engine::{Answer, blocking};
