//! References to and from places.

use guard::catalog::args::OneOr;
use guard::error::{CallError, ErrorKind};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::context::Context;
use super::lookup::Lookup;
use super::named;
use super::source::{Place, Reference, Source};
use crate::tools::paging::Page;

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    To,
    From,
}

pub async fn list_xrefs(cx: &Context<'_>, direction: Direction) -> Result<Value, CallError> {
    #[derive(Deserialize)]
    struct Args {
        program: OneOr<String>,
        target: OneOr<String>,
    }

    let (Args { program, target }, programs) = (cx.args()?, named::programs(cx).await?);
    let only = match (program, programs.as_slice()) {
        (OneOr::One(_), [(only, _)]) => Some(only.clone()),
        _ => None,
    };
    let rows_of = |program| rows(cx, program, target.as_slice(), direction, only.is_none());
    let (results, failures) = cx.each(programs, rows_of).await?;
    Ok(json!({
        "program": only.as_deref().unwrap_or("*"),
        "direction": direction,
        "results": results.concat(),
        "failures": failures,
    }))
}

async fn rows(
    cx: &Context<'_>,
    program: Box<dyn Source + '_>,
    targets: &[String],
    direction: Direction,
    names_program: bool,
) -> Result<Vec<Value>, CallError> {
    let (page, mut rows) = (cx.args::<Page>()?, Vec::new());
    for target in targets {
        let (place, all, error) = match references(cx, &*program, target, direction).await {
            Ok((place, all)) => (Some(place), all, None),
            Err(error) if error.kind == ErrorKind::NotFound => {
                (None, Vec::new(), Some(error.message))
            }
            Err(error) => return Err(error),
        };
        let whole_body = place
            .as_ref()
            .filter(|place| matches!(direction, Direction::From) && place.function.is_some());
        let entry = |reference: &Reference| {
            cx.lacks(&["is_primary"]);
            if whole_body.is_none() {
                cx.lacks(&["from_function_address"]);
            }
            json!({
                "from_address": reference.from_address,
                "to_address": reference.to_address,
                "ref_type": reference.ref_type,
                "is_primary": null,
                "from_function": reference.from_function,
                "from_function_address": whole_body.map(|place| &place.address),
            })
        };
        let xrefs: Vec<_> = page.of(&all).iter().map(entry).collect();
        rows.push(json!({
            "target": target,
            "program": names_program.then(|| program.name()),
            "resolved_address": place.as_ref().map(|place| &place.address),
            "resolved_kind": place.as_ref().map(|place| place.kind),
            "error": error,
            "total": all.len(),
            "returned": xrefs.len(),
            "xrefs": xrefs,
        }));
    }
    Ok(rows)
}

async fn references(
    cx: &Context<'_>,
    program: &dyn Source,
    target: &str,
    direction: Direction,
) -> Result<(Place, Vec<Reference>), CallError> {
    let place = Lookup::for_reading(cx, program).place(target).await?;
    let references = match direction {
        Direction::To => program.references_to(&place.address).await?,
        Direction::From => program.references_from(&place).await?,
    };
    Ok((place, references))
}
