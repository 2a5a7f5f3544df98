//! The Java half of the engine, compiled once for each Ghidra.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use guard::error::CallError;
use guard::store;
use include_dir::{Dir, include_dir};
use policy::sandbox::{Access, Rules};
use policy::text::{prefix, visible_lines};
use sha2::{Digest, Sha256};

use super::install::Installation;
use super::{blocking, java, sandbox};

static SOURCES: Dir = include_dir!("$CARGO_MANIFEST_DIR/ghidra_scripts");

/// The folder of class files for `installation`. It appears whole or not at all.
pub async fn compiled(
    cache: &Path,
    installation: &Installation,
    rules: &Rules,
) -> Result<PathBuf, CallError> {
    let sources = sources_for(installation.ghidra.version.major);
    let engines = cache.join("engine");
    let classes = engines.join(name(installation));
    if classes.is_dir() {
        return Ok(classes);
    }

    let building = engines.join("building");
    let _alone = blocking(move || lock(&engines).map_err(failed)).await?;
    if classes.is_dir() {
        return Ok(classes);
    }
    unpack(&sources, &building).map_err(failed)?;
    let access = Access { read: java::readable(installation), write: vec![building.clone()] };
    let mut javac = sandbox::command(&installation.jdk.javac(), &access, rules)?;
    javac.current_dir(&building).stdin(Stdio::null()).env("LC_ALL", "C.UTF-8");
    javac.args(["-J-XX:-UsePerfData", "-J-XX:+UseSerialGC", "-J-XX:TieredStopAtLevel=1"]);
    javac.args(["-proc:none", "-encoding", "UTF-8", "-nowarn", "-d", "classes", "-cp"]);
    javac.arg(java::class_path(installation, None)?);
    javac.args(sources.iter().map(|source| source.path()));
    let output = javac.output().await.map_err(failed)?;
    if !output.status.success() {
        let Installation { ghidra, .. } = installation;
        let complaints = String::from_utf8_lossy(&output.stderr);
        return Err(CallError::failed(
            format!("compile the engine for Ghidra {}", ghidra.version),
            format!("run `ghidra-guard doctor`\n{}", visible_lines(prefix(&complaints, 2000))),
        ));
    }
    fs::rename(building.join("classes"), &classes).map_err(failed)?;
    let _ = fs::remove_dir_all(building);
    Ok(classes)
}

/// Follows from this Ghidra and from the engine's sources.
pub(super) fn name(installation: &Installation) -> String {
    let sources = sources_for(installation.ghidra.version.major);
    identity(installation, sources.iter().map(|file| file.contents()))
}

/// Where Ghidra's classes are archived. None of the engine's own are, so it outlasts an upgrade.
pub(super) fn archive(cache: &Path, installation: &Installation) -> PathBuf {
    let jdk = installation.jdk.home.as_os_str().as_encoded_bytes();
    cache.join("engine").join(identity(installation, [jdk]) + ".jsa")
}

/// Where the data that Ghidra cannot read inside its jar is unpacked.
pub(super) fn signatures(cache: &Path, installation: &Installation) -> PathBuf {
    cache.join("engine").join(identity(installation, []) + ".signatures")
}

/// A JVM that finds the archive damaged or out of date starts without it.
pub(super) fn archive_options(archive: &Path) -> [String; 2] {
    [format!("-XX:SharedArchiveFile={}", archive.display()), "-XX:+VerifySharedSpaces".into()]
}

type Source = include_dir::File<'static>;

fn sources_for(major: u32) -> Vec<&'static Source> {
    let seam = if major < 12 { "compat/before12" } else { "compat/since12" };
    let mut folders: Vec<_> =
        ["ghidraguard", seam].iter().filter_map(|name| SOURCES.get_dir(name)).collect();
    let mut sources = Vec::new();
    while let Some(folder) = folders.pop() {
        folders.extend(folder.dirs());
        let is_java = |file: &&Source| file.path().extension().is_some_and(|end| end == "java");
        sources.extend(folder.files().filter(is_java));
    }
    sources
}

/// A name in the cache for what is made from `parts` with this Ghidra and JDK.
fn identity<'a>(installation: &Installation, parts: impl IntoIterator<Item = &'a [u8]>) -> String {
    let versions = format!("{}-jdk{}", installation.ghidra.version, installation.jdk.major);
    let mut hasher = Sha256::new();
    for jar in installation.ghidra.class_path() {
        hasher.update(jar.as_os_str().as_encoded_bytes());
    }
    parts.into_iter().for_each(|part| hasher.update(part));
    format!("{versions}-{}", prefix(&hex::encode(hasher.finalize()), 16))
}

pub(super) fn lock(engines: &Path) -> io::Result<File> {
    store::private_folder(engines)?;
    let file = File::create(engines.join("lock"))?;
    file.lock()?;
    Ok(file)
}

fn unpack(sources: &[&Source], building: &Path) -> io::Result<()> {
    // A process that was killed may have left half a build.
    let _ = fs::remove_dir_all(building);
    fs::create_dir_all(building.join("classes"))?;
    for source in sources {
        let path = building.join(source.path());
        fs::create_dir_all(path.parent().unwrap_or(building))?;
        fs::write(path, source.contents())?;
    }
    Ok(())
}

fn failed(error: io::Error) -> CallError {
    CallError::failed("compile the engine into `GHIDRA_GUARD_CACHE`", error)
}
