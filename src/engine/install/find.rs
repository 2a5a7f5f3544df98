//! Choosing among the Ghidras and JDKs that are already here. Nothing is downloaded or run.

use std::collections::BTreeSet;
use std::io::ErrorKind::{InvalidData, UnexpectedEof};
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::{fmt, io};

use guard::error::{CallError, ErrorKind};
use guard::store;
use guard::store::Stored;
use serde::{Deserialize, Serialize};

use super::probe::{anywhere, children, shown};
use super::{Ghidra, Jdk, Layout};
use crate::config::settings::Settings;

/// Where people and package managers put Ghidra. The first place that has one gives its newest.
const PLACES: [&str; 11] = [
    "/ghidra",
    "~/bin/ghidra_*",
    "/opt/ghidra*",
    "/usr/share/ghidra",
    "/snap/ghidra/current/ghidra*",
    "/opt/homebrew/opt/ghidra/libexec",
    "/usr/local/opt/ghidra/libexec",
    "/Applications/ghidra_*",
    "/home/linuxbrew/.linuxbrew/opt/ghidra/libexec",
    "~/.local/share/flatpak/app/org.ghidra_sre.Ghidra/current/active/files/lib/ghidra",
    "/var/lib/flatpak/app/org.ghidra_sre.Ghidra/current/active/files/lib/ghidra",
];

#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Installation {
    pub ghidra: Ghidra,
    pub jdk: Jdk,
}

/// How a Ghidra came to be chosen.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Origin {
    Setting,
    Record,
    Search,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Setting => "named by GHIDRA_INSTALL_DIR",
            Self::Record => "chosen by setup",
            Self::Search => "found by searching",
        })
    }
}

/// Why there is nothing to run. It shows as the cause alone; [`Self::fix`] says what to do.
#[derive(Debug, thiserror::Error)]
pub enum NotFound {
    #[error("Ghidra is not installed")]
    Ghidra,
    #[error("GHIDRA_INSTALL_DIR is {}, but {why}", shown(path))]
    WrongSetting { path: PathBuf, why: String },
    #[error("could not read {}: {error}", shown(path))]
    Record { path: PathBuf, error: io::Error },
    #[error("{what} needs JDK {}, and {}", wanted(java), present(found))]
    Jdk { what: String, java: RangeInclusive<u32>, found: BTreeSet<u32> },
}

impl NotFound {
    pub fn fix(&self) -> String {
        match self {
            Self::Ghidra => "run `ghidra-guard setup`".into(),
            Self::WrongSetting { .. } => "set it to the folder of an unpacked release, or unset \
                it and run `ghidra-guard setup`"
                .into(),
            Self::Record { .. } => "or remove it and run `ghidra-guard setup`".into(),
            Self::Jdk { java, .. } => format!(
                "install one (such as the package `openjdk-{}-jdk`) or set JAVA_HOME to one",
                java.start()
            ),
        }
    }
}

fn wanted(java: &RangeInclusive<u32>) -> String {
    match (java.start(), *java.end()) {
        (oldest, u32::MAX) => format!("{oldest} or newer"),
        (oldest, newest) => format!("{oldest} to {newest}"),
    }
}

fn present(found: &BTreeSet<u32>) -> String {
    if found.is_empty() {
        return "this machine has no JDK (a JRE is not enough)".into();
    }
    let majors: Vec<_> = found.iter().map(u32::to_string).collect();
    format!("this machine has only {}", majors.join(" and "))
}

impl From<NotFound> for CallError {
    fn from(missing: NotFound) -> Self {
        Self::new(ErrorKind::Error, format!("{missing}; {}", missing.fix()))
    }
}

/// What `setup` chose. Some clients start a server without the variables that led to it.
#[derive(Deserialize, Serialize)]
struct Record {
    ghidra: PathBuf,
    jdk: PathBuf,
}

impl Stored for Record {
    const VERSION: u32 = 1;
}

impl Record {
    fn path(settings: &Settings) -> PathBuf {
        settings.cache.join("installation.json")
    }

    /// A damaged record is no record, so that `setup` mends it.
    fn read(settings: &Settings) -> Result<Option<Self>, NotFound> {
        let path = Self::path(settings);
        match Self::load(&path) {
            Err(error) if matches!(error.kind(), InvalidData | UnexpectedEof) => Ok(None),
            loaded => loaded.map_err(|error| NotFound::Record { path, error }),
        }
    }
}

