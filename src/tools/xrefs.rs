//! References to and from places.

use serde::Deserialize;
use serde_json::json;

use super::args::{OneOr, Page};
use super::context::Context;
use super::program::Program;
use crate::catalog::models::{XrefList, XrefTargetResult};
use crate::error::CallError;

pub async fn list_xrefs(cx: &Context, direction: &str) -> Result<XrefList, CallError> {
    #[derive(Deserialize)]
    struct Args {
        program: OneOr<String>,
        target: OneOr<String>,
    }

    let (Args { program, target }, page) = (cx.args()?, cx.args::<Page>()?);
    let only = match (program, cx.permit.reach().programs.as_slice()) {
        (OneOr::One(_), [only]) => Some(only.clone()),
        _ => None,
    };
    let (args, name_rows) =
        (&json!({"targets": target.as_slice(), "direction": direction}), only.is_none());
    let rows_of = |program: Program| async move {
        let rows = program.recall::<Vec<XrefTargetResult>>("xrefs", args.clone()).await?;
        let paged = rows.value.iter().map(|row| {
            let xrefs = page.of(&row.xrefs);
            XrefTargetResult {
                target: row.target.clone(),
                program: name_rows.then(|| program.name.clone()),
                resolved_address: row.resolved_address.clone(),
                resolved_kind: row.resolved_kind.clone(),
                error: row.error.clone(),
                total: row.total,
                returned: xrefs.len(),
                xrefs,
            }
        });
        Ok(paged.collect::<Vec<_>>())
    };
    let (results, failures) = cx.each_program(rows_of).await?;
    Ok(XrefList {
        program: only.unwrap_or_else(|| "*".to_owned()),
        direction: direction.to_owned(),
        results: results.into_iter().flatten().collect(),
        failures,
    })
}
