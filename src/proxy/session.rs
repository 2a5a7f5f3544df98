//! An upstream, for the length of one permitted call.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use guard::call::{Warning, Work};
use guard::catalog::Host;
use guard::error::{CallError, ErrorKind};
use guard::json::each_string_mut;
use guard::resolve::Input;
use guard::{Permit, catalog};
use policy::{Args, Effect};
use serde_json::Value;

use super::copies::restore_paths;
use super::link::{Link, upstream_error};
use super::profile::Profile;
use super::server::{Offer, Upstream};

pub(super) struct Session<'a> {
    pub(super) upstream: &'a Upstream,
    pub(super) offer: Arc<Offer>,
    pub(super) link: Arc<Link>,
    permit: &'a Permit,
    work: &'a Work,
}

/// A tool's successful result.
#[derive(Clone, Debug)]
pub(super) struct Answer {
    pub(super) structured: Option<Value>,
    pub(super) texts: Vec<String>,
}

impl Answer {
    pub(super) fn of(mut result: Value) -> Self {
        let structured =
            result.get_mut("structuredContent").map(Value::take).filter(|value| !value.is_null());
        Self { structured, texts: texts(&result).map(str::to_owned).collect() }
    }
}

fn texts(result: &Value) -> impl Iterator<Item = &str> {
    let blocks = result.get("content").and_then(Value::as_array).into_iter().flatten();
    blocks.filter_map(|block| block.get("text")?.as_str())
}

pub(super) fn tool_call(tool: &str, args: Args) -> Args {
    Args::from_iter([("name".to_owned(), tool.into()), ("arguments".to_owned(), args.into())])
}

/// A result with `isError` becomes an error of our kinds.
pub(super) fn successful(mut result: Value, profile: &Profile) -> Result<Value, CallError> {
    each_string_mut(&mut result, &mut restore_paths);
    if result.get("isError").is_none_or(|flag| flag != true) {
        let has = |key| result.get(key).is_some_and(|part| !part.is_null());
        return match has("content") || has("structuredContent") {
            true => Ok(result),
            false => Err(upstream_error("the upstream's result is malformed: it has no `content`")),
        };
    }
    let (kind, text) = profile.read_failure(&texts(&result).collect::<Vec<_>>().join("\n"));
    let another_guards =
        result.pointer("/_meta/ghidra-guard~1error").filter(|_| profile.has_our_tools);
    Err(another_guards.and_then(|error| serde_json::from_value(error.clone()).ok()).unwrap_or_else(
        || CallError { kind: kind.unwrap_or(ErrorKind::UpstreamError), ..upstream_error(&text) },
    ))
}

impl<'a> Session<'a> {
    pub(super) async fn open(
        upstream: &'a Upstream,
        permit: &'a Permit,
        work: &'a Work,
    ) -> Result<Self, CallError> {
        let link = upstream.link(work).await?;
        if !permit.declared().is_read_only() {
            upstream.has_unsaved_work.store(true, Ordering::Relaxed);
            upstream.copies.remove_old();
        }
        Ok(Self { upstream, offer: upstream.current(), link, permit, work })
    }

    pub(super) fn work(&self) -> &Work {
        self.work
    }

    /// A read is tried again on a fresh connection, if the old one turns out to have been dead.
    pub(super) async fn request(&self, method: &str, params: Args) -> Result<Value, CallError> {
        let (declared, settings) = (self.permit.declared(), &self.upstream.settings);
        let is_analysis = declared.effect == Effect::Import || self.permit.tool() == "reanalyze";
        let patience = if is_analysis { settings.analyze_timeout } else { settings.query_timeout };
        let caller = Some(self.permit.caller());
        let again =
            (declared.is_read_only() && self.upstream.config.url.is_some()).then(|| params.clone());
        match (self.link.request(method, params, caller, self.work, patience).await, again) {
            (Err(error), Some(params))
                if error.kind == ErrorKind::UpstreamError && self.link.has_ended() =>
            {
                self.upstream
                    .link(self.work)
                    .await?
                    .request(method, params, caller, self.work, patience)
                    .await
            }
            (result, _) => result,
        }
    }

    /// The whole MCP result of one of the upstream's tools.
    pub(super) async fn call_for_result(&self, tool: &str, args: Args) -> Result<Value, CallError> {
        // The tool may have been offered from the pins, before the server showed that it changed.
        self.offer.refuse_if_withheld(tool)?;
        successful(self.request("tools/call", tool_call(tool, args)).await?, &self.offer.profile)
    }

    pub(super) async fn call(&self, tool: &str, args: Value) -> Result<Answer, CallError> {
        let args = if let Value::Object(args) = args { args } else { Args::new() };
        self.call_for_result(tool, args).await.map(Answer::of)
    }

    /// For a server that keeps edits in memory until it is told otherwise.
    pub(super) async fn save(&self) -> Option<Warning> {
        let failure =
            self.call_for_result(self.offer.profile.save.as_ref()?, Args::new()).await.err()?;
        Some(Warning::new(
            "not_saved",
            format!("the edit was made, but could not be saved: {failure}"),
        ))
    }

    /// Whether the upstream can be handed private copies. One at a URL may run as another user.
    pub(super) fn takes_copies(&self) -> bool {
        self.upstream.config.url.is_none() && self.upstream.host() == Host::Local
    }

    /// The path under which the upstream is to read `input`.
    pub(super) fn path_of(&self, input: &Input) -> Result<String, CallError> {
        let path = if self.takes_copies() {
            self.upstream.copies.add(self.permit.call(), input)?
        } else {
            input.path.clone()
        };
        Ok(path.to_string_lossy().into_owned())
    }

    /// The name that policies know a program of this upstream by.
    pub(super) fn program_name(&self, spelled: &str) -> String {
        catalog::program_name(spelled, self.permit.declared().program_suffix.as_ref())
    }
}
