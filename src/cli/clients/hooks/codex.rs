//! Codex runs a hook only if its settings hold the hook's hash. How it makes that hash is its own
//! business, so it is asked.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::Command;
use tokio::time::timeout;
use toml_edit::value;

use super::super::file;
use super::installed::Installed;
use super::obstacle::Obstacle;

const ANSWER_LIMIT: Duration = Duration::from_secs(60);
const MAX_ANSWER_BYTES: u64 = 16 << 20;

#[derive(Deserialize)]
struct Listing {
    hooks: Vec<Listed>,
    errors: Vec<Complaint>,
}

#[derive(Deserialize)]
struct Complaint {
    message: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listed {
    key: String,
    event_name: String,
    command: Option<String>,
    source_path: PathBuf,
    enabled: bool,
    current_hash: String,
    trust_status: String,
}

/// Trusts this hook and no other, as `/hooks` in Codex would.
pub(super) async fn trust(hook: &Installed, file: &Path, folder: &Path) -> Result<(), String> {
    let Some(listed) = look_up(hook, file, folder).await? else { return Ok(()) };
    let config = file.with_file_name("config.toml");
    let edited = file::edit_toml(&config, |root| {
        let state = file::table(root, &["hooks", "state", &listed.key])?;
        state.insert("trusted_hash", value(&listed.current_hash));
        Ok(())
    });
    edited.map_err(|why| format!("could not write {}: {why}", file::named(&config)))
}

pub(super) async fn check(
    hook: &Installed,
    file: &Path,
    folder: &Path,
    set_up: &str,
) -> Result<(), Obstacle> {
    let listed = look_up(hook, file, folder)
        .await
        .map_err(|why| Obstacle::possible(why, "look at `/hooks` in Codex"))?;
    let Some(listed) = listed else {
        let fix = "remove `features.hooks = false` from its settings, or look at `/hooks` in Codex";
        return Err(Obstacle::certain("Codex does not load it", fix));
    };
    if !listed.enabled {
        return Err(Obstacle::certain("it is switched off", "switch it on with `/hooks` in Codex"));
    }
    match listed.trust_status.as_str() {
        "trusted" | "managed" => Ok(()),
        "modified" => Err(Obstacle::certain("it has changed since Codex trusted it", set_up)),
        _ => Err(Obstacle::certain("Codex does not trust it", set_up)),
    }
}

async fn look_up(hook: &Installed, file: &Path, folder: &Path) -> Result<Option<Listed>, String> {
    let listing = timeout(ANSWER_LIMIT, list(folder)).await.unwrap_or_else(|late| Err(late.into()));
    let listing = listing.map_err(|why| format!("could not ask `codex app-server`: {why}"))?;
    let ours = listing.hooks.into_iter().find(|listed| {
        listed.event_name == "preToolUse"
            && listed.command.as_ref() == Some(&hook.text)
            && listed.source_path.canonicalize().ok() == file.canonicalize().ok()
    });
    match (ours, listing.errors.first()) {
        (None, Some(complaint)) => Err(format!("Codex says: {}", complaint.message)),
        (ours, _) => Ok(ours),
    }
}

async fn list(folder: &Path) -> Result<Listing, Box<dyn std::error::Error>> {
    let mut codex = Command::new("codex");
    // Neither has a part in the answer, and both would go to the network.
    codex.args(["app-server", "-c", "features.plugins=false", "-c", "features.apps=false"]);
    codex.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true);
    let mut codex = codex.spawn()?;
    let (mut input, output) = codex.stdin.take().zip(codex.stdout.take()).ok_or("no pipes")?;

    let us = json!({"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION")});
    for message in [
        json!({"id": "hello", "method": "initialize", "params": {"clientInfo": us}}),
        json!({"method": "initialized"}),
        json!({"id": "list", "method": "hooks/list", "params": {"cwds": [folder.to_string_lossy()]}}),
    ] {
        input.write_all(format!("{message}\n").as_bytes()).await?;
    }
    let mut lines = BufReader::new(output.take(MAX_ANSWER_BYTES)).lines();
    while let Some(line) = lines.next_line().await? {
        let message: Value = serde_json::from_str(&line)?;
        if let Some(refusal) = message.pointer("/error/message").and_then(Value::as_str) {
            return Err(refusal.into());
        }
        if message.get("id").is_some_and(|id| id == "list") {
            let listing = message.pointer("/result/data/0").ok_or("its answer has no list")?;
            return Ok(Listing::deserialize(listing)?);
        }
    }
    Err("it ended without an answer".into())
}