impl Installation {
    /// Makes this the one that [`find`] gives when no variable says otherwise.
    pub fn record(&self, settings: &Settings) -> Result<(), CallError> {
        // One that cannot be read may be a newer version's.
        Record::read(settings)?;
        let path = Record::path(settings);
        store::private_folder(&settings.cache)
            .and_then(|()| {
                Record { ghidra: self.ghidra.path.clone(), jdk: self.jdk.home.clone() }.save(&path)
            })
            .map_err(|error| CallError::failed(format!("write {}", shown(&path)), error))
    }
}

pub fn find(settings: &Settings) -> Result<Installation, CallError> {
    let (ghidra, _) = find_ghidra(settings)?;
    Ok(Installation { jdk: find_jdk(&ghidra, settings)?, ghidra })
}

/// The one that the setting names, else the one that `setup` chose, else one in a usual place.
pub fn find_ghidra(settings: &Settings) -> Result<(Ghidra, Origin), NotFound> {
    let (mut ghidra, origin) = choose_ghidra(settings)?;
    ghidra.extensions = extensions_of(&ghidra, settings);
    Ok((ghidra, origin))
}

/// Ghidra keeps them among its settings, whose place depends on its version and on the system.
fn extensions_of(ghidra: &Ghidra, settings: &Settings) -> Option<PathBuf> {
    let name = &ghidra.full_name;
    let in_config = settings.config_dir.with_file_name("ghidra").join(name).join("Extensions");
    let at_home = [
        "Library/ghidra/",
        ".var/app/org.ghidra_sre.Ghidra/config/ghidra/",
        // Before Ghidra 11.1.
        ".ghidra/.",
    ]
    .map(|start| Some(settings.user_home.as_ref()?.join(format!("{start}{name}/Extensions"))));
    let mut places = [in_config].into_iter().chain(at_home.into_iter().flatten());
    places.find(|place| ghidra.layout == Layout::Folder && !children(place).is_empty())
}

fn choose_ghidra(settings: &Settings) -> Result<(Ghidra, Origin), NotFound> {
    if let Some(path) = &settings.ghidra_install_dir {
        let wrong = |why| NotFound::WrongSetting { path: path.clone(), why };
        return Ok((Ghidra::open(path).map_err(wrong)?, Origin::Setting));
    }
    if let Some(ghidra) =
        Record::read(settings)?.and_then(|record| Ghidra::open(&record.ghidra).ok())
    {
        return Ok((ghidra, Origin::Record));
    }
    let newest_in = |place: &&str| {
        let folders = anywhere(place, settings.user_home.as_deref());
        let folders = folders.iter().filter(|path| path.is_dir());
        folders.filter_map(|folder| Ghidra::open(folder).ok()).max_by_key(|ghidra| ghidra.version)
    };
    let ghidra = PLACES.iter().find_map(newest_in).ok_or(NotFound::Ghidra)?;
    Ok((ghidra, Origin::Search))
}

/// The JDK that suits `ghidra`: `JAVA_HOME`, else the one that `setup` chose, else the oldest that
/// will do, which is the nearest to what that Ghidra was released for. One on which scripts work
/// beats them all.
pub fn find_jdk(ghidra: &Ghidra, settings: &Settings) -> Result<Jdk, NotFound> {
    let mut jdks = jdks_within(&ghidra.java, &format!("Ghidra {}", ghidra.version), settings)?;
    let best = jdks.iter().position(|jdk| ghidra.runs_scripts_on(jdk.major));
    Ok(jdks.swap_remove(best.unwrap_or(0)))
}

/// At least one JDK of a version within `java`, in order of preference.
pub(super) fn jdks_within(
    java: &RangeInclusive<u32>,
    needed_by: &str,
    settings: &Settings,
) -> Result<Vec<Jdk>, NotFound> {
    let recorded = Record::read(settings).ok().flatten().map(|record| record.jdk);
    let chosen = settings.java_home.iter().chain(&recorded).filter_map(|home| Jdk::open(home));
    let mut installed = Jdk::installed(settings.user_home.as_deref());
    installed.sort_by_key(|jdk| jdk.major);

    let (suitable, others): (Vec<_>, Vec<_>) =
        chosen.chain(installed).partition(|jdk| java.contains(&jdk.major));
    if suitable.is_empty() {
        let found = others.iter().map(|jdk| jdk.major).collect();
        return Err(NotFound::Jdk { what: needed_by.to_owned(), java: java.clone(), found });
    }
    Ok(suitable)
}
