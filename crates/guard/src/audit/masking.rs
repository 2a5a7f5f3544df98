//! What is kept out of the log: credentials, and bulk.

use policy::text::prefix;
use policy::{Act, Args, Basis, Fact};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::catalog::{Host, MAX_CODE_BYTES, Role, Tool};
use crate::credentials;
use crate::credentials::MASK;
use crate::json::each_text;

/// A longer string is logged as its size and hash.
const MAX_LOGGED_BYTES: usize = 4096;

/// The arguments with bulk replaced by its size and hash, and credentials masked.
pub(super) fn args(args: &Args, tool: &Tool) -> Args {
    let one = |(name, value): (&String, &Value)| match (tool.param(name), value) {
        // A streamed upload has none, and the hash of nothing would pass for the file's.
        (Some(param), Value::String(bulk))
            if param.role == Role::UploadContent && !bulk.is_empty() =>
        {
            (name.clone(), digest(bulk))
        }
        (Some(param), Value::String(code))
            if matches!((tool.host, param.role), (Host::Own, Role::Code | Role::Python))
                && code.len() <= MAX_CODE_BYTES =>
        {
            (name.clone(), masked(code))
        }
        _ => (key(name), reduced(name, value)),
    };
    args.iter().map(one).collect()
}

/// The act, with nothing left in it that was masked in the `logged` arguments.
pub(super) fn act(act: &Act, tool: &Tool, logged: &Args) -> Act {
    let mut act = Act { argument: act.argument.as_deref().map(key), ..act.clone() };
    if let Some(edit) = &mut act.edit {
        edit.args = args(&edit.args, tool);
    }
    for name in [&mut act.program, &mut act.script] {
        if let Fact::Known(name) = name {
            mask(name);
        }
    }
    act.aliases.retain_mut(|alias| !mask(alias));
    let source = act.argument.as_ref().and_then(|name| logged.get_key_value(name));
    let has = |part: &str| {
        source.is_some_and(|(name, value)| name.contains(part) || mentions(value, part))
    };
    if let Fact::Known(path) = &mut act.path {
        // A word that was cut from `password=WORD` no longer looks like a credential.
        let was_masked = act.basis == Basis::Guess && has(MASK) && !has(&path.given);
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

/// The name of an argument or a field. One that is cut says so, since it may have held a path.
pub(super) fn key(name: &str) -> String {
    let is_cut = prefix(name, MAX_LOGGED_BYTES / 4).len() < name.len();
    text(name) + if is_cut { MASK } else { "" }
}

/// Whether some part of a logged argument is not as the caller sent it.
pub fn is_masked(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains(MASK),
        Value::Array(items) => items.iter().any(is_masked),
        Value::Object(fields) => {
            fields.keys().eq(["bytes", "sha256"])
                || fields.iter().any(|(name, field)| name.contains(MASK) || is_masked(field))
        }
        _ => false,
    }
}

fn mentions(value: &Value, part: &str) -> bool {
    let mut found = false;
    each_text(value, &mut |text| found |= text.contains(part));
    found
}

fn reduced(name: &str, value: &Value) -> Value {
    match value {
        Value::String(_) if credentials::is_label(name) => MASK.into(),
        Value::String(bulk) if bulk.len() > MAX_LOGGED_BYTES => digest(bulk),
        Value::String(text) => masked(text),
        Value::Array(items) => items.iter().map(|item| reduced(name, item)).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(name, field)| (key(name), reduced(name, field))).collect()
        }
        _ => value.clone(),
    }
}

fn masked(text: &str) -> Value {
    let mut text = text.to_owned();
    credentials::mask(&mut text);
    text.into()
}

fn digest(bulk: &str) -> Value {
    json!({"bytes": bulk.len(), "sha256": hex::encode(Sha256::digest(bulk))})
}
