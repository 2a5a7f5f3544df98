//! What an installation that works may still be unable to do.

use super::{Ghidra, Installation, Layout};

pub struct Shortfall {
    pub what: String,
    pub fix: &'static str,
}

pub fn old_jar(Ghidra { layout, version, .. }: &Ghidra) -> Option<Shortfall> {
    (*layout == Layout::Jar && version.major < 11).then(|| Shortfall {
        what: format!("Ghidra {version} is old, and cannot open projects of newer versions"),
        fix: "with JDK 21 or newer, `ghidra-guard setup --from release` installs a current one",
    })
}

pub fn no_decompiler(ghidra: &Ghidra) -> Option<Shortfall> {
    let fix = match ghidra.layout {
        Layout::Folder => "build one with `./gradlew buildNatives` in its `support/gradle` folder",
        Layout::Jar => "install a release with `ghidra-guard setup --from release`",
    };
    (!ghidra.has_native_decompiler())
        .then(|| Shortfall { what: "this Ghidra has no decompiler for this system".into(), fix })
}

pub fn no_scripts(Installation { ghidra, jdk }: &Installation) -> Option<Shortfall> {
    (!ghidra.runs_scripts_on(jdk.major)).then(|| Shortfall {
        what: format!("Ghidra {} cannot run scripts on JDK {}", ghidra.version, jdk.major),
        fix: "install JDK 21, or Ghidra 12 with `ghidra-guard setup --from release`",
    })
}
