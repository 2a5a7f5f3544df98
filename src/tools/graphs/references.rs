//! The stored table of references, which spares Ghidra the usual question of what refers to a place.

use std::collections::HashMap;

use guard::error::CallError;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::project::tables::FunctionSummary;
use crate::project::{Program, lookup};

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct XrefTargetResult {
    pub target: String,
    pub program: Option<String>,
    pub resolved_address: Option<String>,
    pub resolved_kind: Option<String>,
    pub error: Option<String>,
    pub total: usize,
    pub returned: usize,
    pub xrefs: Vec<XrefEntry>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct XrefEntry {
    pub from_address: String,
    pub to_address: String,
    pub ref_type: String,
    pub is_primary: bool,
    pub from_function: Option<String>,
    pub from_function_address: Option<String>,
}

/// By [`lookup::key`] of the address.
#[derive(Deserialize)]
#[serde(from = "Vec<Row>")]
struct References(HashMap<String, Row>);

#[derive(Deserialize)]
struct Row {
    address: String,
    /// Parsed when asked for, as that takes a third of the memory.
    references: Box<RawValue>,
}

impl From<Vec<Row>> for References {
    fn from(rows: Vec<Row>) -> Self {
        Self(rows.into_iter().map(|row| (lookup::key(&row.address), row)).collect())
    }
}

/// What Ghidra would answer, if the stored index knows that for every target.
pub async fn stored(
    program: &Program,
    targets: &[String],
) -> Result<Option<Vec<XrefTargetResult>>, CallError> {
    let Some(references) = program.kept_table::<References>("references").await? else {
        return Ok(None);
    };
    let Some(functions) = program.kept_table::<Vec<FunctionSummary>>("functions").await? else {
        return Ok(None);
    };
    Ok(targets.iter().map(|target| references.value.to(target, &functions.value)).collect())
}

impl References {
    fn to(&self, target: &str, functions: &[FunctionSummary]) -> Option<XrefTargetResult> {
        let at =
            |text| self.0.get(&lookup::key(text)).filter(|row| lookup::spells(text, &row.address));
        let (kind, row) = match at(target) {
            Some(row) => ("address", row),
            None => ("function", at(&lookup::named(functions, target)?.address)?),
        };
        let references: Vec<(_, _, _, _, Option<String>)> =
            serde_json::from_str(row.references.get()).ok()?;
        let mut labels: HashMap<_, _> = references
            .iter()
            .filter_map(|(.., function)| Some((function.clone()?, None)))
            .collect();
        for function in functions {
            labels
                .get_mut(&function.address)
                .into_iter()
                .for_each(|it| *it = Some(&function.label));
        }
        let entry = |(from_address, to_address, ref_type, is_primary, function): (
            _,
            _,
            _,
            _,
            Option<String>,
        )| XrefEntry {
            from_address,
            to_address,
            ref_type,
            is_primary,
            from_function: function.as_ref().and_then(|address| labels.get(address)?.cloned()),
            from_function_address: function,
        };
        let xrefs = Vec::from_iter(references.into_iter().map(entry));
        Some(XrefTargetResult {
            target: target.to_owned(),
            program: None,
            resolved_address: Some(row.address.clone()),
            resolved_kind: Some(kind.to_owned()),
            error: None,
            total: xrefs.len(),
            returned: xrefs.len(),
            xrefs,
        })
    }
}
