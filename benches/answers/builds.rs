//! The ways in which a program is compiled.

use std::fmt;

#[derive(Clone, Copy)]
pub struct Build {
    /// What the names of its compiler and binutils start with.
    pub target: &'static str,
    pub level: &'static str,
}

/// Debian's `gcc-aarch64-linux-gnu` has the second compiler.
pub const BUILDS: [Build; 4] = [
    Build { target: "x86_64-linux-gnu", level: "-O0" },
    Build { target: "x86_64-linux-gnu", level: "-O2" },
    Build { target: "aarch64-linux-gnu", level: "-O0" },
    Build { target: "aarch64-linux-gnu", level: "-O2" },
];

impl Build {
    /// The command for `gcc`, `nm` or the like.
    pub fn tool(self, name: &str) -> String {
        format!("{}-{name}", self.target)
    }
}

/// As in `aarch64-linux-gnu-O2`.
impl fmt::Display for Build {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&format!("{}{}", self.target, self.level))
    }
}
