//! Looking over a result before the agent sees it.

mod bound;
mod finished;
mod published;
mod suspicion;

pub use finished::{Finished, redact};
use policy::text::prefix;
use policy::{Args, OutputRules};
use serde_json::Value;

use crate::call::Reply;
use crate::catalog::{Form, Tool};
use crate::credentials;
use crate::error::CallError;
use crate::json::each_string_mut;

/// Only a result for a model's context is cut.
pub fn finish_for(
    tool: &Tool,
    reply: Reply,
    args: &Args,
    rules: &OutputRules,
    is_for_a_model: bool,
) -> Finished {
    match tool.form {
        Form::Ours => finish(reply, args, rules, is_for_a_model),
        Form::Published(_) if is_for_a_model => published::finish(reply, args, rules),
        Form::Published(_) => finish(published::bare(reply), args, rules, false),
        Form::Method => finish(reply, args, rules, false),
    }
}

fn finish(reply: Reply, args: &Args, rules: &OutputRules, is_bounded: bool) -> Finished {
    let Reply { mut value, mut warnings } = reply;
    redact(&mut value, &mut warnings, rules);
    let mut text = value.to_string();
    let mut found = suspicion::warnings(&value, &text);
    let notes = warnings
        .iter()
        .chain(&found)
        .map(|warning| warning.code.len() + warning.message.len() + 32);
    let room = rules.max_chars.saturating_sub(notes.sum());
    if is_bounded && text.len() > room && text.chars().count() > room {
        warnings.extend(bound::cut(&mut value, room, args));
    }
    warnings.append(&mut found);

    if let (Value::Object(fields), false) = (&mut value, warnings.is_empty()) {
        fields.insert("warnings".into(), serde_json::json!(warnings));
        text = value.to_string();
    }
    Finished { value, text }
}

/// An error can quote a binary too.
pub fn finish_error(mut error: CallError, rules: &OutputRules) -> CallError {
    if rules.redact {
        credentials::mask(&mut error.message);
        for detail in error.details.values_mut() {
            each_string_mut(detail, &mut |text| _ = credentials::mask(text));
        }
    }
    error.message.truncate(prefix(&error.message, rules.max_chars).len());
    error
}

#[cfg(test)]
mod tests;
