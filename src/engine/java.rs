//! What every `java` and `javac` gets: Ghidra's classes, and leave to read them.

use std::ffi::OsString;
use std::path::PathBuf;

use guard::error::CallError;
use policy::sandbox::{Access, Rules};
use tokio::process::Command;

use super::install::Installation;
use super::sandbox;

/// A confined `java` with Ghidra and then `classes` on its class path, as the archive needs it.
pub(super) fn command(
    installation: &Installation,
    mut access: Access,
    classes: Option<PathBuf>,
    rules: &Rules,
) -> Result<Command, CallError> {
    access.read.extend(readable(installation).into_iter().chain(classes.clone()));
    let mut java = sandbox::command(&installation.jdk.java(), &access, rules)?;
    java.env("LC_ALL", "C.UTF-8").args(["-XX:-UsePerfData", "-XX:+UseSerialGC"]);
    // Its own warnings would otherwise land among the frames.
    java.args(["-Xlog:disable", "-Xlog:all=warning:stderr", "-XX:+DisplayVMOutputToStderr"]);
    if installation.jdk.major >= 24 {
        // Ghidra's libraries do both, and the warnings would end up in a script's output.
        java.args(["--enable-native-access=ALL-UNNAMED", "--sun-misc-unsafe-memory-access=allow"]);
    }
    java.arg("-cp").arg(class_path(installation, classes)?);
    Ok(java)
}

pub(super) fn readable(installation: &Installation) -> Vec<PathBuf> {
    let mut folders = installation.jdk.folders();
    folders.push(installation.ghidra.path.clone());
    folders.extend(installation.ghidra.extensions.clone());
    folders
}

pub(super) fn class_path(
    installation: &Installation,
    classes: Option<PathBuf>,
) -> Result<OsString, CallError> {
    std::env::join_paths(installation.ghidra.class_path().into_iter().chain(classes))
        .map_err(|error| CallError::failed("put Ghidra on Java's class path", error))
}
