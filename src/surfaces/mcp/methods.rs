//! Resources, prompts and completions: finding the upstream that is meant, and taking the request
//! through the guard like any call.

use std::sync::Arc;

use guard::call::Caller;
use guard::error::{CallError, ErrorKind};
use policy::Args;
use rmcp::model::{ErrorCode, ErrorData, InputRequiredResult};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::elicit::Retry;
use super::request::{Context, Page};
use super::running::perform;
use crate::proxy::Upstream;
use crate::surfaces::Service;
use crate::surfaces::parked::Step;

const MAX_PAGES: usize = 64;
const MAX_REMEMBERED: usize = 100_000;

pub(super) struct Methods<'a> {
    pub(super) service: &'a Arc<Service>,
    pub(super) caller: Caller,
    pub(super) context: &'a Context,
}

pub(super) fn args(value: Value) -> Args {
    if let Value::Object(args) = value { args } else { Args::new() }
}

pub(super) fn protocol_error(error: CallError) -> ErrorData {
    let is_ours =
        matches!(error.kind, ErrorKind::Error | ErrorKind::Timeout | ErrorKind::UpstreamError);
    let code = if is_ours { ErrorCode::INTERNAL_ERROR } else { ErrorCode::INVALID_PARAMS };
    ErrorData::new(code, error.message.clone(), Some(json!({"ghidra-guard/error": error})))
}

/// rmcp gives a missing resource the code that the client's revision has for it.
pub(super) fn about_resource(error: CallError, uri: &str) -> ErrorData {
    if error.kind != ErrorKind::NotFound {
        return protocol_error(error);
    }
    let data = json!({"uri": uri, "ghidra-guard/error": error});
    ErrorData::resource_not_found(error.message, Some(data))
}

pub(super) fn not_taken(method: &str) -> ErrorData {
    let message = format!("no server behind the guard takes this `{method}`");
    ErrorData::new(ErrorCode::METHOD_NOT_FOUND, message, None)
}

/// These results have no place for warnings but their `_meta`.
fn typed<T: DeserializeOwned>(mut value: Value) -> Result<T, ErrorData> {
    if let Value::Object(fields) = &mut value
        && let Some(warnings) = fields.remove("warnings")
        && let Value::Object(meta) = fields.entry("_meta").or_insert_with(|| json!({}))
    {
        meta.insert("ghidra-guard/warnings".into(), warnings);
    }
    serde_json::from_value(value)
        .map_err(|_| ErrorData::internal_error("the upstream's result is malformed", None))
}

impl Methods<'_> {
    /// The `rows` of all upstreams on one page, without those that the policy denies.
    pub(super) async fn list<T: DeserializeOwned>(
        &self,
        method: &str,
        rows: &str,
        _: Page,
    ) -> Result<T, ErrorData> {
        // Without an upstream the handshake claims none of these.
        if self.service.upstreams.is_empty() {
            return Err(not_taken(method));
        }
        let mut all = Vec::new();
        for upstream in &self.service.upstreams {
            let mut params = Args::new();
            for pages in 1.. {
                let Some(Step::Done(page)) =
                    self.send(upstream, method, params, &Retry::default()).await?
                else {
                    break;
                };
                let mut page = args(page.map_err(protocol_error)?.value);
                for row in typed::<Vec<Args>>(page.remove(rows).unwrap_or_default())? {
                    all.extend(self.offer(upstream, row, method == "prompts/list").await);
                }
                let Some(cursor @ Value::String(_)) = page.remove("nextCursor") else { break };
                if pages == MAX_PAGES {
                    tracing::warn!("`{method}` has over {MAX_PAGES} pages; the rest is left out");
                    break;
                }
                params = args(json!({"cursor": cursor}));
            }
        }
        typed(json!({rows: all}))
    }

    async fn offer(
        &self,
        upstream: &Arc<Upstream>,
        mut row: Args,
        is_prompt: bool,
    ) -> Option<Args> {
        if let (true, Some(Value::String(name))) = (is_prompt, row.get_mut("name")) {
            name.insert_str(0, upstream.prefix());
        }
        if let Some(uri) = row.get("uri") {
            let read = args(json!({"uri": uri}));
            let tool = upstream.method("resources/read", &read).await.ok()??;
            if self.service.guard.hides(&self.caller.who, &tool, read).await {
                return None;
            }
        }
        let key = ["uri", "uriTemplate", "name"].iter().find_map(|key| row.get(*key)?.as_str())?;
        let mut listed = self.service.listed.lock();
        if listed.len() < MAX_REMEMBERED {
            listed.entry(key.to_owned()).or_insert_with(|| Arc::clone(upstream));
        }
        Some(row)
    }

    /// The upstream that listed `subject`, and then all that could have it.
    pub(super) fn candidates(&self, subject: Option<&str>) -> Vec<Arc<Upstream>> {
        let lister = subject.and_then(|subject| self.service.listed.lock().get(subject).cloned());
        lister.into_iter().chain(self.service.upstreams.iter().cloned()).collect()
    }

    /// The result, or the question that a stateless client has to answer first.
    pub(super) async fn fetch<T: DeserializeOwned>(
        &self,
        method: &str,
        params: Value,
        retry: &Retry,
    ) -> Result<Result<T, InputRequiredResult>, ErrorData> {
        let pointers = ["/uri", "/name", "/ref/uri", "/ref/name"];
        let subject = pointers.iter().find_map(|pointer| params.pointer(pointer)?.as_str());
        let failure = |error| match params.get("uri").and_then(Value::as_str) {
            Some(uri) => about_resource(error, uri),
            None => protocol_error(error),
        };
        for upstream in &self.candidates(subject) {
            let mut params = params.clone();
            let pointer = if params.get("ref").is_some() { "/ref/name" } else { "/name" };
            if let Some(Value::String(name)) = params.pointer_mut(pointer) {
                let Some(bare) = name.strip_prefix(upstream.prefix()) else { continue };
                *name = bare.to_owned();
            }
            match self.send(upstream, method, args(params), retry).await? {
                Some(Step::Done(result)) => {
                    return typed(result.map_err(failure)?.value).map(Ok);
                }
                Some(Step::NeedsInput(input)) => return Ok(Err(input)),
                None => {}
            }
        }
        let error = not_taken(method);
        let malformed = CallError::not_found(error.message.clone());
        self.service.guard.record_malformed(&self.caller, Some(method), &malformed);
        Err(error)
    }

    /// None if `upstream` does not take `method`.
    async fn send(
        &self,
        upstream: &Upstream,
        method: &str,
        params: Args,
        retry: &Retry,
    ) -> Result<Option<Step>, ErrorData> {
        let Some(tool) = upstream.method(method, &params).await.map_err(protocol_error)? else {
            return Ok(None);
        };
        Ok(Some(
            perform(self.service, &tool, params, self.caller.clone(), retry, self.context).await,
        ))
    }
}
