//! Edits, many at once or one alone.

use guard::catalog::{Also, Role, Shape, Spares, argument};
use guard::error::CallError;
use guard::{Edit, ProgramArg};
use policy::Effect;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};

use super::code::{NewCode, new_code};
use crate::project::edits::EDIT_KINDS;
use crate::project::{Context, EditResult, Manner, edits, row_result};
use crate::tools::tool::{Entry, Tool, entry};

/// Makes many renames, comments, type changes and patches in one call, and saves them. Edits run in
/// order, and one that fails leaves the others standing: check `failed`.
///
/// Each row has `ok`. Variables are named as in the code that you last saw.
#[derive(Deserialize, JsonSchema)]
pub struct ApplyEdits {
    program: ProgramArg<Edit>,
    /// Each has a `kind` and that kind's fields.
    #[schemars(schema_with = "list_of_edits", extend("minItems" = 1))]
    edits: Vec<edits::Edit>,
    #[serde(flatten)]
    manner: Manner,
    /// Also return the new C of what is edited.
    return_code: bool,
}

impl Tool for ApplyEdits {
    type Output = EditBatchResult;

    const SPARES: Spares = Spares::GoodRows;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        if self.return_code && self.manner.dry_run {
            return Err(CallError::bad_argument("a `dry_run` has no new code for `return_code`"));
        }
        let results = cx.edit(&self.program, &self.edits, self.manner).await?;
        let applied = results.iter().filter(|row| row.ok).count();
        Ok(EditBatchResult {
            program: self.program.name().into(),
            applied,
            failed: results.len() - applied,
            code: if self.return_code { Some(new_code(cx, &results).await) } else { None },
            results,
        })
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct EditBatchResult {
    pub program: String,
    pub applied: usize,
    pub failed: usize,
    pub results: Vec<EditResult>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<Vec<NewCode>>,
}

#[derive(JsonSchema, Serialize)]
struct SingleEditResult {
    #[serde(flatten)]
    row: EditResult,
    #[serde(skip_serializing_if = "Option::is_none")]
    c: Option<String>,
}

fn list_of_edits(_: &mut SchemaGenerator) -> Schema {
    argument(Shape::Edits, Role::Edits, None)
}

/// Each tool whose other arguments are the fields of one kind of edit.
#[derive(Deserialize, JsonSchema)]
struct SingleEdit {
    program: ProgramArg<Edit>,
    /// Also return the new C of what is edited.
    return_code: bool,
}

impl Tool for SingleEdit {
    type Output = SingleEditResult;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        let kind = EDIT_KINDS.iter().find(|kind| kind.single_tool == Some(cx.permit().tool()));
        let mut fields = cx.permit().args().clone();
        fields.insert("kind".to_owned(), kind.map(|kind| kind.name.as_str()).into());
        let edit = edits::Edit::deserialize(fields)
            .map_err(|error| CallError::failed("read the edit", error))?;
        let row = cx.edit(&self.program, &[edit], Manner::default()).await?.pop();
        let row = row.ok_or_else(|| CallError::failed("read Ghidra's answer", "it has no row"))?;
        row_result(row.error.clone(), row.error_kind)?;
        let code = match self.return_code {
            true => new_code(cx, std::slice::from_ref(&row)).await.pop(),
            false => None,
        };
        Ok(SingleEditResult { row, c: code.map(|code| code.c) })
    }
}

/// `apply_edits`, and then the tools for single edits.
pub fn tools() -> Vec<Entry> {
    let (mut batch, mut single) = (entry::<ApplyEdits>(), entry::<SingleEdit>());
    for (tool, _) in [&mut batch, &mut single] {
        tool.also.push(Also::when_true(Effect::Read, "return_code"));
    }
    let lists = batch.0.params.iter_mut().filter(|param| param.role == Role::Edits);
    lists.for_each(|list| list.edit_kinds = &EDIT_KINDS);
    let singles = EDIT_KINDS.iter().filter_map(|kind| {
        let (mut tool, run) = single.clone();
        tool.name = kind.single_tool?.to_owned();
        tool.description =
            format!("{}\n\nFor more than one change, use `apply_edits`.", kind.description);
        tool.params.splice(1..1, kind.fields.iter().cloned());
        Some((tool, run))
    });
    [batch].into_iter().chain(singles).collect()
}
