//! Ghidra's classes in the JVM's own memory format, which it maps instead of parsing them.
//!
//! Every JVM runs what the archive holds, so none that has seen a caller's file has a hand in it.

use std::process::Stdio;
use std::{fs, io};

use guard::error::CallError;
use policy::sandbox::Access;
use policy::text::{prefix, visible_lines};

use super::{Launcher, Trial, classes, java};

impl Launcher {
    pub async fn has_sound_archive(&self) -> Result<bool, CallError> {
        let archive = classes::archive(&self.settings.cache, self.installation().await?);
        let mut check = classes::archive_options(&archive).to_vec();
        check.extend(["-Xshare:on", "-version"].map(String::from));
        let access = Access { read: vec![archive.clone()], write: Vec::new() };
        Ok(archive.is_file() && self.run_java(access, &check).await.is_ok())
    }

    /// Archives the classes that `trial` took, unless it had an archive. That appears whole or not
    /// at all.
    pub async fn make_archive(&self, trial: &Trial) -> Result<(), CallError> {
        let Some(list) = trial.class_list.clone() else { return Ok(()) };
        let archive = classes::archive(&self.settings.cache, self.installation().await?);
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
