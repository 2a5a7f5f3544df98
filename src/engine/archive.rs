//! Ghidra's classes in the JVM's own memory format, which it maps instead of parsing them.
//!
//! Every JVM runs what the archive holds, so none that has seen a caller's file has a hand in it.

use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::{fs, io};

use guard::error::CallError;
use policy::sandbox::Access;
use policy::text::{prefix, visible_lines};
use serde::de::IgnoredAny;
use serde_json::json;

use super::launch::Role;
use super::{Launcher, Lent, Request, Scratch, classes, java, launch};

/// A small program built from our own source.
pub const CRACKME: &[u8] = include_bytes!("../../tests/fixtures/bin/crackme");

impl Launcher {
    pub async fn has_sound_archive(&self) -> Result<bool, CallError> {
        let archive = classes::archive(&self.settings.cache, self.installation().await?);
        let mut check = classes::archive_options(&archive).to_vec();
        check.extend(["-Xshare:on", "-version"].map(String::from));
        let access = Access { read: vec![archive.clone()], write: Vec::new() };
        Ok(archive.is_file() && self.run_java(access, &check).await.is_ok())
    }

    /// The archive appears whole or not at all.
    pub async fn make_archive(&self) -> Result<(), CallError> {
        let archive = classes::archive(&self.settings.cache, self.installation().await?);
        let scratch = Scratch::new()?;
        let stage = scratch.new_folder()?;
        fs::write(stage.path().join("crackme"), CRACKME).map_err(failed)?;
        let stage = stage.lend()?;
        let list = stage.path().join("classes");
        self.rehearse(&scratch, &stage, &list).await?;

        let building =
            tempfile::tempdir_in(archive.parent().unwrap_or(&archive)).map_err(failed)?;
        let made = building.path().join("archive");
        let dump = [
            "-Xshare:dump".to_owned(),
            format!("-XX:SharedClassListFile={}", list.display()),
            format!("-XX:SharedArchiveFile={}", made.display()),
        ];
        self.run_java(Access { read: vec![list], write: vec![building.path().into()] }, &dump)
            .await?;
        fs::rename(made, archive).map_err(failed)?;
        let refused = || failed(io::Error::other("Java does not accept the archive that it made"));
        self.has_sound_archive().await?.then_some(()).ok_or_else(refused)
    }

    /// Does an agent's usual work, and has the JVM write the classes that this took to `list`.
    async fn rehearse(
        &self,
        scratch: &Arc<Scratch>,
        stage: &Lent,
        list: &Path,
    ) -> Result<(), CallError> {
        let options = [launch::SHORT_LIVED, &format!("-XX:DumpLoadedClassList={}", list.display())];
        let role =
            Role { options: &options, working_dir: stage.path(), database: None, archived: false };
        let rules = self.rules().clone();
        let jvm = self.launch(role, Arc::clone(scratch), &rules).await?;

        let project = |create| json!({"location": stage.path(), "name": "p", "create": create});
        let file = stage.path().join("crackme");
        let rename = json!({"kind": "rename_function", "target": "main", "new_name": "start"});
        let steps = [
            ("open_project", project(true)),
            ("import", json!({"path": file, "origin": file, "name": "a"})),
            ("close_project", json!({})),
            ("open_project", project(false)),
            ("programs", json!({})),
            ("read.functions", json!({"program": "a"})),
            ("read.decompile_all", json!({"program": "a"})),
            ("edit", json!({"program": "a", "edits": [rename]})),
        ];
        for (op, args) in steps {
            jvm.ask::<IgnoredAny>(Request::housekeeping(op, args)).await?;
        }
        jvm.kill(CallError::cancelled()).await;
        Ok(())
    }

    async fn run_java(&self, access: Access, args: &[String]) -> Result<(), CallError> {
        let installation = self.installation().await?;
        let mut java = java::command(installation, access, None, &self.rules())?;
        let output = java.args(args).current_dir("/").stdin(Stdio::null()).output().await;
        let output = output.map_err(failed)?;
        let said = String::from_utf8_lossy(&output.stderr);
        let complaint = || failed(io::Error::other(visible_lines(prefix(&said, 500)).to_string()));
        output.status.success().then_some(()).ok_or_else(complaint)
    }
}

fn failed(error: io::Error) -> CallError {
    CallError::failed("archive Ghidra's classes in `GHIDRA_GUARD_CACHE`", error)
}
