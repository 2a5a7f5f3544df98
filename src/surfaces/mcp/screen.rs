//! Refusing JSON-RPC messages that two parsers could read differently.

use guard::error::{CallError, ErrorKind};
use guard::json;
use policy::text::quoted;
use rmcp::model::{
    CallToolRequest, ClientJsonRpcMessage, ClientRequest, ErrorData, GetExtensions, JsonRpcRequest,
    RequestId,
};
use serde::Deserialize;
use serde_json::Value;

const ENVELOPE_KEYS: [&str; 6] = ["jsonrpc", "id", "method", "params", "result", "error"];
const PARAMS_KEYS: [&str; 6] =
    ["name", "arguments", "uri", "_meta", "inputResponses", "requestState"];

/// Rides on a tool call whose JSON is ambiguous, so that it fails like any with bad arguments.
#[derive(Clone, Debug)]
pub(in crate::surfaces) struct Ambiguous(pub(super) String);

/// A message that goes no further.
#[derive(Debug)]
pub(in crate::surfaces) struct Rejected {
    pub(in crate::surfaces) id: Option<RequestId>,
    pub(in crate::surfaces) error: ErrorData,
}

impl Rejected {
    pub(in crate::surfaces) fn invalid(id: Option<RequestId>, why: impl Into<String>) -> Box<Self> {
        Box::new(Self { id, error: ErrorData::invalid_request(why.into(), None) })
    }

    /// For the log.
    pub(in crate::surfaces) fn fault(&self) -> CallError {
        CallError::new(ErrorKind::InvalidArguments, self.error.message.clone())
    }

    pub(in crate::surfaces) fn reply(&self) -> Value {
        serde_json::json!({"jsonrpc": "2.0", "id": self.id, "error": self.error})
    }
}

pub(in crate::surfaces) type Screened = Result<ClientJsonRpcMessage, Box<Rejected>>;

pub(in crate::surfaces) fn screen(bytes: &[u8]) -> Screened {
    let (value, ambiguity) = match json::parse(bytes) {
        Ok(value) => {
            let twin = twin_key(&value);
            (value, twin)
        }
        Err(strict) => match serde_json::from_slice(bytes) {
            Ok(value) => (value, Some(strict.to_string())),
            Err(_) => {
                let error =
                    ErrorData::parse_error(format!("the message is not JSON: {strict}"), None);
                return Err(Rejected { id: None, error }.into());
            }
        },
    };

    let is_request = value.get("method").is_some();
    let id = value
        .get("id")
        .filter(|_| is_request)
        .and_then(|id| serde_json::from_value(id.clone()).ok());
    let invalid = |why: String| Rejected::invalid(id.clone(), why);
    if value.is_array() {
        return Err(invalid(
            "only MCP 2025-03-26 has batches, and none inside another; send one request at a time"
                .into(),
        ));
    }
    // rmcp would take it for a notification, and its sender would wait for ever.
    if is_request && id.is_none() && value.get("id").is_some() {
        return Err(invalid("the `id` of a request must be a string or a whole number".into()));
    }
    let mut message = typed(value).map_err(|_| {
        invalid("the message is not a JSON-RPC 2.0 request, notification or response".into())
    })?;
    match (ambiguity, &mut message) {
        (None, _) => {}
        (Some(why), ClientJsonRpcMessage::Request(sent))
            if matches!(sent.request, ClientRequest::CallToolRequest(_)) =>
        {
            sent.request.extensions_mut().insert(Ambiguous(why));
        }
        (Some(why), _) => return Err(invalid(why)),
    }
    Ok(message)
}

/// rmcp would try a tool call against each other type of request first.
fn typed(message: Value) -> serde_json::Result<ClientJsonRpcMessage> {
    let is_plain_call = message.get("method").is_some_and(|method| method == "tools/call")
        && ["result", "error"].iter().all(|key| message.get(key).is_none());
    match is_plain_call.then(|| JsonRpcRequest::<CallToolRequest>::deserialize(&message)) {
        Some(Ok(call)) => Ok(ClientJsonRpcMessage::request(call.request.into(), call.id)),
        _ => serde_json::from_value(message),
    }
}

/// Some parsers match keys in any case, and would take `Name` or `paramſ` for the real one.
fn twin_key(message: &Value) -> Option<String> {
    let keys = |pointer| {
        message.pointer(pointer).and_then(Value::as_object).into_iter().flat_map(|o| o.keys())
    };
    let fold = |key: &str| key.to_uppercase().to_lowercase();
    let twin_of = |known: &[&str], key: &str| {
        !known.contains(&key) && known.iter().any(|known| known.eq_ignore_ascii_case(&fold(key)))
    };
    let mut arguments = std::collections::HashSet::new();
    let twin = (keys("").find(|key| twin_of(&ENVELOPE_KEYS, key)))
        .or_else(|| keys("/params").find(|key| twin_of(&PARAMS_KEYS, key)))
        .or_else(|| keys("/params/arguments").find(|key| !arguments.insert(fold(key))))?;
    Some(format!("the key {} differs from another only in case", quoted(twin)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_fuzzed_message_is_read_as_rmcp_would_read_it() {
        let call = r#"{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"a","arguments":{"b":[1]},"_meta":{"progressToken":3},"requestState":"s"}}"#;
        let also_an_answer = call.replace(r#""id":7"#, r#""id":7,"result":{}"#);
        fuzz::mutations(&[call, &also_an_answer], 20_000, |bytes| {
            if let Err(rejected) = screen(bytes) {
                assert!(rejected.reply()["error"]["message"].is_string());
            }
            let Ok(message) = serde_json::from_slice::<Value>(bytes) else { return };
            let theirs = serde_json::from_value::<ClientJsonRpcMessage>(message.clone());
            assert_eq!(json!(typed(message).ok()), json!(theirs.ok()));
        });
    }
}
