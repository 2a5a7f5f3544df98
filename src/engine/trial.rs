//! An agent's usual work, done on a program of our own to see that Ghidra can do it.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use guard::error::{CallError, ErrorKind};
use serde_json::{Value, json};

use super::launch::{Role, SHORT_LIVED};
use super::{Jvm, Launcher, Lent, Request, Scratch};

/// A small program built from our own source.
pub const CRACKME: &[u8] = include_bytes!("../../tests/fixtures/bin/crackme");

pub struct Trial {
    /// What went worse than on a sound install.
    pub faults: Vec<String>,
    /// The classes that the work took, if it was done without an archive of them.
    pub(super) class_list: Option<PathBuf>,
    _stage: Lent,
}

impl Launcher {
    /// Compiles the engine if need be, and then imports, decompiles and edits in the sandbox.
    pub async fn try_out(&self) -> Result<Trial, CallError> {
        let scratch = Scratch::new()?;
        let stage = scratch.new_folder()?;
        fs::write(stage.path().join("crackme"), CRACKME)
            .map_err(|error| CallError::failed("stage a program", error))?;
        let (stage, archived) = (stage.lend()?, self.has_sound_archive().await?);
        let class_list = (!archived).then(|| stage.path().join("classes"));
        let listing =
            class_list.as_ref().map(|list| format!("-XX:DumpLoadedClassList={}", list.display()));
        let options = Vec::from_iter([SHORT_LIVED].into_iter().chain(listing.as_deref()));
        let role = Role { options: &options, working_dir: stage.path(), database: None, archived };
        let rules = self.rules().clone();
        let can_decompile = self.installation().await?.ghidra.has_native_decompiler();

        let jvm = self.launch(role, Arc::clone(&scratch), &rules).await?;
        let faults = work(&jvm, stage.path(), can_decompile).await;
        jvm.kill(CallError::cancelled()).await;
        Ok(Trial { faults: faults?, class_list, _stage: stage })
    }
}

async fn work(jvm: &Jvm, stage: &Path, can_decompile: bool) -> Result<Vec<String>, CallError> {
    let ask = async |op: &str, args| jvm.ask::<Value>(Request::housekeeping(op, args)).await;
    let project = |create| json!({"location": stage, "name": "p", "create": create});
    let file = stage.join("crackme");
    ask("open_project", project(true)).await?;
    let imported = ask("import", json!({"path": file, "origin": file, "name": "a"})).await?;
    let mut faults = Vec::from_iter(imported.warnings.into_iter().map(|it| it.message));
    ask("close_project", json!({})).await?;
    ask("open_project", project(false)).await?;
    ask("programs", json!({})).await?;
    ask("read.functions", json!({"program": "a"})).await?;

    let strlen = ask("read.function", json!({"program": "a", "function": "strlen"})).await?.value;
    if !strlen.to_string().contains("size_t") {
        faults.push("the C library's functions get no prototypes".into());
    }
    if can_decompile {
        let main = ask("read.decompile", json!({"program": "a", "functions": ["main"]})).await?;
        if !main.value.to_string().contains("check_password(") {
            let message = format!("the decompiler does not work: {}", main.value);
            return Err(CallError::new(ErrorKind::GhidraError, message));
        }
    }
    let rename = json!({"kind": "rename_function", "target": "main", "new_name": "start"});
    ask("edit", json!({"program": "a", "edits": [rename]})).await?;
    Ok(faults)
}
