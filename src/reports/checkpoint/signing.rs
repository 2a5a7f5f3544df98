//! Making checkpoints, and keeping the key for that.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::slice;

use guard::audit::chain::segments;
use guard::audit::head;
use guard::store::private_folder;
use jiff::Timestamp;
use policy::text::quoted;

use super::note::{PublicKey, SigningKey};
use super::stored::Checkpoint;
use crate::config::settings::Settings;
use crate::reports::archive::archived;
use crate::reports::verify::verify_between;

const KEY_NAME: &str = env!("CARGO_PKG_NAME");

pub fn public_key(settings: &Settings) -> io::Result<PublicKey> {
    key_and_last_checkpoint(settings).map(|(key, _)| key.public)
}

/// Signs the log's head, unless that has been done. None if there is no log.
pub fn sign(settings: &Settings) -> io::Result<Option<Checkpoint>> {
    let (log, folder) = (settings.audit_dir(), settings.checkpoint_dir());
    let now_at = head(&log)?;
    if now_at.seq == 0 {
        return Ok(None);
    }
    private_folder(&folder)?;
    let alone = File::open(&folder)?;
    alone.lock()?;

    let (key, last) = key_and_last_checkpoint(settings)?;
    let signed = match last {
        Some(last) if last.head == now_at => return Ok(Some(last)),
        last => last.map(|last| last.head).unwrap_or_default(),
    };
    // A signature on a rewritten log would lend it the trust that the earlier ones have.
    let from = std::cmp::max_by_key(archived(settings)?, signed, |head| head.seq);
    let found = verify_between(&log, &from, &[])?;
    if let Some(fault) = found.fault {
        let folder = quoted(folder.to_string_lossy());
        return Err(io::Error::other(format!(
            "the log is not signed, as it is broken or does not follow from the last checkpoint in \
             {folder}: {fault}"
        )));
    }
    let file = Checkpoint::file_in(&folder, found.head.seq);
    if !file.exists() {
        // Or a power failure could take records that are signed, which would look like a cut.
        segments(&log)?.last().map_or(Ok(()), |newest| File::open(newest)?.sync_data())?;
        let text = Checkpoint::text(&found.head, Timestamp::now());
        create(&file, &key.sign(&text))?;
        // It is no secret, and another account should be able to take it away.
        fs::set_permissions(&file, Permissions::from_mode(0o644))?;
    }
    Checkpoint::read_unchecked(&file).map(Some)
}

/// For a server, which goes on without a checkpoint.
pub async fn sign_or_report(settings: &Settings) {
    if settings.reporting.checkpoint_interval.is_zero() {
        return;
    }
    let settings = settings.clone();
    let signed = tokio::task::spawn_blocking(move || sign(&settings)).await;
    if let Err(error) = signed.unwrap_or_else(|error| Err(error.into())) {
        tracing::error!("no checkpoint of the audit log was made: {error}");
    }
}

pub fn start_signing(settings: &Settings) {
    let (settings, interval) = (settings.clone(), settings.reporting.checkpoint_interval);
    if !interval.is_zero() {
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(interval).await;
                sign_or_report(&settings).await;
            }
        });
    }
}

/// Notes by a second key would make a sound log fail against the first.
fn key_and_last_checkpoint(settings: &Settings) -> io::Result<(SigningKey, Option<Checkpoint>)> {
    let (file, folder) = (settings.checkpoint_key(), settings.checkpoint_dir());
    let Some(note) = Checkpoint::files_in(&folder)?.pop() else {
        return Ok((signing_key(&file)?, None));
    };
    let last = Checkpoint::read_unchecked(&note)?;
    if file.try_exists()? {
        let key = signing_key(&file)?;
        if Checkpoint::read_signed(&note, slice::from_ref(&key.public)).is_ok() {
            return Ok((key, Some(last)));
        }
    }
    Err(io::Error::other(format!(
        "the key that signed the last checkpoint is not in {}; set `checkpoint_key` or \
         GHIDRA_GUARD_CHECKPOINT_KEY to its file. To change keys on purpose, move the old key and \
         the checkpoints in {} elsewhere",
        quoted(file.to_string_lossy()),
        quoted(folder.to_string_lossy())
    )))
}

/// The key in `file`, which is made if there is none.
fn signing_key(file: &Path) -> io::Result<SigningKey> {
    let unusable =
        || io::Error::other("it is no Ed25519 key of the form `PRIVATE+KEY+NAME+ID+KEY`");
    let open = || {
        if !file.try_exists()? {
            let mut seed = [0; 32];
            getrandom::fill(&mut seed).map_err(|error| io::Error::other(error.to_string()))?;
            match create(file, &SigningKey::written(KEY_NAME, &seed).ok_or_else(unusable)?) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                created => created?,
            }
        }
        SigningKey::parse(&fs::read_to_string(file)?).ok_or_else(unusable)
    };
    open().map_err(|error: io::Error| {
        io::Error::other(format!("the signing key {}: {error}", quoted(file.to_string_lossy())))
    })
}

/// Whole or not at all, for its owner alone, and never in the place of another file.
fn create(file: &Path, content: &str) -> io::Result<()> {
    let folder = file.parent().unwrap_or(file);
    private_folder(folder)?;
    let mut new = tempfile::NamedTempFile::new_in(folder)?;
    new.write_all(content.as_bytes())?;
    new.as_file().sync_all()?;
    new.persist_noclobber(file)?;
    File::open(folder)?.sync_all()
}

/// Removes those that say nothing once the records up to `seq` are gone.
pub(in crate::reports) fn remove_up_to(folder: &Path, seq: u64) -> io::Result<()> {
    let last = Checkpoint::file_in(folder, seq);
    Checkpoint::files_in(folder)?.iter().filter(|file| **file <= last).try_for_each(fs::remove_file)
}
