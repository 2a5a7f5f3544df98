//! Passing a call on to the upstream's own tool. What was checked is sent, not what was received.

use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use guard::Permit;
use guard::call::Reply;
use guard::catalog::{Param, Role, Shape};
use guard::error::{CallError, ErrorKind};
use policy::text::quoted;
use policy::{Args, Effect};
use serde_json::Value;

use super::link::upstream_error;
use super::{Session, meta};

pub(super) async fn call(permit: &Permit, session: &Session<'_>) -> Result<Reply, CallError> {
    let mut result = session.call_for_result(permit.tool(), arguments(permit, session)?).await?;
    let lists_programs = permit.declared().lists_programs;
    if lists_programs {
        keep_visible_programs(&mut result, permit, session)?;
    }
    if let Value::Object(fields) = &mut result {
        fields.retain(|key, _| match key.as_str() {
            "content" | "structuredContent" => true,
            // It could name the programs that were left out.
            "_meta" => !lists_programs,
            _ => false,
        });
        meta::sift(fields);
    }
    Ok(Reply { value: result, warnings: Vec::new() })
}

fn arguments(permit: &Permit, session: &Session<'_>) -> Result<Args, CallError> {
    let (mut args, reach) = (permit.args().clone(), permit.reach());
    for param in &permit.declared().params {
        match (param.role, args.get_mut(&param.name)) {
            (Role::File | Role::FilesOrFolders | Role::Destination, Some(value)) => {
                let items = match value {
                    Value::Array(items) => items.as_mut_slice(),
                    only => std::slice::from_mut(only),
                };
                for item in items {
                    *item = checked_path(
                        item.as_str().unwrap_or_default(),
                        param.role,
                        permit,
                        session,
                    )?
                    .into();
                }
            }
            (Role::Programs, _) if reach.has_skipped => {
                args.insert(param.name.clone(), visible_programs(param, permit)?);
            }
            (Role::UploadContent, Some(value)) => {
                let mut content = Vec::new();
                reach
                    .upload
                    .iter()
                    .flat_map(|upload| &upload.content)
                    .try_for_each(|c| c.copy_to(&mut content))?;
                *value = BASE64_STANDARD.encode(content).into();
            }
            _ => {}
        }
    }
    Ok(args)
}

fn checked_path(
    given: &str,
    role: Role,
    permit: &Permit,
    session: &Session<'_>,
) -> Result<String, CallError> {
    let reach = permit.reach();
    let resolved = reach.resolved(given)?;
    if permit.declared().effect == Effect::Delete
        && role != Role::Destination
        && session.takes_copies()
    {
        let advice = "in its profile, give that argument the role `guessed`";
        let message =
            format!("the server would delete only its own copy of {}; {advice}", quoted(given));
        return Err(CallError::new(ErrorKind::Unsupported, message));
    }
    if let Some(file) = reach.inputs.iter().find(|input| input.path == Path::new(resolved)) {
        return session.path_of(file);
    }
    if role == Role::Destination || (!session.takes_copies() && !reach.has_skipped) {
        return Ok(resolved.to_owned());
    }
    if !session.takes_copies() {
        return Err(CallError::denied(format!(
            "denied: {} holds files that the policy denies, and this server would read them all. \
             Name the files one by one.",
            quoted(given)
        )));
    }
    // A copy of the folder, with only its permitted members.
    let members = reach.inputs.iter().filter(|input| input.listed_as.starts_with(resolved));
    if members.map(|member| session.path_of(member)).collect::<Result<Vec<_>, _>>()?.is_empty() {
        return Err(CallError::not_found(format!("{} holds no file to import", quoted(given))));
    }
    Ok(session
        .upstream
        .copies
        .place(permit.call(), Path::new(resolved))
        .to_string_lossy()
        .into_owned())
}

/// What stands in for "all programs" when the policy hides some.
fn visible_programs(param: &Param, permit: &Permit) -> Result<Value, CallError> {
    match permit.reach().programs() {
        visible if visible.len() > 0 && param.shape == Shape::OneOrMoreStrings => {
            Ok(visible.collect())
        }
        _ => Err(CallError::denied(format!(
            "denied: name a program in `{}`; the policy denies some",
            param.name
        ))),
    }
}

fn keep_visible_programs(
    result: &mut Value,
    permit: &Permit,
    session: &Session<'_>,
) -> Result<(), CallError> {
    let Some(listing) = &session.offer.profile.programs.list else { return Ok(()) };
    let filter = |listed: &mut Value| {
        let rows = listed.pointer_mut(&listing.rows)?.as_array_mut()?;
        rows.retain(|row| {
            let name = row.pointer(&listing.name).and_then(Value::as_str);
            name.is_some_and(|name| permit.reach().has_program(&session.program_name(name)))
        });
        Some(())
    };
    let unreadable =
        || upstream_error("the upstream's list of programs is not as its profile says");

    if let Some(structured) = result.get_mut("structuredContent").filter(|value| !value.is_null()) {
        filter(structured).ok_or_else(unreadable)?;
    }
    let blocks = result.get_mut("content").and_then(Value::as_array_mut).into_iter().flatten();
    for text in blocks.filter_map(|block| block.get_mut("text")) {
        let mut listed =
            serde_json::from_str(text.as_str().unwrap_or_default()).map_err(|_| unreadable())?;
        filter(&mut listed).ok_or_else(unreadable)?;
        *text = listed.to_string().into();
    }
    Ok(())
}
