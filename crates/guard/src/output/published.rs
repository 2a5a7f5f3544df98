//! An upstream's own result: text blocks and a structured form, of which a client shows either.

use policy::{Args, OutputRules};
use serde_json::{Value, json};

use super::bound::Room;
use super::{Finished, bound, redact, suspicion};
use crate::call::{Reply, Warning};

/// Kept free for the warnings.
const NOTES_BYTES: usize = 400;

/// `value` stays an MCP tool result.
pub(super) fn finish(reply: Reply, args: &Args, rules: &OutputRules, room: Room) -> Finished {
    let Reply { mut value, mut warnings } = reply;
    redact(&mut value, &mut warnings, rules);

    let room = room.less(NOTES_BYTES);
    let blocks = value.get_mut("content").and_then(Value::as_array_mut);
    let cut_text = blocks.and_then(|blocks| cut_blocks(blocks, room, args));
    let too_long =
        value.get_mut("structuredContent").filter(|whole| !room.holds(&whole.to_string()));
    let cut_structure = too_long.and_then(|whole| bound::cut(whole, room, args));
    warnings.extend(cut_structure.or(cut_text));

    let text = value.to_string();
    warnings.extend(suspicion::warnings(&value, &text));
    if !warnings.is_empty() {
        add_warnings(&mut value, &warnings);
    }
    Finished { value, text }
}

fn cut_blocks(blocks: &mut Vec<Value>, mut room: Room, args: &Args) -> Option<Warning> {
    let total = blocks.len();
    let dropped = |kept: usize| {
        let message = format!(
            "the result was too long, so it has the first {kept} of {total} parts: ask for the \
             rest in a narrower call"
        );
        (kept < total).then(|| Warning::new("truncated", message))
    };
    let (at, text) = blocks.iter_mut().enumerate().find_map(|(at, block)| {
        let pointer = if block.get("resource").is_some() { "/resource/text" } else { "/text" };
        let Value::String(text) = block.pointer_mut(pointer)? else { return None };
        let left = room.after(text);
        room = left.unwrap_or(room);
        left.is_none().then_some((at, text))
    })?;
    if at > 0 {
        blocks.truncate(at);
        return dropped(at);
    }

    // JSON is cut at a row, so that it stays JSON.
    let parsed = serde_json::from_str::<Value>(text).ok().filter(Value::is_object);
    let is_json = parsed.is_some();
    let mut whole = parsed.unwrap_or_else(|| Value::from_iter([("text", std::mem::take(text))]));
    let warning = bound::cut(&mut whole, room, args);
    *text = if is_json { whole.to_string() } else { whole.get("text")?.as_str()?.to_owned() };
    blocks.truncate(1);
    warning.or_else(|| dropped(1))
}

fn add_warnings(result: &mut Value, warnings: &[Warning]) {
    if let Some(Value::Array(blocks)) = result.get_mut("content") {
        blocks.push(json!({"type": "text", "text": json!({"warnings": warnings}).to_string()}));
    }
    if let Some(Value::Object(structured)) = result.get_mut("structuredContent") {
        match structured.entry("warnings").or_insert_with(|| json!([])) {
            // Another guard's are kept. Any other server's field of that name has its own schema.
            Value::Array(theirs) if theirs.iter().all(|warning| warning.get("code").is_some()) => {
                theirs.extend(warnings.iter().map(|warning| json!(warning)));
            }
            _ => _ = structured.insert("guard_warnings".into(), json!(warnings)),
        }
    }
}

/// The result without MCP's wrapping, for callers that do not speak it.
pub(super) fn bare(Reply { mut value, warnings }: Reply) -> Reply {
    let structured = value.get_mut("structuredContent").map(Value::take).filter(Value::is_object);
    let only_text = || {
        let [block] = value.get("content")?.as_array()?.as_slice() else { return None };
        serde_json::from_str(block.get("text")?.as_str()?).ok().filter(Value::is_object)
    };
    let content = || json!({"content": value.get("content")});
    Reply { value: structured.or_else(only_text).unwrap_or_else(content), warnings }
}
