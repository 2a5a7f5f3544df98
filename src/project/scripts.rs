//! Running a script, in a JVM of its own that holds a copy of one program and nothing else.
//!
//! The script can write that JVM's answer and every file that it leaves, so neither is believed:
//! the JVM is dead before anything is read, and only regular files are copied, within a bound.

use std::fs;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use guard::error::{CallError, ErrorKind};
use guard::resolve::Script;
use guard::{Edit, ProgramArg, Run};
use policy::text::{prefix, quoted};
use schemars::JsonSchema;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::context::Context;
use super::parcel::Parcel;
use super::program::Program;
use super::recording::Recording;
use super::store::Seats;
use super::writer::Writer;
use super::{crashes, inline};
use crate::engine::{Held, Lent, Request, Scratch, blocking};

/// There is nothing to lose by killing this JVM.
const GRACE: Duration = Duration::from_secs(1);
/// A timeout that is short for the script's sake does not fail a large program's copy.
const TIME_TO_PACK: Duration = Duration::from_mins(5);
const MOST_TEXT_CHARS: usize = 32_000;
const MOST_FILES: usize = 1000;
pub const MOST_OUTPUT_BYTES: u64 = 1 << 30;

#[derive(Deserialize)]
struct Answer {
    script_error: Option<String>,
    stdout_tail: String,
    saved: bool,
    tool: Value,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct ScriptResult {
    /// First, with the error, so that no reader takes a failed script for one that ran.
    pub ok: bool,
    pub script_error: Option<String>,
    pub program: String,
    pub script: String,
    pub exit_code: i64,
    pub stdout_tail: String,
    /// Where the files that the script wrote are kept, if it wrote any.
    pub output_dir: Option<String>,
    pub files: Vec<String>,
}

/// A script that has ended. What it changed is not yet in the project.
pub struct Ran {
    pub result: ScriptResult,
    /// What it answered as a tool, or null.
    pub tool: Value,
    changed: Option<(Writer, Parcel)>,
}

impl Context {
    /// Runs the permit's script on a copy of `program`.
    pub async fn run_script(
        &self,
        program: &ProgramArg<Run>,
        read_only: bool,
        args: Vec<String>,
    ) -> Result<ScriptResult, CallError> {
        let scratch = blocking(Scratch::new).await?;
        run(self, program.name(), read_only, &scratch, json!({"args": args})).await?.save().await
    }
}

/// `inputs` are the script's own part of the engine's request.
pub async fn run(
    cx: &Context,
    name: &str,
    read_only: bool,
    scratch: &Arc<Scratch>,
    inputs: Value,
) -> Result<Ran, CallError> {
    let script = cx.permit.reach().script.as_ref();
    let script = script.ok_or_else(|| CallError::not_found("the call names no script"))?;
    let may_run = cx.permit.grant::<Run>(name)?;
    let writer = match read_only {
        true => None,
        false => Some(Writer::of(cx, &cx.permit.grant::<Edit>(name)?).await?),
    };
    let (program, meaning) = match &writer {
        Some(writer) => (Program::clone(writer), cx.project.meanings.now(name).await),
        None => cx.read(&may_run).await?,
    };
    let seat = match Seats::of(cx.settings()).map(Seats::for_scripts) {
        Some(seats) => Some(cx.unless_cancelled(seats.take()).await??),
        None => None,
    };
    let output = scratch.new_folder()?.lend()?;
    let jvm = cx.project.resident.launcher.throwaway(
        Arc::clone(scratch),
        output.path(),
        &cx.terms.sandbox,
    );
    let jvm = cx.unless_cancelled(jvm).await??;
    // The program is packed while that JVM starts.
    let packed = program.written_given(TIME_TO_PACK, "pack").await;
    cx.project.meanings.confirm(&meaning)?;
    let copy = Parcel::holding(packed?, scratch).await?;
    drop(program);
    let ((file, source), saved) = (stage(script, scratch)?, Parcel::empty(scratch)?);
    let mut request = json!({
        "program": name,
        "packed": copy.path(),
        "script": file,
        "folder": source.as_ref().map(Lent::path),
        "save_to": writer.as_ref().map(|_| saved.path()),
    });
    if let (Value::Object(request), Value::Object(inputs)) = (&mut request, inputs) {
        request.extend(inputs);
    }
    let answer = async {
        let hello = Request { work: cx.work.clone(), ..Request::housekeeping("hello", json!({})) };
        jvm.ask::<IgnoredAny>(Request { grace: GRACE, ..hello }).await?;
        let request = Request::new("run_script", request, &cx.work, cx.settings().query_timeout);
        jvm.ask::<Answer>(Request { grace: GRACE.min(request.timeout), ..request }).await
    };
    let answer = answer.await;
    jvm.kill(CallError::cancelled()).await;
    drop(seat);
    let answer = answer.map_err(|error| disown(script, crashes::harmless(error)))?.value;

    let (output_dir, files) = keep_output(cx, output.take_back()?).await?;
    let hidden = answer.stdout_tail.chars().count().saturating_sub(MOST_TEXT_CHARS);
    let result = ScriptResult {
        ok: answer.script_error.is_none(),
        program: name.to_owned(),
        script: script.name.clone(),
        exit_code: 0,
        script_error: answer
            .script_error
            .map(|error| prefix(&error, MOST_TEXT_CHARS / 4).to_owned()),
        stdout_tail: answer.stdout_tail.chars().skip(hidden).collect(),
        output_dir,
        files,
    };
    let changed = match writer {
        Some(writer) if answer.saved => Some((writer, saved)),
        Some(writer) => {
            writer.leave_unchanged();
            None
        }
        None => None,
    };
    Ok(Ran { result, tool: answer.tool, changed })
}

impl Ran {
    pub async fn save(self) -> Result<ScriptResult, CallError> {
        if let Some((writer, saved)) = self.changed {
            // The script has had the call's time, and its work is not to be lost for that.
            let program = writer.reopened().await?;
            let recording = Recording::of_whole(&program, "script").await?;
            // The script could have given its copy any origin.
            let entry = program.session.entry(&program.name);
            let mut origins = entry.map(|entry| entry.origins()).unwrap_or_default();
            origins.further.extend(program.cx.permit.origins());
            let unpack = async { program.unpack(saved.open()?, Some(&origins), true).await };
            recording.attempt(unpack.await).await?;
            recording.finish_whole(format!("ran {}", quoted(&self.result.script))).await?;
        }
        Ok(self.result)
    }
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

/// The file's name, and a folder with the source that was judged. Ghidra's own scripts run among
/// their neighbours.
fn stage(script: &Script, scratch: &Arc<Scratch>) -> Result<(String, Option<Lent>), CallError> {
    let (file, source) = match script.name.as_str() {
        name if script.bundled => return Ok((name.to_owned(), None)),
        Script::INLINE => {
            let (file, java) = inline::java_file(&String::from_utf8_lossy(&script.source));
            (file, java.into_bytes())
        }
        name => (name.to_owned(), script.source.clone()),
    };
    let folder = scratch.new_folder()?;
    let written = fs::write(folder.path().join(&file), source);
    written.map_err(|error| folder.failed(error))?;
    Ok((file, Some(folder.lend()?)))
}

/// Returns the folder that they are kept in, if there are any, and the files' names.
async fn keep_output(
    cx: &Context,
    output: Held,
) -> Result<(Option<String>, Vec<String>), CallError> {
    let kept = cx.settings().outputs_dir().join(cx.permit.call());
    let folder = kept.to_string_lossy().into_owned();
    let keeping = move || {
        let failed = |error| CallError::failed_on("keep the script's files in", &kept, error);
        keep(&output, &kept, MOST_OUTPUT_BYTES).map_err(failed)
    };
    let (files, is_all) = blocking(keeping).await?;
    if !is_all {
        let bounds = format!("{MOST_FILES} regular files and {} GiB", MOST_OUTPUT_BYTES >> 30);
        cx.warn("output_dropped", format!("some of the output was dropped: {bounds} are kept"));
    }
    Ok(((!files.is_empty()).then_some(folder), files))
}

/// Copies what the script wrote to `kept`. Returns the names, and whether that is all of it.
fn keep(output: &Held, kept: &Path, mut room: u64) -> io::Result<(Vec<String>, bool)> {
    let (mut names, mut is_all) = (Vec::new(), true);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn output_is_kept_up_to_a_thousand_files_and_a_size_in_all() {
        let output = Scratch::new().unwrap().new_folder().unwrap();
        let add = |name: usize| fs::write(output.path().join(name.to_string()), "ab").unwrap();
        let kept = |room| {
            let (names, is_all) = keep(&output, tempfile::tempdir().unwrap().path(), room).unwrap();
            (names.len(), is_all)
        };
        (0..1000).for_each(add);
        assert_eq!([2000, 1999].map(kept), [(1000, true), (999, false)]);
        add(1000);
        assert_eq!(kept(u64::MAX), (1000, false));
    }
}
