//! Ghidra as one jar. The user's own `mvn` fetches it, so their mirrors and proxies apply.

use std::io;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use guard::error::CallError;
use indicatif::{ProgressBar, ProgressFinish};
use policy::text::prefix;
use tokio::process::Command;

use super::Version;
use super::package::Package;
use crate::config::settings::fleet::secret_variables;

const ARTIFACT: &str = "io.joern:ghidra:10.3_PUBLIC_20230510";

pub const JAR: Package = Package {
    version: Version::new(10, 3, 0),
    file: "ghidra-10.3_PUBLIC_20230510.jar",
    sha256: "f5381bce06f561fa9fa6360c01a943f14c74950c97d0c5d16b339974f628c290",
    oldest_java: 17,
};

/// Puts [`JAR`] in `folder`.
pub async fn fetch(folder: &Path) -> Result<(), CallError> {
    eprintln!("Fetching Ghidra {} through Maven (223 MB)", JAR.version);
    let spinner = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
    spinner.enable_steady_tick(Duration::from_millis(120));

    let mut maven = Command::new("mvn");
    let output = secret_variables()
        .iter()
        .fold(&mut maven, Command::env_remove)
        .args(["--batch-mode", "--quiet", "dependency:copy", "-DoutputDirectory=."])
        .arg(format!("-Dartifact={ARTIFACT}"))
        // Away from the user's folder, whose `pom.xml` Maven would load.
        .current_dir(folder)
        .stdin(Stdio::null())
        .kill_on_drop(true)
        .output()
        .await;
    let cause = match output {
        Ok(output) if output.status.success() => return Ok(()),
        Ok(output) => complaint(&[output.stdout, output.stderr].concat())
            .unwrap_or(format!("`mvn` ended with {}", output.status)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => "`mvn` is not on PATH".into(),
        Err(error) => error.to_string(),
    };
    Err(CallError::failed(format!("fetch `{ARTIFACT}` through Maven"), cause))
}

/// Maven states its error first, and general advice after it.
fn complaint(output: &[u8]) -> Option<String> {
    let output = String::from_utf8_lossy(output);
    let error = output.lines().find_map(|line| line.strip_prefix("[ERROR] "));
    error.or(output.lines().next()).map(|line| prefix(line, 600).to_owned())
}
