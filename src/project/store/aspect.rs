//! Which kept answers outlast which edits.

use std::collections::BTreeSet;

use serde::Deserialize;

/// What an edit that leaves the code and the data alone can change.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd)]
#[serde(rename_all = "snake_case")]
pub enum Aspect {
    Names,
    Comments,
    Signatures,
    /// The names and references that an instruction's operands were given.
    Operands,
    /// A name that an import has too.
    Imports,
    /// Every such edit has this one too.
    #[serde(other)]
    Other,
}

/// Whether the answer to `question` is still true after edits of these aspects.
pub fn outlasts(question: &str, changed: &BTreeSet<Aspect>) -> bool {
    let depends_on: &[_] = match question.split_once(' ').unwrap_or((question, "")) {
        ("strings" | "libraries", _) => &[],
        ("references" | "possible_calls" | "fingerprints", _) => &[Aspect::Imports],
        ("symbols", r#"{"kind":"import"}"#) => &[],
        // The edit itself mends each function's C.
        ("code" | "c", _) => &[],
        ("comments", _) => &[Aspect::Comments, Aspect::Names],
        ("symbols", _) => &[Aspect::Names, Aspect::Signatures],
        ("data_flow" | "flow_graph" | "flows", _) => {
            &[Aspect::Names, Aspect::Signatures, Aspect::Operands]
        }
        _ => &[Aspect::Other],
    };
    !depends_on.iter().any(|aspect| changed.contains(aspect))
}
