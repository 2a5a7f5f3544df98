//! What one check found.

use serde::Serialize;

#[derive(Serialize)]
pub(super) struct Finding {
    pub(super) status: Status,
    pub(super) detail: String,
    pub(super) fix: Option<String>,
}

#[derive(Clone, Copy, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Status {
    Ok,
    Warning,
    Failed,
    Skipped,
}

impl Finding {
    pub(super) fn ok(detail: impl ToString) -> Self {
        Self { status: Status::Ok, detail: detail.to_string(), fix: None }
    }

    pub(super) fn warning(detail: impl ToString, fix: impl ToString) -> Self {
        Self { status: Status::Warning, ..Self::failed(detail, fix) }
    }

    pub(super) fn failed(detail: impl ToString, fix: impl ToString) -> Self {
        Self { status: Status::Failed, detail: detail.to_string(), fix: Some(fix.to_string()) }
    }

    pub(super) fn skipped() -> Self {
        Self { status: Status::Skipped, ..Self::ok("needs the faults above mended") }
    }
}
