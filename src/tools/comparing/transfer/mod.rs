//! Carrying the work on one build over to another.

mod notes;
mod places;
mod plan;

use guard::catalog::Empty;
use guard::error::CallError;
use guard::{Edit, ProgramArg, Read};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::notes::{Landmarks, Note};
use self::places::{Places, landmarks_for};
use self::plan::{Annotation, Plan};
use super::builds::Comparison;
use crate::project::{Context, Program, edits};
use crate::tools::args::count;
use crate::tools::tool::Tool;

/// Copies names, types and comments from `program` to the matching code of `other`.
///
/// It overwrites nothing: what `other` already has differently is in `conflicts`, and what has no
/// sure place there is in `skipped`. One `undo` on `other` takes it all back.
#[derive(Deserialize, JsonSchema)]
pub struct TransferAnnotations {
    program: ProgramArg<Read>,
    other: ProgramArg<Edit>,
    #[schemars(extend("default" = 0.9), range(min = 0.5, max = 1.0))]
    min_confidence: f64,
    dry_run: bool,
    /// The most rows to return, or 0 for all.
    #[schemars(extend("default" = 10, "x-empty" = Empty::NoLimit))]
    limit: i64,
}

impl Tool for TransferAnnotations {
    type Output = Transfer;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        let plan = |source, target| plan(cx, source, target, self.min_confidence);
        let (rows, Plan { edits, mut skipped, mut conflicts, .. }) =
            cx.transfer(&self.program, &self.other, self.dry_run, plan).await?;
        let (mut applied, mut failed) = (Vec::new(), Vec::new());
        for (row, (_, carried)) in rows.into_iter().zip(edits) {
            match row.error {
                None => applied.extend(carried),
                Some(why) => failed.extend(carried.into_iter().map(|it| it.because(why.clone()))),
            }
        }
        skipped.splice(..0, failed);
        // Types are made first, but say the least.
        applied.sort_by_key(|it| it.address.is_none());

        let limit = count(self.limit);
        let [applied_count, skipped_count, conflict_count] =
            [&mut applied, &mut skipped, &mut conflicts].map(|list| {
                let count = list.len();
                list.truncate(limit);
                count
            });
        if skipped_count.max(conflict_count) > limit {
            cx.warn("more_left_out", "a list is longer than `limit`; call again with a higher one");
        }
        Ok(Transfer {
            program: self.program.name().into(),
            other: self.other.name().into(),
            applied_count,
            skipped_count,
            conflict_count,
            applied,
            skipped,
            conflicts,
        })
    }
}

#[derive(JsonSchema, Serialize)]
pub struct Transfer {
    pub program: String,
    pub other: String,
    pub applied_count: usize,
    pub skipped_count: usize,
    pub conflict_count: usize,
    pub applied: Vec<Annotation>,
    pub skipped: Vec<Annotation>,
    pub conflicts: Vec<Annotation>,
}

async fn plan(
    cx: &Context,
    source: Program,
    target: Program,
    least_confidence: f64,
) -> Result<(Vec<edits::Edit>, Plan), CallError> {
    let (builds, old_notes, new_notes, old_types, new_types) = tokio::try_join!(
        Comparison::of(cx, &source, &target),
        source.table::<Note>("annotations", json!({})),
        target.table::<Note>("annotations", json!({})),
        source.table::<Value>("type_layouts", json!({})),
        target.table::<Value>("type_layouts", json!({})),
    )?;
    let wanted = landmarks_for(&old_notes.value, &builds, least_confidence);
    let landmarks = target.table::<Landmarks>("landmarks", wanted).await?;
    let planning = cx.compute(move |_| {
        let mut plan = Plan::default();
        plan.add_types(&old_types.value, &new_types.value);
        let places = Places::new(&builds, least_confidence, &landmarks.value);
        plan.add_notes(&old_notes.value, &new_notes.value, &places);
        let edits = plan.edits.iter().map(|(edit, _)| edits::Edit::deserialize(edit));
        let edits = edits.collect::<Result<Vec<_>, _>>();
        Ok((edits.map_err(|error| CallError::failed("plan the edits", error))?, plan))
    });
    planning.await
}
