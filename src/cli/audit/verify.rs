//! `audit verify`: the chain, and what a kept head or a signed checkpoint says of it.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use guard::audit::Head;
use policy::text::{quoted, visible};

use crate::cli::Failure;
use crate::config::settings::Settings;
use crate::reports::checkpoint::{Checkpoint, PublicKey};
use crate::reports::{self, Pruned};

#[derive(clap::Args)]
pub(super) struct Options {
    /// What `audit head` printed earlier; the log must still hold that record
    #[arg(long, value_name = "SEQ:HASH")]
    head: Option<Head>,
    /// Start after this record, when the files up to it have been archived [default: the
    /// setting `audit_from`]
    #[arg(long, value_name = "SEQ:HASH")]
    from: Option<Head>,
    /// Check the checkpoints too, with what `audit key` printed, or a file that holds it; repeat it
    /// if the key has changed
    #[arg(long = "key", value_name = "KEY|FILE")]
    keys: Vec<String>,
    /// A checkpoint that was kept elsewhere, or a folder of them
    #[arg(long = "checkpoint", value_name = "FILE|DIR", requires = "keys")]
    kept: Vec<PathBuf>,
}

pub(super) fn no_log(folder: &Path) -> String {
    format!(
        "no records are in {}; is GHIDRA_GUARD_HOME the guard's?",
        quoted(folder.to_string_lossy())
    )
}

pub(super) fn run(options: Options, settings: &Settings) -> Result<(), Failure> {
    let (folder, mut out) = (settings.audit_dir(), io::stdout());
    let from = options.from.clone().map_or_else(|| reports::archived(settings), Ok)?;
    if options.head.as_ref().is_some_and(|kept| (1..=from.seq).contains(&kept.seq) && *kept != from)
    {
        let message =
            "`--head` must be later than `--from` or `audit_from`, and than what was pruned";
        return Err(Failure::Usage(message.into()));
    }
    let pruned = reports::pruned(&folder)?.filter(|pruned| pruned.last == from);
    let Signed { kept, local } = checkpoints(&options, settings, &from)?;
    let heads = kept.iter().chain(&local).map(|checkpoint| checkpoint.head.clone());
    let heads = heads.chain(options.head);
    let found = reports::verify_between(&folder, &from, &Vec::from_iter(heads))?;
    for place in &found.torn {
        writeln!(out, "{}: a line was torn by a crash; the chain goes on", visible(place))?;
    }
    if let Some(fault) = found.fault.or_else(|| (found.head.seq == 0).then(|| no_log(&folder))) {
        return Err(Failure::Failed(fault));
    }

    // Whoever has the guard's account can sign the local ones.
    let (trusted, kind) =
        if kept.is_empty() { (local, "checkpoint") } else { (kept, "kept checkpoint") };
    let latest = trusted.iter().max_by_key(|checkpoint| checkpoint.head.seq);
    if let Some(Pruned { seq, who, last, until }) = pruned {
        if latest.is_some_and(|latest| latest.head.seq < seq) {
            return Err(Failure::Failed(format!(
                "the records up to {} are gone, and no {kind} covers record {seq}, which says \
                 that they were pruned",
                last.seq
            )));
        }
        writeln!(
            out,
            "pruned: the records up to {}, of {until:.0}, by {}",
            last.seq,
            visible(&who)
        )?;
        if found.has_leftovers {
            writeln!(out, "left over: older records are in the folder, and were not checked")?;
        }
    }
    writeln!(out, "ok: {} records, head {}", found.head.seq - from.seq, found.head)?;
    if let Some(Checkpoint { head, time, .. }) = latest {
        let (first, later) = (from.seq + 1, found.head.seq - head.seq);
        writeln!(
            out,
            "signed: records {first} to {}, at {time}; not yet signed: {later}",
            head.seq
        )?;
    }
    Ok(())
}

#[derive(Default)]
struct Signed {
    kept: Vec<Checkpoint>,
    local: Vec<Checkpoint>,
}

/// Those that are about records after `from`. With a key, there is at least one.
fn checkpoints(options: &Options, settings: &Settings, from: &Head) -> Result<Signed, Failure> {
    if options.keys.is_empty() {
        return Ok(Signed::default());
    }
    let keys = options.keys.iter().map(|key| public_key(key)).collect::<Result<Vec<_>, _>>()?;
    let read = |files: Vec<PathBuf>| {
        let read = files.iter().map(|file| Checkpoint::read_signed(file, &keys));
        let mut read = read.collect::<io::Result<Vec<_>>>()?;
        read.retain(|checkpoint| checkpoint.head.seq > from.seq);
        Ok::<_, Failure>(read)
    };
    let none_in = |place: &Path| {
        let (place, first) = (quoted(place.to_string_lossy()), from.seq + 1);
        Failure::Failed(format!("{place} has no checkpoint of record {first} or a later one"))
    };

    let mut kept = Vec::new();
    for place in &options.kept {
        let there =
            read(if place.is_dir() { Checkpoint::files_in(place)? } else { vec![place.clone()] })?;
        if there.is_empty() {
            return Err(none_in(place));
        }
        kept.extend(there);
    }
    let local = read(Checkpoint::files_in(&settings.checkpoint_dir())?)?;
    if kept.is_empty() && local.is_empty() {
        return Err(none_in(&settings.checkpoint_dir()));
    }
    Ok(Signed { kept, local })
}

/// The error does not repeat what was given, which may be the signing key.
fn public_key(given: &str) -> Result<PublicKey, Failure> {
    let in_file = || PublicKey::parse(&fs::read_to_string(given).ok()?);
    PublicKey::parse(given).or_else(|| Path::new(given).is_file().then(in_file)?).ok_or_else(|| {
        let message = "`--key` takes the public key that `audit key` prints, or a file with it";
        Failure::Usage(message.into())
    })
}
