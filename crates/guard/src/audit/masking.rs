//! What is kept out of the log: credentials, and bulk.

use policy::text::prefix;
use policy::{Act, Args, Basis, Fact};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::catalog::{Role, Tool};
use crate::credentials;
use crate::credentials::MASK;
use crate::json::each_string;

/// A longer string is logged as its size and hash.
const MAX_LOGGED_BYTES: usize = 4096;

/// The arguments with bulk replaced by its size and hash, and credentials masked.
pub(super) fn args(args: &Args, tool: &Tool) -> Args {
    let one = |(name, value): (&String, &Value)| match (tool.param(name), value) {
        (Some(param), Value::String(bulk)) if param.role == Role::UploadContent => {
            (name.clone(), digest(bulk))
        }
        _ => (text(name), reduced(name, value)),
    };
    args.iter().map(one).collect()
}

/// The act, with nothing left in it that was masked in the `logged` arguments.
pub(super) fn act(act: &Act, tool: &Tool, logged: &Args) -> Act {
    let mut act = Act { argument: act.argument.as_deref().map(text), ..act.clone() };
    if let Some(edit) = &mut act.edit {
        edit.args = args(&edit.args, tool);
    }
    for name in [&mut act.program, &mut act.script] {
        if let Fact::Known(name) = name {
            mask(name);
        }
    }
    act.aliases.retain_mut(|alias| !mask(alias));
    let source = act.argument.as_ref().and_then(|name| logged.get(name));
    if let Fact::Known(path) = &mut act.path {
        // A word that was cut from `password=WORD` no longer looks like a credential.
        let was_masked = act.basis == Basis::Guess
            && source.is_some_and(|value| mentions(value, MASK) && !mentions(value, &path.given));
        if was_masked {
            path.given = MASK.to_owned();
        }
        if was_masked || mask(&mut path.given) {
            // Once folded, a credential can no longer be recognised.
            path.spellings.clear();
            path.resolved = None;
        }
    }
    act
}

/// Masks a name or a path, all of it if it is bulk, and says whether it did.
fn mask(name: &mut String) -> bool {
    let is_bulk = name.len() > MAX_LOGGED_BYTES;
    if is_bulk {
        MASK.clone_into(name);
    }
    is_bulk || credentials::mask(name)
}

/// The start of a message. It is masked first, since half a credential looks like none.
pub(super) fn text(text: &str) -> String {
    let mut text = prefix(text, MAX_LOGGED_BYTES).to_owned();
    credentials::mask(&mut text);
    prefix(&text, MAX_LOGGED_BYTES / 4).to_owned()
}

/// Whether some part of a logged argument is not as the caller sent it.
pub fn is_masked(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains(MASK),
        Value::Array(items) => items.iter().any(is_masked),
        Value::Object(fields) => {
            fields.keys().eq(["bytes", "sha256"]) || fields.values().any(is_masked)
        }
        _ => false,
    }
}

fn mentions(value: &Value, part: &str) -> bool {
    let mut found = false;
    each_string(value, &mut |text| found |= text.contains(part));
    found
}

fn reduced(name: &str, value: &Value) -> Value {
    match value {
        Value::String(_) if credentials::is_label(name) => MASK.into(),
        Value::String(bulk) if bulk.len() > MAX_LOGGED_BYTES => digest(bulk),
        Value::String(text) => {
            let mut text = text.clone();
            credentials::mask(&mut text);
            text.into()
        }
        Value::Array(items) => items.iter().map(|item| reduced(name, item)).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(key, field)| (text(key), reduced(key, field))).collect()
        }
        _ => value.clone(),
    }
}

fn digest(bulk: &str) -> Value {
    json!({"bytes": bulk.len(), "sha256": hex::encode(Sha256::digest(bulk))})
}
