//! Reading what an upstream sends, so that no answer is lost for being malformed.

use rmcp::model::{CustomResult, ErrorData, RequestId, ServerJsonRpcMessage, ServerResult};
use serde::Deserialize;
use serde_json::Value;

use super::fate::excerpt;

/// One message, a batch of them, or none in other text. Fails for JSON that is broken.
pub(super) fn messages(bytes: &[u8]) -> Result<Vec<ServerJsonRpcMessage>, String> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    match serde_json::from_slice(bytes) {
        Ok(Value::Array(batch)) => Ok(batch.into_iter().filter_map(typed).collect()),
        Ok(single) => Ok(Vec::from_iter(typed(single))),
        Err(error) if bytes.trim_ascii_start().starts_with(b"{") => {
            Err(format!("it sent broken JSON: {error}"))
        }
        Err(_) => Ok(Vec::new()),
    }
}

/// A malformed answer becomes an error, since its call would otherwise wait on.
fn typed(mut message: Value) -> Option<ServerJsonRpcMessage> {
    let id = message.get("id").and_then(|id| RequestId::deserialize(id).ok());
    // rmcp would copy a tool's result once for each type of result that it might be.
    if let (Some(id), Some(_)) = (&id, message.pointer("/result/content")) {
        let result = ServerResult::CustomResult(CustomResult(message.get_mut("result")?.take()));
        return Some(ServerJsonRpcMessage::response(result, id.clone()));
    }
    let has = |key| message.get(key).is_some();
    let is_answer = !has("method") && (has("result") || has("error") || has("jsonrpc"));
    ServerJsonRpcMessage::deserialize(&message).ok().or_else(|| {
        let why = format!("the upstream's answer is malformed: {}", excerpt(&message.to_string()));
        is_answer.then(|| ServerJsonRpcMessage::error(ErrorData::internal_error(why, None), id))
    })
}

/// Whether `message`, which came in reply to the request `id`, is its answer. Fails for an answer
/// that does not name that request.
pub(super) fn answers(message: &ServerJsonRpcMessage, id: &RequestId) -> Result<bool, String> {
    // Some servers turn a number into a string, which rmcp accepts.
    let is_ours = |theirs: &RequestId| theirs.to_string() == id.to_string();
    match message {
        ServerJsonRpcMessage::Response(sent) if is_ours(&sent.id) => Ok(true),
        ServerJsonRpcMessage::Response(_) => Err("it answered another request".into()),
        ServerJsonRpcMessage::Error(sent) if sent.id.as_ref().is_some_and(is_ours) => Ok(true),
        ServerJsonRpcMessage::Error(sent) => {
            Err(format!("it reported an error: {}", excerpt(&sent.error.message)))
        }
        _ => Ok(false),
    }
}
