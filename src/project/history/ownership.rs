//! Which types are one caller's own work. Only the guard writes the records that tell, so nothing
//! that a caller sends or stores in a program has a say.

use std::collections::BTreeSet;

use guard::call::Caller;
use guard::error::CallError;

use super::{History, Ledger};
use crate::engine::blocking;
use crate::project::undo::Undo;

/// The paths of the types that `caller` has defined and nobody else can have changed, in the program
/// as it is at `revision`.
pub async fn own_types(
    ledger: Ledger,
    caller: &Caller,
    revision: Option<String>,
) -> Result<BTreeSet<String>, CallError> {
    let caller = caller.clone();
    blocking(move || {
        let history = History { records: ledger.records()? };
        Ok(owned(&history, &caller, revision.as_deref()))
    })
    .await
}

fn owned(history: &History, caller: &Caller, revision: Option<&str>) -> BTreeSet<String> {
    let known_from = unbroken_since(history, revision);
    let mut own = BTreeSet::new();
    for (_, record, step) in history.standing().filter(|((nth, _), ..)| *nth >= known_from) {
        let is_callers = record.is_by(caller);
        if step.undo() == Undo::Replaced || step.undo() == Undo::Opaque && !is_callers {
            own.clear();
        }
        let changes = || step.changes.iter().filter(|change| change.subject == "type");
        // A type that is renamed goes from one path and comes at another, but is not new.
        let moves_anothers =
            changes().any(|change| change.after.is_null() && !own.contains(&change.place));
        for change in changes() {
            if !is_callers || change.after.is_null() {
                own.remove(&change.place);
            } else if change.before.is_null() && !moves_anothers {
                own.insert(change.place.clone());
            }
        }
    }
    own
}

/// The number of the first record after the last change that has none, as one made in Ghidra's GUI.
fn unbroken_since(History { records }: &History, revision: Option<&str>) -> usize {
    let mut next = revision;
    let unbroken = records.iter().rev().take_while(|record| {
        record.after.as_deref() == std::mem::replace(&mut next, record.before.as_deref())
    });
    records.len() - unbroken.count()
}

#[cfg(test)]
mod tests {
    use guard::call::Transport;
    use serde_json::json;

    use super::super::record::Change;
    use super::super::{Record, Step};
    use super::*;

    /// Calls are `WHO KIND CHANGE...`. A change is `+` for a new type, `-` for one that goes or `~`,
    /// and the type's name. The kind `undo` takes the call before back, and `unrecorded` has no record.
    fn mine(calls: &[&str]) -> Vec<String> {
        let change = |word: &str| {
            let (sign, name) = word.split_at(1);
            let value = |absent| json!((sign != absent).then_some("{}"));
            let (subject, place, field) = ("type".into(), name.into(), "definition".into());
            Change { subject, place, field, before: value("+"), after: value("-") }
        };
        let record = |(nth, call): (usize, &&str)| {
            let words: Vec<_> = call.split(' ').collect();
            let changes = words[2..].iter().map(|word| change(word)).collect();
            let undone = (words[1] == "undo").then(|| ((nth - 1).to_string(), 0));
            (words[1] != "unrecorded").then(|| Record {
                before: Some(nth.to_string()),
                after: Some((nth + 1).to_string()),
                steps: vec![Step { changes, ..Step::whole(words[1], String::new()) }],
                undoes: Vec::from_iter(undone),
                ..Record::new(&nth.to_string(), &Caller::new(words[0], Transport::Cli), "t")
            })
        };
        let history = History { records: calls.iter().enumerate().filter_map(record).collect() };
        let me = Caller::new("me", Transport::Cli);
        Vec::from_iter(owned(&history, &me, Some(&calls.len().to_string())))
    }

    #[test]
    fn a_type_is_ones_own_until_someone_else_may_have_changed_it() {
        let cases: &[(&[&str], &[&str])] = &[
            (&["me struct_field ~a", "me script", "you set_comment"], &["a", "b"]),
            (&["you struct_field ~a"], &["b"]),
            (&["you struct_field ~a", "me define_type ~a"], &["b"]),
            (&["you struct_field ~a", "you undo"], &["a", "b"]),
            (&["you define_type +c", "me define_type ~c"], &["a", "b"]),
            (&["me delete_type -a", "you define_type +a"], &["b"]),
            (&["me fill_struct -a +c"], &["b", "c"]),
            (&["you define_type +c", "me fill_struct -c +d"], &["a", "b"]),
            (&["me undo"], &[]),
            (&["you script"], &[]),
            (&["me import"], &[]),
            (&["you unrecorded"], &[]),
            (&["you unrecorded", "me define_type +c"], &["c"]),
        ];
        for (later, own) in cases {
            assert_eq!(mine(&[&["me define_type +a +b"], *later].concat()), *own, "{later:?}");
        }
    }
}
