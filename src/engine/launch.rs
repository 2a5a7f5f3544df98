//! Starting a confined JVM. No caller's text is on its command line.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::sync::{OnceCell, watch};

use super::{Jvm, Scratch, blocking, classes};
use crate::error::CallError;
use crate::install::{self, Installation};
use crate::sandbox::{self, Access, Rules};
use crate::settings::Settings;

pub struct Launcher {
    settings: Arc<Settings>,
    rules: watch::Receiver<Rules>,
    /// A failed search is not remembered, so that running `setup` is enough to mend it.
    installation: OnceCell<Installation>,
}

/// What one JVM gets beyond what all get.
struct Role<'a> {
    options: &'a [&'a str],
    working_dir: &'a Path,
    database: Option<&'a Path>,
}

impl Launcher {
    pub fn new(settings: Arc<Settings>, rules: watch::Receiver<Rules>) -> Self {
        Self { settings, rules, installation: OnceCell::new() }
    }

    pub async fn installation(&self) -> Result<&Installation, CallError> {
        let settings = Arc::clone(&self.settings);
        self.installation.get_or_try_init(|| blocking(move || install::find(&settings))).await
    }

    pub(super) fn rules(&self) -> watch::Ref<'_, Rules> {
        self.rules.borrow()
    }

    /// A JVM that may write Ghidra's `database` folder.
    pub(super) async fn resident(&self, database: &Path, rules: &Rules) -> Result<Jvm, CallError> {
        let scratch = blocking(Scratch::new).await?;
        let role = Role { options: &[], working_dir: &scratch.home(), database: Some(database) };
        self.launch(role, scratch, rules).await
    }

    /// A JVM for one script, which may write nothing but its `scratch`.
    pub async fn throwaway(
        &self,
        scratch: Arc<Scratch>,
        working_dir: &Path,
    ) -> Result<Jvm, CallError> {
        let role = Role { options: &["-XX:TieredStopAtLevel=1"], working_dir, database: None };
        let rules = self.rules().clone();
        self.launch(role, scratch, &rules).await
    }

    async fn launch(
        &self,
        role: Role<'_>,
        scratch: Arc<Scratch>,
        rules: &Rules,
    ) -> Result<Jvm, CallError> {
        let installation = self.installation().await?;
        let classes = classes::compiled(&self.settings.cache, installation, rules).await?;
        let home = scratch.home();
        let mut access = Access { read: readable(installation), write: vec![home.clone()] };
        access.read.push(classes.clone());
        access.write.extend(role.database.map(Path::to_owned));

        let mut java = sandbox::command(&installation.jdk.java(), &access, rules)?;
        java.current_dir(role.working_dir).env("HOME", &home).env("LC_ALL", "C.UTF-8");
        java.args(["-XX:-UsePerfData", "-XX:+UseSerialGC", "-Xss4m"]).args(role.options);
        java.arg(match self.settings.heap_mb {
            Some(megabytes) => format!("-Xmx{megabytes}m"),
            None => "-XX:MaxRAMPercentage=50".to_owned(),
        });
        java.args(["user.home", "java.io.tmpdir"].map(|key| format!("-D{key}={}", home.display())));
        java.args(["-Dfile.encoding=UTF-8", "-Djava.awt.headless=true"]);
        java.arg("-cp").arg(class_path(installation, Some(classes))?).arg("ghidraguard.Engine");
        Jvm::spawn(java, scratch)
    }
}

pub(super) fn readable(installation: &Installation) -> Vec<PathBuf> {
    let mut folders = installation.jdk.folders();
    folders.push(installation.ghidra.path.clone());
    folders
}

pub(super) fn class_path(
    installation: &Installation,
    classes: Option<PathBuf>,
) -> Result<OsString, CallError> {
    std::env::join_paths(classes.into_iter().chain(installation.ghidra.class_path()))
        .map_err(|error| CallError::failed("put Ghidra on Java's class path", error))
}
