//! `audit trace`: who brought a file or a program, who read it, and where it went.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;

use guard::catalog::OWN_SERVER;
use guard::resolve::real_path;
use jiff::tz::TimeZone;
use policy::text::{inert_json, prefix, quoted, visible};
use sha2::{Digest, Sha256};

use crate::cli::Failure;
use crate::config::settings::Settings;
use crate::reports::trace::{Step, Subject, Thing, Trace};

/// As much of a hash as is shown, which is also the least that is taken for one.
const HASH_CHARS: usize = 12;

#[derive(clap::Args)]
pub(super) struct Options {
    /// A file's path, a SHA-256 or its first 12 digits, or a program's name
    #[arg(value_name = "FILE|HASH|PROGRAM", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    subject: String,
    /// Only the calls of this team
    #[arg(long, value_name = "NAME")]
    team: Option<String>,
    /// Print JSON, with whole hashes
    #[arg(long)]
    json: bool,
}

pub(super) fn run(options: &Options, settings: &Settings) -> Result<(), Failure> {
    let subject = subject(&options.subject, settings)?;
    let trace = Trace::gather(settings, subject, options.team.as_deref())?;
    for warning in &trace.warnings {
        tracing::warn!("{warning}");
    }
    let mut out = io::stdout().lock();
    if options.json {
        writeln!(out, "{}", inert_json(&format!("{:#}", serde_json::json!(trace))))?;
    } else {
        let zone = TimeZone::system();
        trace.steps.iter().try_for_each(|step| writeln!(out, "{}", line(step, &zone)))?;
    }
    let nothing =
        || format!("the log has no file, hash or program that is {}", quoted(&options.subject));
    let fault = trace.fault.or_else(|| trace.steps.is_empty().then(nothing));
    fault.map_or(Ok(()), |fault| Err(Failure::Failed(fault)))
}

fn subject(word: &str, settings: &Settings) -> Result<Subject, Failure> {
    let path = real_path(&settings.working_dir.join(word));
    let digits = word.strip_prefix("sha256:").unwrap_or(word).to_lowercase();
    let is_hash = (HASH_CHARS..=64).contains(&digits.len())
        && digits.bytes().all(|byte| byte.is_ascii_hexdigit());
    // A sample is often named after a hash, and not always its SHA-256.
    let sha256 = if path.is_file() {
        let unread = |error| Failure::Failed(format!("cannot read {}: {error}", quoted(word)));
        Some(hash_of(&path).map_err(unread)?)
    } else {
        is_hash.then_some(digits)
    };
    Ok(Subject { program: word.to_owned(), path: path.to_string_lossy().into_owned(), sha256 })
}

fn hash_of(file: &Path) -> io::Result<String> {
    let (mut reader, mut hasher) =
        (BufReader::with_capacity(1 << 16, File::open(file)?), Sha256::new());
    while let chunk @ [_, ..] = reader.fill_buf()? {
        hasher.update(chunk);
        let taken = chunk.len();
        reader.consume(taken);
    }
    Ok(hex::encode(hasher.finalize()))
}

fn line(step: &Step, zone: &TimeZone) -> String {
    let Step { seq, action, actor, calls, .. } = step;
    let at = |time| zone.to_datetime(time).strftime("%Y-%m-%d %H:%M:%S").to_string();
    let team = actor.team.as_ref().map(|team| format!(" of {team}")).unwrap_or_default();
    let place = actor.peer.map_or(actor.transport.clone(), |peer| peer.to_string());
    let things = |things: &[Thing]| Vec::from_iter(things.iter().map(named)).join(", ");
    let to = if step.to.is_empty() { String::new() } else { format!(" -> {}", things(&step.to)) };

    let mut notes = vec![Vec::from_iter(step.tools.iter().map(String::as_str)).join(", ")];
    notes.extend((*calls > 1).then(|| format!("{calls} calls until {}", at(step.last_time))));
    notes.extend(actor.approver.as_ref().map(|approver| format!("approved by {approver}")));
    let result = if actor.result == "ok" {
        String::new()
    } else {
        format!("{}: ", actor.result.to_uppercase())
    };
    let (time, who, from, notes) =
        (at(step.time), &actor.who, things(&step.from), notes.join("; "));
    let line =
        format!("{seq:>6} {time}  {action:<8} {result}{who}{team} ({place}): {from}{to} [{notes}]");
    visible(&line).into_owned()
}

fn named(thing: &Thing) -> String {
    match thing {
        Thing::File { path, sha256: None } => format!("`{path}`"),
        Thing::File { path, sha256: Some(sha256) } => {
            format!("`{path}` sha256:{}", prefix(sha256, HASH_CHARS))
        }
        Thing::Program { program, server, .. } if server == OWN_SERVER => {
            format!("program `{program}`")
        }
        Thing::Program { program, server, .. } => format!("program `{program}` on {server}"),
    }
}
