//! What an installation that works may still be unable to do.

use std::path::PathBuf;
use std::time::Duration;

use super::probe::{below, children, shown};
use super::{Ghidra, Installation, Layout};

/// Unpacking or copying Ghidra writes a compiled file and its source in any order.
const COPYING: Duration = Duration::from_mins(1);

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

/// Plain Ghidra would compile these on first use, by writing into its own folders.
pub fn uncompiled_processors(ghidra: &Ghidra) -> Option<Shortfall> {
    let mut folders = below(&ghidra.path, "Ghidra/*/*/data/languages");
    folders.extend(ghidra.in_extensions("data/languages"));
    let changed = |file: &PathBuf| file.metadata().and_then(|found| found.modified()).ok();
    let is_behind = |file: &PathBuf| {
        file.extension().is_some_and(|end| end == "slaspec")
            && changed(&file.with_extension("sla"))
                < changed(file).and_then(|time| time.checked_sub(COPYING))
    };
    folders.retain(|folder| children(folder).iter().any(is_behind));
    let first = shown(folders.first()?);
    let others =
        if folders.len() > 1 { format!(" and {} more", folders.len() - 1) } else { String::new() };
    Some(Shortfall {
        what: format!(
            "a processor's `.sla` file is missing or older than its source in {first}{others}"
        ),
        fix: "if it is missing or you have edited the source, run Ghidra's `support/sleigh -a FOLDER`",
    })
}
