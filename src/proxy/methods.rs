//! Resources, prompts and completions, judged as calls of a tool that is named like the method.

use std::sync::Arc;

use guard::Permit;
use guard::call::{Reply, Work};
use guard::catalog::{Param, Role, Shape, Tool};
use guard::error::{CallError, ErrorKind};
use policy::{Args, Effect};
use rmcp::model::ErrorCode;
use serde_json::Value;
use url::Url;

use super::subscriptions::{SUBSCRIBE, takes_subscriptions};
use super::{Session, Upstream, meta};

impl Upstream {
    /// None if the upstream does not take `method`.
    pub async fn method(
        &self,
        method: &str,
        params: &Args,
    ) -> Result<Option<Arc<Tool>>, CallError> {
        let capabilities = self.link(&Work::default()).await?.capabilities();
        let is_taken = match method.split('/').next() {
            _ if method == SUBSCRIBE => takes_subscriptions(&capabilities),
            Some("resources") => capabilities.resources.is_some(),
            Some("prompts") => capabilities.prompts.is_some(),
            _ => capabilities.completions.is_some() || capabilities.prompts.is_some(),
        };
        let offer = self.current();
        let plain = |name| Param::new(name, Shape::Any, Role::Plain, "").optional();
        let is_file =
            params.get("uri").and_then(Value::as_str).and_then(|uri| Url::parse(uri).ok());
        // What a profiled server reads out is its project. What any other does is anyone's guess.
        let fetches = if offer.profile.name.is_empty() { Effect::Unknown } else { Effect::Read };
        // To hear of a resource's updates is to read it.
        let judged_as = if method == SUBSCRIBE { "resources/read" } else { method };
        let (effect, params) = match (judged_as, is_file) {
            ("resources/read", Some(uri)) if uri.scheme() == "file" => {
                (Effect::Import, vec![Param::new("uri", Shape::String, Role::File, "")])
            }
            ("resources/read", Some(uri)) if matches!(uri.scheme(), "http" | "https") => {
                (Effect::Network, vec![])
            }
            ("resources/read" | "prompts/get", _) => (fetches, vec![plain("name")]),
            _ => (Effect::Read, vec![plain("cursor")]),
        };
        let mut tool = self.describer(&offer.server, &offer.profile).method(method, effect, params);
        tool.aliases.extend((judged_as != method).then(|| judged_as.to_owned()));
        Ok(is_taken.then(|| Arc::new(tool)))
    }

    pub fn prefix(&self) -> &str {
        &self.config.prefix
    }
}

pub(super) async fn forward(permit: &Permit, session: &Session<'_>) -> Result<Reply, CallError> {
    let mut params = permit.args().clone();
    // A server only serves the resources that it knows, so a private copy would be of no use.
    if let (true, Some(Value::String(uri))) =
        (permit.declared().has_role(Role::File), params.get_mut("uri"))
    {
        let checked = Url::from_file_path(permit.reach().resolved(uri)?);
        *uri = checked.map_err(|()| CallError::denied("the resource has no checked path"))?.into();
    }
    let method = permit.tool();
    let answered = match method {
        SUBSCRIBE => session.subscribe(permit.args(), &params).await,
        _ => session.request(method, params).await,
    };
    let mut value = answered.map_err(|error| by_its_code(error, method))?;
    if let Value::Object(fields) = &mut value {
        // Whether another caller may reuse a result is the guard's to say.
        fields.retain(|key, _| !matches!(key.as_str(), "ttlMs" | "cacheScope" | "resultType"));
        meta::sift(fields);
    }
    Ok(Reply { value, warnings: Vec::new() })
}

/// Since 2026-07-28, and on many servers before it, a missing resource is an invalid parameter.
fn by_its_code(error: CallError, method: &str) -> CallError {
    let code = error.details.get("code").and_then(|code| code.as_i64()?.try_into().ok());
    let kind = match (code.map(ErrorCode), method) {
        (Some(ErrorCode::RESOURCE_NOT_FOUND), _)
        | (Some(ErrorCode::INVALID_PARAMS), "resources/read" | SUBSCRIBE) => ErrorKind::NotFound,
        (Some(ErrorCode::INVALID_PARAMS), _) => ErrorKind::InvalidArguments,
        _ => error.kind,
    };
    CallError { kind, ..error }
}
