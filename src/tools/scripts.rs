//! Running a script, in a JVM of its own that holds a copy of one program and nothing else.
//!
//! The script can write that JVM's answer and every file that it leaves, so neither is believed:
//! the JVM is dead before anything is read, and only regular files are copied, within a bound.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::context::Context;
use super::program::{Program, Writer};
use crate::catalog::models::ScriptResult;
use crate::engine::{Held, Lent, Request, Scratch, blocking};
use crate::error::{CallError, ErrorKind};
use crate::resolve::Script;
use crate::text::{prefix, quoted};

const PACKED: &str = "program.gzf";
const SAVED: &str = "saved.gzf";
/// There is nothing to lose by killing this JVM.
const GRACE: Duration = Duration::from_secs(1);
const MOST_TEXT_CHARS: usize = 32_000;
const MOST_FILES: usize = 1000;
const MOST_OUTPUT_BYTES: u64 = 1 << 30;
const MOST_PROGRAM_BYTES: u64 = 8 << 30;

#[derive(Deserialize)]
struct Args {
    program: String,
    #[serde(default)]
    script_args: Vec<String>,
    read_only: bool,
}

#[derive(Deserialize)]
struct Ran {
    script_error: Option<String>,
    stdout_tail: String,
    saved: bool,
}

pub async fn run_ghidra_script(cx: &Context) -> Result<ScriptResult, CallError> {
    let args: Args = cx.args()?;
    let script = cx.permit.reach().script.as_ref();
    let script = script.ok_or_else(|| CallError::not_found("the call names no script"))?;
    let writer = match args.read_only {
        true => None,
        false => Some(cx.writer(&args.program).await?),
    };
    let program = match &writer {
        Some(writer) => Program::clone(writer),
        None => cx.program(&args.program).await?,
    };

    let scratch = blocking(Scratch::new).await?;
    let output = scratch.new_folder()?.lend()?;
    let jvm = cx.project.resident.launcher.throwaway(Arc::clone(&scratch), output.path());
    let jvm = cx.unless_cancelled(jvm).await??;
    // The program is packed while that JVM starts.
    let (copy, source) = (pack(program, &scratch).await?, stage(script, &scratch)?);
    let hello = Request { work: cx.work.clone(), ..Request::housekeeping("hello", json!({})) };
    jvm.ask::<IgnoredAny>(Request { grace: GRACE, ..hello }).await?;

    let run = json!({
        "program": args.program,
        "packed": copy.path().join(PACKED),
        "script": script.name,
        "folder": source.as_ref().map(Lent::path),
        "args": args.script_args,
        "save_to": writer.as_ref().map(|_| copy.path().join(SAVED)),
    });
    let run = Request::new("run_script", run, &cx.work, cx.settings().query_timeout);
    let ran = jvm.ask::<Ran>(Request { grace: GRACE, ..run }).await;
    jvm.kill(CallError::cancelled()).await;
    let Ran { script_error, stdout_tail, saved } =
        ran.map_err(|error| disown(script, error))?.value;

    let kept = cx.project.resident.folder.location().join("outputs").join(cx.permit.call());
    let (output, keep_in) = (output.take_back()?, kept.clone());
    let failed = |error| CallError::failed("keep the script's files", error);
    let (files, is_all) = blocking(move || keep(&output, &keep_in).map_err(failed)).await?;
    if !is_all {
        let bounds = format!("{MOST_FILES} regular files and {} GiB", MOST_OUTPUT_BYTES >> 30);
        cx.warn("output_dropped", format!("some of the output was dropped: {bounds} are kept"));
    }
    match writer {
        Some(writer) if saved => write_back(writer, copy.take_back()?).await?,
        Some(writer) => writer.leave_unchanged(),
        None => {}
    }
    let hidden = stdout_tail.chars().count().saturating_sub(MOST_TEXT_CHARS);
    Ok(ScriptResult {
        program: args.program,
        script: script.name.clone(),
        exit_code: 0,
        script_error: script_error.map(|error| prefix(&error, MOST_TEXT_CHARS / 4).to_owned()),
        stdout_tail: stdout_tail.chars().skip(hidden).collect(),
        output_dir: (!files.is_empty()).then(|| kept.to_string_lossy().into_owned()),
        files,
    })
}

/// Says whose failure it is, so that a script cannot speak with the guard's voice.
fn disown(script: &Script, error: CallError) -> CallError {
    let kind = match error.kind {
        ErrorKind::Denied | ErrorKind::Busy => ErrorKind::GhidraError,
        kind => kind,
    };
    let (name, cause) = (quoted(&script.name), prefix(&error.message, MOST_TEXT_CHARS / 4));
    CallError::new(kind, format!("the script {name} did not finish, and changed nothing: {cause}"))
}

/// A folder in `scratch` with a copy of the program.
async fn pack(program: Program, scratch: &Arc<Scratch>) -> Result<Lent, CallError> {
    let packing = program.session.jvm.scratch.new_folder()?.lend()?;
    program.ask::<IgnoredAny>("pack", json!({"path": packing.path().join(PACKED)})).await?;
    carry(packing.take_back()?, PACKED, scratch).await
}

async fn write_back(writer: Writer, copy: Held) -> Result<(), CallError> {
    let saved = carry(copy, SAVED, &writer.session.jvm.scratch).await?;
    // The script has had the call's time, and its work is not to be lost for that.
    let args = json!({"program": writer.name, "path": saved.path().join(SAVED)});
    let unpacked =
        writer.session.jvm.ask::<IgnoredAny>(Request::housekeeping("unpack", args)).await;
    let listed = writer.session.list_again().await;
    unpacked.and(listed).map(drop)
}

/// Copies one packed program from one JVM to another.
async fn carry(from: Held, name: &'static str, to: &Arc<Scratch>) -> Result<Lent, CallError> {
    let folder = to.new_folder()?;
    blocking(move || {
        let copied = from.open(name).and_then(|file| {
            io::copy(
                &mut file.take(MOST_PROGRAM_BYTES),
                &mut File::create(folder.path().join(name))?,
            )
        });
        copied.map_err(|error| CallError::failed("copy the program", error))?;
        folder.lend()
    })
    .await
}

/// A folder with the source that was judged. Ghidra's own scripts run among their neighbours.
fn stage(script: &Script, scratch: &Arc<Scratch>) -> Result<Option<Lent>, CallError> {
    if script.bundled {
        return Ok(None);
    }
    let folder = scratch.new_folder()?;
    let written = fs::write(folder.path().join(&script.name), &script.source);
    written.map_err(|error| CallError::failed("copy the script", error))?;
    folder.lend().map(Some)
}

/// Copies what the script wrote to `kept`. Returns the names, and whether that is all of it.
fn keep(output: &Held, kept: &Path) -> io::Result<(Vec<String>, bool)> {
    let (mut names, mut room, mut is_all) = (Vec::new(), MOST_OUTPUT_BYTES, true);
    for name in output.entries(|kind| !kind.is_dir()) {
        if names.len() == MOST_FILES {
            return Ok((names, false));
        }
        let fits = |file: &File| file.metadata().is_ok_and(|file| file.len() <= room);
        let Some(file) = output.open(&name).ok().filter(fits) else {
            is_all = false;
            continue;
        };
        let copy = kept.join(&name);
        fs::create_dir_all(copy.parent().unwrap_or(kept))?;
        room -= io::copy(&mut file.take(room), &mut File::create_new(copy)?)?;
        names.push(name.to_string_lossy().into_owned());
    }
    Ok((names, is_all))
}
