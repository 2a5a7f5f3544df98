//! Running a user's own tool: a script with named arguments and a structured result.

use std::fs::File;
use std::io::Read;
use std::sync::Arc;

use guard::call::Warning;
use guard::catalog::{Passing, Scripted};
use guard::error::{CallError, ErrorKind};
use guard::resolve::Destination;
use policy::Args;
use policy::text::{prefix, quoted, visible_lines};
use serde::Deserialize;
use serde_json::{Value, json};

use super::context::Context;
use super::scripts;
use super::scripts::{MOST_OUTPUT_BYTES, Ran};
use crate::engine::{Lent, Scratch, blocking};

const MOST_MESSAGE_CHARS: usize = 2000;
const MOST_WARNINGS: usize = 100;

/// What a `GuardTool` answers.
#[derive(Default, Deserialize)]
struct Answer {
    data: Option<Value>,
    warnings: Vec<Warning>,
    refusal: Option<Warning>,
}

/// The script's arguments, with copies in its own folder in place of host files.
struct Staged {
    arguments: Args,
    folder: Lent,
    outputs: Vec<(String, Destination)>,
}

pub async fn run(cx: &Context, scripted: &Arc<Scripted>) -> Result<Value, CallError> {
    let program = cx.permit.args().get("program").and_then(Value::as_str).unwrap_or_default();
    let scratch = blocking(Scratch::new).await?;
    let (stager, declared, place) = (cx.clone(), Arc::clone(scripted), Arc::clone(&scratch));
    let Staged { arguments, folder, outputs } =
        blocking(move || stage(&stager, &declared, &place)).await?;
    let names = |wanted: fn(Passing) -> bool| {
        Vec::from_iter(scripted.params.iter().filter(|(_, how)| wanted(*how)).map(|(name, _)| name))
    };
    let inputs = json!({"arguments": arguments, "args": names(|_| true), "addresses": names(|how| how == Passing::Address)});
    let ran = scripts::run(cx, program, scripted.read_only, &scratch, inputs).await?;

    let result = result(cx, &ran, scripted)?;
    let folder = folder.take_back()?;
    blocking(move || {
        for (name, destination) in outputs {
            let Ok(file) = folder.open(&name) else { continue };
            if file.metadata().is_ok_and(|file| file.len() > MOST_OUTPUT_BYTES) {
                let message =
                    format!("the file for `{name}` has over {} GiB", MOST_OUTPUT_BYTES >> 30);
                return Err(CallError::new(ErrorKind::TooLarge, message));
            }
            destination.write(file.take(MOST_OUTPUT_BYTES))?;
        }
        Ok(())
    })
    .await?;
    ran.save().await.map(|_| result)
}

fn stage(cx: &Context, scripted: &Scripted, scratch: &Arc<Scratch>) -> Result<Staged, CallError> {
    let (reach, folder) = (cx.permit.reach(), scratch.new_folder()?);
    let (mut arguments, mut outputs, mut files) =
        (cx.permit.args().clone(), Vec::new(), Vec::new());
    for (name, how) in &scripted.params {
        let Some(given) = arguments.get(name).and_then(Value::as_str) else { continue };
        match how {
            Passing::AsGiven | Passing::Address => continue,
            Passing::OutputFile => {
                outputs.push((name.clone(), cx.permit.destination(given, true)?))
            }
            Passing::InputFile => {
                let path = reach.resolved(given)?;
                let input = reach.inputs.iter().find(|input| input.path.as_os_str() == path);
                let input = input
                    .ok_or_else(|| CallError::not_found(format!("no file {}", quoted(given))))?;
                let copy = File::create_new(folder.path().join(name));
                input.copy_to(
                    &mut copy.map_err(|error| CallError::failed("stage the file", error))?,
                )?;
            }
        }
        files.push(name);
    }
    let folder = folder.lend()?;
    arguments.extend(files.into_iter().map(|name| (name.clone(), json!(folder.path().join(name)))));
    Ok(Staged { arguments, folder, outputs })
}

/// All that the script says is marked as its own, so that it cannot speak with the guard's voice.
fn result(cx: &Context, ran: &Ran, scripted: &Scripted) -> Result<Value, CallError> {
    let said = |text: &str| {
        format!("`{}`: {}", cx.permit.tool(), visible_lines(prefix(text, MOST_MESSAGE_CHARS)))
    };
    let failed = |text: &str| CallError::new(ErrorKind::GhidraError, said(text));
    let Answer { data, warnings, refusal } = Answer::deserialize(&ran.tool).unwrap_or_default();
    match (&ran.result.script_error, refusal) {
        (None, _) => {}
        (Some(_), Some(Warning { code, message })) => {
            let kind = match code.as_str() {
                "bad_argument" => ErrorKind::BadArgument,
                "not_found" => ErrorKind::NotFound,
                _ => ErrorKind::GhidraError,
            };
            return Err(CallError::new(kind, said(&message)).with("code", prefix(&code, 100)));
        }
        (Some(error), None) => {
            return Err(failed(error).with("stdout_tail", ran.result.stdout_tail.as_str()));
        }
    }
    for Warning { code, message } in warnings.iter().take(MOST_WARNINGS) {
        cx.warn(prefix(code, 100), said(message));
    }
    let mut data = data.unwrap_or_else(|| json!({"stdout_tail": ran.result.stdout_tail}));
    data.as_object_mut().map(|fields| fields.shift_remove("warnings"));
    match jsonschema::validate(&scripted.output.clone().into(), &data) {
        Ok(()) => Ok(data),
        Err(error) => Err(failed(&format!(
            "its result does not fit its `output` schema, so nothing was changed: {error}"
        ))),
    }
}
