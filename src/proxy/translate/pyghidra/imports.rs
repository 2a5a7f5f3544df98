//! Importing. The upstream answers at once and without a name, so its list is watched instead.

use std::io;
use std::time::Instant;

use guard::catalog::Host;
use guard::error::{CallError, ErrorKind};
use guard::resolve::Input;
use policy::text::{quoted, visible};
use serde::Deserialize;
use serde_json::{Value, json};
use sha1::{Digest, Sha1};

use super::program::{ask, pause};
use super::project::Project;
use crate::project::failure;
use crate::proxy::translate::context::{Context, row};

pub async fn analyze_binary(cx: &Context<'_>) -> Result<Value, CallError> {
    let input =
        inputs(cx)?.first().ok_or_else(|| CallError::not_found("there is no file to import"))?;
    Ok(analyze(cx, input).await?.result)
}

pub async fn analyze_binaries(cx: &Context<'_>) -> Result<Value, CallError> {
    let (since, mut results, mut failures, mut imported) =
        (Instant::now(), Vec::new(), Vec::new(), 0);
    for input in inputs(cx)? {
        match row(analyze(cx, input).await)? {
            Ok(Analysed { result, is_new }) => {
                results.push(result);
                imported += usize::from(is_new);
            }
            Err(error) => {
                let kind = if error.kind == ErrorKind::BadArgument {
                    ErrorKind::ImportFailed
                } else {
                    error.kind
                };
                failures.push(failure(&input.path.to_string_lossy(), CallError { kind, ..error }));
            }
        }
    }
    cx.lacks(&["jvm_starts"]);
    Ok(json!({
        "results": results,
        "failures": failures,
        "imported": imported,
        "skipped": results.len() - imported,
        "duration_seconds": seconds(since),
        "jvm_starts": null,
    }))
}

/// The files to import, unless the call wants something of the import that cannot be had.
fn inputs<'a>(cx: &Context<'a>) -> Result<&'a [Input], CallError> {
    let is_set =
        |name: &&str| cx.permit.args().get(*name).is_some_and(|value| value != "" && value != 0);
    if let Some(setting) =
        ["processor", "cspec", "max_cpu", "analyzer_options"].into_iter().find(is_set)
    {
        return Err(cx.cannot(format!("be given `{setting}` for an import; leave it out")));
    }
    if cx.session.upstream.host() == Host::Remote {
        return Err(cx.cannot(
            "say what it named a file that only it can read; import it without `--translate`",
        ));
    }
    Ok(&cx.permit.reach().inputs)
}

struct Analysed {
    result: Value,
    is_new: bool,
}

async fn analyze(cx: &Context<'_>, input: &Input) -> Result<Analysed, CallError> {
    let (since, mut project) = (Instant::now(), Project::of(cx).await?);
    let file = if cx.session.takes_copies() { &input.listed_as } else { &input.path };
    let file = file.file_name().unwrap_or_default().to_string_lossy();
    let is_forced = cx.permit.args().get("force").is_some_and(|force| force == true);
    if is_forced
        && project.listed.iter().any(|listed| cx.session.program_name(&listed.name) == file)
    {
        return Err(cx.cannot(format!("replace {}; call `delete_program` first", quoted(&file))));
    }

    let name = format!("/{file}-{}", short_hash(input)?);
    let is_new =
        !project.listed.iter().any(|listed| listed.name == name && listed.analysis_complete);
    if is_new {
        // For a program that is there already, this resumes an analysis that was cut short.
        queue(cx, input).await?;
    }
    let (settings, mut idle_since) = (&cx.session.upstream.settings, Instant::now());
    let program = loop {
        if let Some(listed) =
            project.listed.iter().find(|listed| listed.name == name && listed.analysis_complete)
        {
            break project.program(listed);
        }
        if project.listed.iter().any(|listed| !listed.analysis_complete) {
            idle_since = Instant::now();
        }
        if idle_since.elapsed() > settings.query_timeout {
            let message = format!(
                "pyghidra-mcp took {} but made no program of it; its log says why",
                quoted(&file)
            );
            return Err(CallError::new(ErrorKind::GhidraError, message));
        }
        if since.elapsed() > settings.analyze_timeout {
            let message = format!(
                "{} is still being analysed after `ANALYZE_TIMEOUT_S`; call again to wait on",
                quoted(&file)
            );
            return Err(CallError::new(ErrorKind::Timeout, message));
        }
        pause(cx, format!("analysing {}", visible(&file)), since).await?;
        project = Project::of(cx).await?;
    };
    let result = json!({
        "program": program.name,
        "already_analyzed": !is_new,
        "duration_seconds": if is_new { seconds(since) } else { 0.0 },
        "info": program.info().await?,
        "options_applied": null,
    });
    Ok(Analysed { result, is_new })
}

async fn queue(cx: &Context<'_>, input: &Input) -> Result<(), CallError> {
    #[derive(Deserialize)]
    struct Queued {
        queued_count: usize,
        skipped: Vec<Skipped>,
    }
    #[derive(Deserialize)]
    struct Skipped {
        reason: String,
    }

    let args = json!({"binary_path": cx.session.path_of(input)?});
    let Queued { queued_count, skipped } = ask(cx, "import_binary", "", args).await?;
    if queued_count > 0 {
        return Ok(());
    }
    let reason = visible(skipped.first().map_or("it gives no reason", |skipped| &skipped.reason));
    let file = quoted(input.path.to_string_lossy());
    Err(CallError::bad_argument(format!("pyghidra-mcp does not import {file}: {reason}")))
}

/// What the upstream puts after a file's name.
fn short_hash(input: &Input) -> Result<String, CallError> {
    struct Hasher(Sha1);

    impl io::Write for Hasher {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0.update(bytes);
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    let mut hasher = Hasher(Sha1::new());
    input.copy_to(&mut hasher)?;
    Ok(hex::encode(hasher.0.finalize()).chars().take(6).collect())
}

fn seconds(since: Instant) -> f64 {
    (since.elapsed().as_secs_f64() * 10.0).round() / 10.0
}
