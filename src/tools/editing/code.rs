//! The C of the functions that edits have changed.

use std::collections::HashSet;

use guard::error::CallError;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::project::{Context, EditResult};
use crate::tools::args::open_too;
use crate::tools::reading::decompile::decompile;

const MOST_FUNCTIONS: usize = 20;

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct NewCode {
    pub name: String,
    pub address: String,
    pub c: String,
}

/// The edits have been made by now, so what goes wrong here is only a warning.
pub async fn new_code(cx: &Context, rows: &[EditResult]) -> Vec<NewCode> {
    let lacks = |why: String| cx.warn("code_missing", why);
    let mut seen = HashSet::new();
    let edited = rows.iter().filter(|row| row.ok).filter_map(|row| row.function.as_ref());
    let edited = Vec::from_iter(edited.filter(|address| seen.insert(*address)));
    if edited.is_empty() {
        lacks("no edit was made in a function, so there is no code to return".into());
    } else if edited.len() > MOST_FUNCTIONS {
        lacks(format!("only the first {MOST_FUNCTIONS} of {} functions are shown", edited.len()));
    }
    let mut code = Vec::new();
    for address in edited.into_iter().take(MOST_FUNCTIONS) {
        match read(cx, address).await {
            Ok(found) => code.push(found),
            Err(error) => lacks(format!("the edits stand, but {address} has no C: {error}")),
        }
    }
    code
}

async fn read(cx: &Context, address: &str) -> Result<NewCode, CallError> {
    let program = open_too(cx).await?;
    let found = decompile(&program, address, 1).await?;
    Ok(NewCode { name: found.name, address: found.address, c: found.c })
}
