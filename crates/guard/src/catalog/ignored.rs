//! Keys of edits that checking drops. An edit is made without them, so its caller is told.

use policy::Args;
use policy::text::{nearest, quoted};
use serde_json::{Value, json};

use super::{EditKind, Param, Shape, Tool};
use crate::call::Warning;
use crate::json::items;

const MOST_NAMED: usize = 20;

impl Tool {
    pub(super) fn ignored_keys(&self, given: &Args) -> Option<Warning> {
        let list = self.params.iter().find(|param| param.shape == Shape::Edits)?;
        let edits = given.get(&list.name)?;
        let mut ignored = items(edits).iter().enumerate().flat_map(|(index, edit)| {
            let kind = edit.get("kind").and_then(|kind| list.edit_kind(kind.as_str()?));
            let keys = edit.as_object().into_iter().flatten();
            keys.filter_map(move |(key, value)| {
                let kind = kind.filter(|kind| key != "kind" && !has(kind, key))?;
                (!is_filler(list, key, value)).then_some((index, kind, key))
            })
        });
        let mut named: Vec<_> = ignored.by_ref().take(MOST_NAMED).map(sentence).collect();
        named.extend(ignored.next().map(|_| format!("and {} more", 1 + ignored.count())));
        (!named.is_empty()).then(|| Warning::new("unknown_key", named.join("; ")))
    }
}

fn has(kind: &EditKind, key: &str) -> bool {
    kind.fields.iter().any(|field| field.name == key)
}

/// Some models fill the fields of every other kind with empty values.
fn is_filler(list: &Param, key: &str, value: &Value) -> bool {
    [Value::Null, json!(""), json!(false), json!(0)].contains(value)
        && list.edit_kinds.iter().any(|kind| has(kind, key))
}

fn sentence((index, kind, key): (usize, &EditKind, &String)) -> String {
    let fields: Vec<_> = kind.fields.iter().map(|field| field.name.as_str()).collect();
    let help = match nearest(key, fields.iter().copied()) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => format!("it takes {}", fields.join(", ")),
    };
    format!("{} in edit {index} was ignored: `{}` has no such key ({help})", quoted(key), kind.name)
}
