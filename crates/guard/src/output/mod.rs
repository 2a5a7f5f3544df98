//! Looking over a result before the agent sees it.

mod bound;
mod compact;
mod finished;
mod pages;
mod published;
mod suspicion;

pub use finished::{Finished, redact};
pub use pages::{NEXT_OFFSET, is_page};
use policy::text::prefix;
use policy::{Args, OutputRules};
use serde_json::Value;

use self::bound::Room;
use crate::call::{Delivery, Reply};
use crate::catalog::{Form, Tool};
use crate::credentials;
use crate::error::CallError;
use crate::json::each_string_mut;

pub fn finish_for(
    tool: &Tool,
    reply: Reply,
    args: &Args,
    rules: &OutputRules,
    delivery: Delivery,
) -> Finished {
    let room = delivery.most_bytes.map(|bytes| Room { chars: rules.max_chars, bytes });
    match (&tool.form, room) {
        (Form::Ours, _) => {
            let mut reply = reply;
            if delivery.is_compact && tool.can_be_compact() {
                compact::apply(&mut reply.value, tool.spares, args);
            }
            finish(reply, args, rules, room, tool.is_paged())
        }
        (Form::Published(_), Some(room)) => published::finish(reply, args, rules, room),
        (Form::Published(_), None) => finish(published::bare(reply), args, rules, None, false),
        (Form::Method, _) => finish(reply, args, rules, None, false),
    }
}

fn finish(
    reply: Reply,
    args: &Args,
    rules: &OutputRules,
    room: Option<Room>,
    is_paged: bool,
) -> Finished {
    let Reply { mut value, mut warnings } = reply;
    let mark_pages = |value: &mut Value| {
        if is_paged {
            pages::mark(value, args);
        }
    };
    redact(&mut value, &mut warnings, rules);
    mark_pages(&mut value);
    let mut text = value.to_string();
    let mut found = suspicion::warnings(&value, &text);
    let notes = warnings
        .iter()
        .chain(&found)
        .map(|warning| warning.code.len() + warning.message.len() + 32);
    let room = room.map(|room| room.less(notes.sum()));
    if let Some(room) = room.filter(|room| !room.holds(&text)) {
        warnings.extend(bound::cut(&mut value, room, args));
        mark_pages(&mut value);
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
