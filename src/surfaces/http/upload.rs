//! `POST /api/upload`: a call of `upload_binary` whose content is the request's body.

use std::fs::File;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Extension, RawQuery, State};
use axum::response::Response;
use guard::call::{Call, Caller};
use guard::catalog::Tool;
use guard::error::{CallError, ErrorKind};
use guard::resolve::Outline;
use policy::Args;
use policy::text::quoted;
use tokio::io::AsyncWriteExt;
use tokio::sync::Semaphore;

use super::api;
use super::app::App;
use super::body::Paced;
use super::reply::Failure;
use crate::config::settings::Settings;
use crate::surfaces::Service;

const TOOL: &str = "upload_binary";
pub(super) const AT_ONCE: usize = 16;
const AT_ONCE_FOR_A_TEAM: usize = 4;

pub(super) async fn receive(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Caller>,
    RawQuery(query): RawQuery,
    body: Body,
) -> Result<Response, Failure> {
    let service = app.service.of_team(caller.team.as_deref()).await?;
    let tool = service.tool(TOOL, &caller).await?;
    // The team's comes first, so that an upload that waits for it holds none of the server's.
    let _share = match caller.team.as_deref().map(|team| share_of(&app, team)) {
        Some(share) => share.acquire_owned().await.ok(),
        None => None,
    };
    let _slot = app.uploads.acquire().await;
    let call = async {
        let args = arguments(&query.unwrap_or_default())?;
        let body = Paced::new(&app, body, app.service.settings.max_stream_upload_bytes)?;
        // The guard refuses and records a hopeless call just as well without its content.
        let is_worth_reading = could_pass(&service, &tool, &args, &caller).await;
        let body =
            if is_worth_reading { Some(spool(&service.settings, body).await?) } else { None };
        Ok::<_, Failure>(Call { args, body })
    };
    let call =
        call.await.map_err(|failure| failure.recorded(&app.service.guard, &caller, Some(TOOL)))?;
    api::run(&app, service, tool, call, caller).await
}

fn share_of(app: &App, team: &str) -> Arc<Semaphore> {
    let new = || Arc::new(Semaphore::new(AT_ONCE_FOR_A_TEAM));
    Arc::clone(app.team_uploads.lock().entry(team.to_owned()).or_insert_with(new))
}

fn arguments(query: &str) -> Result<Args, CallError> {
    let mut args = Args::new();
    for (name, value) in url::form_urlencoded::parse(query.as_bytes()) {
        let invalid = |why: &str| {
            CallError::new(ErrorKind::InvalidArguments, format!("{} {why}", quoted(&name)))
        };
        let value = match &*name {
            "filename" => value.into(),
            "overwrite" | "analyze" | "keep" => switch(&name, &value)?.into(),
            _ => return Err(invalid("is not one of filename, overwrite, analyze, keep")),
        };
        if args.insert(name.to_string(), value).is_some() {
            return Err(invalid("is given twice"));
        }
    }
    for name in ["filename", "content_base64"] {
        args.entry(name).or_insert("".into());
    }
    Ok(args)
}

fn switch(name: &str, value: &str) -> Result<bool, CallError> {
    match value.to_ascii_lowercase().as_str() {
        "1" | "true" | "yes" | "on" => Ok(true),
        "0" | "false" | "no" | "off" | "" => Ok(false),
        _ => Err(CallError::bad_argument(format!(
            "`{name}` must be true or false, not {}",
            quoted(value)
        ))),
    }
}

async fn could_pass(service: &Service, tool: &Tool, args: &Args, caller: &Caller) -> bool {
    let site = service.settings.site();
    tool.check(args.clone()).and_then(|args| Outline::as_written(tool, &args, &site)).is_ok()
        && service.guard.could_use(&caller.who, tool).await
}

/// The file has no name, so nothing is left of it however the request or the process ends.
async fn spool(settings: &Settings, mut body: Paced) -> Result<File, Failure> {
    let failed = |error| CallError::failed("hold the upload in a temporary file", error);
    // The system's temporary folder comes last, as it is often kept in memory.
    let file = tempfile::tempfile_in(&settings.upload_dir)
        .or_else(|_| tempfile::tempfile_in(&settings.home))
        .or_else(|_| tempfile::tempfile());
    let mut file = tokio::fs::File::from_std(file.map_err(failed)?);
    while let Some(chunk) = body.next().await? {
        file.write_all(&chunk).await.map_err(failed)?;
    }
    file.flush().await.map_err(failed)?;
    Ok(file.into_std().await)
}
