//! What the sources of Ghidra share.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::Version;

/// A published file whose checksum is known.
pub(super) struct Package {
    pub version: Version,
    pub file: &'static str,
    pub sha256: &'static str,
    pub oldest_java: u32,
}

/// A bar on a terminal, and nothing in a pipe.
pub(super) fn byte_progress() -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:40} {bytes} of {total_bytes}, {eta} left");
    let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear)
}
