//! One of the upstream's programs, and asking the upstream about it.

use std::time::{Duration, Instant};

use guard::call::Progress;
use guard::error::{CallError, ErrorKind};
use parking_lot::Mutex;
use policy::text::quoted;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::proxy::translate::context::Context;

/// A `limit` that leaves nothing out.
pub(super) const ALL: i32 = i32::MAX;

/// Offline an index is never finished, so a call waits for one only as long as clients commonly do.
const INDEX_PATIENCE: Duration = Duration::from_secs(30);
const POLL_EVERY: Duration = Duration::from_millis(500);

pub struct Program<'a> {
    pub(super) cx: &'a Context<'a>,
    /// As we offer it: `foo`.
    pub(super) name: String,
    /// As the upstream has it: `/foo-abc123`.
    pub(super) binary_name: String,
    /// Finding the function at an address decompiles it, and its code is often wanted next.
    pub(super) just_decompiled: Mutex<Option<Decompiled>>,
}

#[derive(Deserialize)]
pub struct Decompiled {
    /// The qualified name, a dash, and the entry address.
    pub(super) name: String,
    pub(super) code: String,
    pub(super) signature: Option<String>,
    pub(super) error: Option<String>,
    pub callees: Option<Vec<String>>,
    pub referenced_strings: Option<Vec<String>>,
}

impl Decompiled {
    pub(super) fn signature(&self) -> Option<String> {
        self.signature.as_ref().map(|text| text.trim().trim_end_matches(';').to_owned())
    }
}

impl Program<'_> {
    pub(super) async fn ask<T: DeserializeOwned>(
        &self,
        tool: &str,
        part: &str,
        mut args: Value,
    ) -> Result<T, CallError> {
        if let Value::Object(args) = &mut args {
            args.insert("binary_name".to_owned(), self.binary_name.as_str().into());
        }
        ask(self.cx, tool, part, args).await
    }

    /// For the tools that need the index, which is built in the background after the analysis.
    pub(super) async fn ask_index<T: DeserializeOwned>(
        &self,
        tool: &str,
        part: &str,
        args: Value,
    ) -> Result<T, CallError> {
        let (since, patience) =
            (Instant::now(), INDEX_PATIENCE.min(self.cx.session.upstream.settings.query_timeout));
        loop {
            match self.ask(tool, part, args.clone()).await {
                Err(error) if error.kind == ErrorKind::Busy => {}
                answer => return answer,
            }
            let waiting = format!("pyghidra-mcp is still indexing {}", quoted(&self.name));
            if since.elapsed() > patience {
                let advice =
                    "call again later. It needs to download an embedding model for that, once";
                return Err(CallError::new(ErrorKind::Busy, format!("{waiting}; {advice}")));
            }
            pause(self.cx, waiting, since).await?;
        }
    }
}

/// Calls `tool`, and reads the `part` of its answer that this JSON pointer names.
pub(super) async fn ask<T: DeserializeOwned>(
    cx: &Context<'_>,
    tool: &str,
    part: &str,
    args: Value,
) -> Result<T, CallError> {
    let answer = cx.session.call(tool, args).await?;
    let whole = answer.structured.or_else(|| serde_json::from_str(answer.texts.first()?).ok());
    let value = whole.and_then(|mut whole| whole.pointer_mut(part).map(Value::take));
    let value = value.ok_or_else(|| cx.unreadable(tool, "it is not the JSON of version 0.2"))?;
    serde_json::from_value(value).map_err(|error| cx.unreadable(tool, error))
}

/// The failure of one target of a batch, which the upstream reports inside a success.
pub(super) fn item_failure(text: &str) -> CallError {
    let kind = match text {
        _ if text.ends_with(" not found.") => ErrorKind::NotFound,
        _ if text.starts_with("Decompilation timed out") => ErrorKind::Timeout,
        _ => ErrorKind::GhidraError,
    };
    CallError::new(kind, format!("pyghidra-mcp says: {}", quoted(text.trim())))
}

pub(super) async fn pause(
    cx: &Context<'_>,
    message: String,
    since: Instant,
) -> Result<(), CallError> {
    let work = cx.session.work();
    work.report(Progress { message, done: since.elapsed().as_secs_f64(), total: None });
    work.cancel
        .run_until_cancelled(tokio::time::sleep(POLL_EVERY))
        .await
        .ok_or_else(CallError::cancelled)
}
