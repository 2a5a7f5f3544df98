//! The checks. None of them creates a project or writes to the log.

use std::io;
use std::path::Path;
use std::sync::Arc;

use guard::error::CallError;
use policy::text::quoted;
use rustix::fs::Access;

use super::{Finding, hooks};
use crate::config::settings::Settings;
use crate::config::tokens::Tokens;
use crate::engine::install::shortfall::Shortfall;
use crate::engine::install::{Ghidra, Installation, NotFound, shortfall};
use crate::engine::{install, sandbox};
use crate::project::ProjectFolder;
use crate::proxy::PinFile;
use crate::reports;

pub(super) async fn run_all(
    settings: &Arc<Settings>,
    mut report: impl FnMut(&'static str, Finding) -> io::Result<()>,
) -> io::Result<()> {
    let (finding, ghidra) = ghidra(settings);
    report("ghidra", finding)?;
    let (finding, has_jdk) =
        ghidra.as_ref().map_or((Finding::skipped(), false), |ghidra| jdk(ghidra, settings));
    report("jdk", finding)?;
    report("decompiler", ghidra.as_ref().map_or(Finding::skipped(), decompiler))?;

    let (finding, rules) = policy(settings);
    report("policy", finding)?;
    let is_required = rules.as_ref().is_some_and(|rules| rules.required);
    report("sandbox", sandbox(sandbox::unavailable(), is_required))?;
    match rules.filter(|_| has_jdk) {
        Some(rules) => report("engine", super::engine::check(settings, rules).await)?,
        None => report("engine", Finding::skipped())?,
    }

    report("project", project(settings))?;
    report("log", log(settings))?;
    report("tokens", tokens(settings))?;
    report("pins", pins(settings))?;
    hooks::findings(settings).await?.into_iter().try_for_each(|(name, found)| report(name, found))
}

fn ghidra(settings: &Settings) -> (Finding, Option<Ghidra>) {
    match install::find_ghidra(settings) {
        Ok((ghidra, origin)) => {
            let detail = format!("{} at {}, {origin}", ghidra.version, ghidra.path.display());
            let shortfall =
                shortfall::old_jar(&ghidra).or(shortfall::uncompiled_processors(&ghidra));
            (working(detail, shortfall), Some(ghidra))
        }
        Err(missing) => (not_found(&missing), None),
    }
}

fn jdk(ghidra: &Ghidra, settings: &Settings) -> (Finding, bool) {
    match install::find_jdk(ghidra, settings) {
        Ok(jdk) => {
            let detail = format!("{} at {}", jdk.major, jdk.home.display());
            let installation = Installation { ghidra: ghidra.clone(), jdk };
            (working(detail, shortfall::no_scripts(&installation)), true)
        }
        Err(missing) => (not_found(&missing), false),
    }
}

fn working(detail: String, shortfall: Option<Shortfall>) -> Finding {
    match shortfall {
        Some(Shortfall { what, fix }) => Finding::warning(format!("{detail}\n{what}"), fix),
        None => Finding::ok(detail),
    }
}

fn not_found(missing: &NotFound) -> Finding {
    Finding::failed(missing, missing.fix())
}

fn decompiler(ghidra: &Ghidra) -> Finding {
    match shortfall::no_decompiler(ghidra) {
        Some(Shortfall { what, fix }) => Finding::failed(what, fix),
        None => Finding::ok("built for this system"),
    }
}

fn policy(settings: &Arc<Settings>) -> (Finding, Option<sandbox::Rules>) {
    let loaded = match crate::surfaces::assembly::loader(Arc::clone(settings)).load() {
        Ok(loaded) => loaded,
        Err(fault) => return (Finding::failed(fault, "correct the policy, or name another"), None),
    };
    let files = loaded.files.join(", ");
    let finding = if loaded.warnings.is_empty() {
        Finding::ok(files)
    } else {
        let warnings = loaded.warnings.iter().map(|warning| format!("\n{warning}"));
        Finding::warning(files + &warnings.collect::<String>(), "change or remove those rules")
    };
    (finding, Some(loaded.policy.sandbox.clone()))
}

fn sandbox(unavailable: Option<&str>, is_required: bool) -> Finding {
    let Some(why) = unavailable else { return Finding::ok("Landlock and seccomp") };
    let fix = "run the guard on Linux 5.19 or newer with Landlock enabled, if need be in a virtual machine";
    if is_required {
        Finding::failed(format!("the policy requires one, and there is none: {why}"), fix)
    } else {
        Finding::warning(format!("Ghidra and scripts run unconfined: {why}"), fix)
    }
}

fn project(settings: &Settings) -> Finding {
    let Settings { project_location: folder, project_name: name, .. } = settings;
    if let Err(why) = can_write(folder) {
        return Finding::failed(why, "set PROJECT_LOCATION to a folder that you can write");
    }
    let exists = ProjectFolder::new(settings).exists();
    let note = if exists { "" } else { ", to be created by the first import" };
    Finding::ok(format!("{name} in {}{note}", folder.display()))
}

fn log(settings: &Settings) -> Finding {
    const ELSEWHERE: &str = "set GHIDRA_GUARD_HOME to a folder that you can write";
    let folder = settings.audit_dir();
    if let Err(why) = can_write(&folder) {
        return Finding::failed(why, ELSEWHERE);
    }
    match reports::verify(settings) {
        Err(error) => Finding::failed(format!("{}: {error}", folder.display()), ELSEWHERE),
        Ok(found) => match found.fault {
            None => Finding::ok(format!("{} records in {}", found.head.seq, folder.display())),
            Some(fault) => Finding::failed(
                fault,
                "find out who changed it; moving its folder aside keeps the evidence and starts a new log",
            ),
        },
    }
}

fn tokens(settings: &Settings) -> Finding {
    match Tokens::new(settings).list() {
        Ok(tokens) => Finding::ok(format!("{} issued", tokens.len())),
        Err(error) => Finding::failed(
            error,
            "put back a copy of that file, or remove it and issue the tokens again with `token add`",
        ),
    }
}

fn pins(settings: &Settings) -> Finding {
    let folder = settings.pins_dir();
    let files = PinFile::all(&folder).map_err(|error| CallError::failed_on("read", &folder, error));
    match files.and_then(|files| files.iter().map(PinFile::read).collect::<Result<Vec<_>, _>>()) {
        Ok(pins) => Finding::ok(format!("of {} other servers", pins.len())),
        Err(error) => Finding::failed(
            error,
            "put back a copy of that file, or remove it to pin the server's tools as they are now",
        ),
    }
}

/// Whether `folder` can be written, or created.
fn can_write(folder: &Path) -> Result<(), String> {
    let nearest = folder.ancestors().find(|path| path.symlink_metadata().is_ok()).unwrap_or(folder);
    let name = quoted(nearest.to_string_lossy());
    if !nearest.is_dir() {
        return Err(format!("{name} is not a folder"));
    }
    rustix::fs::access(nearest, Access::WRITE_OK | Access::EXEC_OK)
        .map_err(|error| format!("{name} cannot be written: {}", io::Error::from(error)))
}

#[cfg(test)]
mod tests {
    use super::super::Status;
    use super::*;

    #[test]
    fn a_missing_sandbox_is_a_fault_only_where_one_is_required() {
        let status = |unavailable, is_required| sandbox(unavailable, is_required).status;
        assert!(status(None, true) == Status::Ok);
        assert!(status(Some("too old"), false) == Status::Warning);
        assert!(status(Some("too old"), true) == Status::Failed);
    }
}
