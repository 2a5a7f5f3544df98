//! Starting a confined JVM. No caller's text is on its command line.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::sync::Arc;

use guard::error::CallError;
use policy::sandbox::{Access, Rules};
use tokio::sync::{OnceCell, watch};

use super::install::{Ghidra, Installation, Layout};
use super::{Jvm, Scratch, blocking, classes, install, java, signatures};
use crate::config::settings::Settings;

/// The optimising compiler would not pay for itself.
pub(super) const SHORT_LIVED: &str = "-XX:TieredStopAtLevel=1";

/// The optimising compiler waits five times as long as usual, and so leaves the start alone.
const LONG_LIVED: [&str; 4] = [
    "-XX:Tier4InvocationThreshold=25000",
    "-XX:Tier4MinInvocationThreshold=3000",
    "-XX:Tier4CompileThreshold=75000",
    "-XX:Tier4BackEdgeThreshold=200000",
];
/// Java would start with a 64th of the machine's memory, and fill that with garbage.
const FIRST_HEAP_MB: u64 = 96;

/// Where Ghidra writes.
const OWN_FOLDERS: [&str; 3] = ["user.home", "java.io.tmpdir", "application.cachedir"];
/// What Ghidra's `launch.properties` sets, as far as it bears on work without a window.
const GHIDRAS_OWN: [&str; 7] = [
    "-Dfile.encoding=UTF-8",
    "-Duser.language=en",
    "-Duser.country=US",
    "-Duser.variant=",
    "-Djavax.xml.accessExternalDTD=",
    "-Djavax.xml.accessExternalSchema=",
    "-Djavax.xml.accessExternalStylesheet=",
];
/// Ghidra takes a jar with one of these in its path for a library, and uses none of its loaders.
const IGNORED_PLACES: [&str; 3] = ["caches", "externallibraries", "flatrepo"];

pub struct Launcher {
    pub(super) settings: Arc<Settings>,
    rules: watch::Receiver<Rules>,
    /// A failed search is not remembered, so that running `setup` is enough to mend it.
    installation: OnceCell<Installation>,
}

/// What one JVM gets beyond what all get.
pub(super) struct Role<'a> {
    pub(super) options: &'a [&'a str],
    pub(super) working_dir: &'a Path,
    pub(super) database: Option<&'a Path>,
    /// Whether it maps the class archive, if there is one.
    pub(super) archived: bool,
}

impl Launcher {
    pub fn new(settings: Arc<Settings>, rules: watch::Receiver<Rules>) -> Self {
        Self { settings, rules, installation: OnceCell::new() }
    }

    pub async fn installation(&self) -> Result<&Installation, CallError> {
        let settings = Arc::clone(&self.settings);
        self.installation.get_or_try_init(|| blocking(move || install::find(&settings))).await
    }

    /// None until something has needed Ghidra.
    pub fn ghidra(&self) -> Option<&Ghidra> {
        self.installation.get().map(|found| &found.ghidra)
    }

    pub fn ghidra_version(&self) -> Option<String> {
        self.ghidra().map(|ghidra| ghidra.version.to_string())
    }

    /// Differs between any two engines whose answers might.
    pub async fn engine_identity(&self) -> Result<Arc<str>, CallError> {
        Ok(classes::name(self.installation().await?).into())
    }

    pub fn rules(&self) -> watch::Ref<'_, Rules> {
        self.rules.borrow()
    }

    /// A JVM that may write Ghidra's `database` folder.
    pub async fn resident(&self, database: &Path, rules: &Rules) -> Result<Jvm, CallError> {
        let scratch = blocking(Scratch::new).await?;
        let role = Role {
            options: &LONG_LIVED,
            working_dir: &scratch.home(),
            database: Some(database),
            archived: true,
        };
        self.launch(role, scratch, rules).await
    }

    /// A JVM for one script or one suspect file, which may write nothing but its `scratch`.
    pub async fn throwaway(
        &self,
        scratch: Arc<Scratch>,
        working_dir: &Path,
        rules: &Rules,
    ) -> Result<Jvm, CallError> {
        let role = Role { options: &[SHORT_LIVED], working_dir, database: None, archived: true };
        self.launch(role, scratch, rules).await
    }

    pub(super) async fn launch(
        &self,
        role: Role<'_>,
        scratch: Arc<Scratch>,
        rules: &Rules,
    ) -> Result<Jvm, CallError> {
        let installation = self.installation().await?;
        let classes = classes::compiled(&self.settings.cache, installation, rules).await?;
        let home = scratch.home();
        let archive = Some(classes::archive(&self.settings.cache, installation));
        let archive = archive.filter(|archive| role.archived && archive.is_file());
        let (cache, found, into) =
            (self.settings.cache.clone(), installation.clone(), home.clone());
        let signatures = blocking(move || signatures::link(&cache, &found, &into)).await?;
        let read = archive.iter().cloned().chain(signatures).collect();
        let mut access = Access { read, write: vec![home.clone()] };
        access.write.extend(role.database.map(Path::to_owned));

        let mut java = java::command(installation, access, Some(classes), rules)?;
        java.current_dir(role.working_dir).env("HOME", &home).arg("-Xss4m").args(role.options);
        java.args(archive.iter().flat_map(|archive| classes::archive_options(archive)));
        java.args(heap(self.settings.heap_mb));
        java.arg(format!(
            "-Dghidraguard.decompile_s={}",
            self.settings.decompile_timeout.as_secs()
        ));
        java.arg(format!("-Dghidraguard.deadlock_s={}", self.settings.deadlock_after.as_secs()));
        java.args(OWN_FOLDERS.map(|key| format!("-D{key}={}", home.display())));
        java.args(GHIDRAS_OWN).args(places(&installation.ghidra, &home)?);
        java.args(["-Djava.awt.headless=true", "ghidraguard.Engine"]);
        Jvm::spawn(java, scratch, role.database)
    }
}

/// Tells the engine where to find the user's extensions and, by way of links if need be, the jars.
fn places(ghidra: &Ghidra, home: &Path) -> Result<Vec<String>, CallError> {
    let extensions = ghidra.extensions.iter().map(|folder| folder.display());
    let mut options = Vec::from_iter(extensions.map(|it| format!("-Dghidraguard.extensions={it}")));
    let path = ghidra.path.to_string_lossy().to_lowercase();
    if ghidra.layout == Layout::Folder && IGNORED_PLACES.iter().any(|word| path.contains(word)) {
        let link = home.join("install");
        symlink(&ghidra.path, &link).map_err(|error| CallError::failed("link to Ghidra", error))?;
        let linked = ghidra.class_path().into_iter().map(|jar| {
            jar.strip_prefix(&ghidra.path).map_or(jar.clone(), |inside| link.join(inside))
        });
        let linked = Vec::from_iter(linked.map(|jar| jar.display().to_string()));
        options.push(format!("-Dghidraguard.search_path={}", linked.join(":")));
    }
    Ok(options)
}

fn heap(most_mb: Option<u64>) -> [String; 3] {
    let first = most_mb.map_or(FIRST_HEAP_MB, |most| most.min(FIRST_HEAP_MB));
    let most = most_mb.map_or("-XX:MaxRAMPercentage=50".to_owned(), |most| format!("-Xmx{most}m"));
    [format!("-Xms{first}m"), format!("-XX:NewSize={}m", first.div_ceil(4)), most]
}
