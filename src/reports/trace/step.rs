//! What one caller did with files and programs.

use std::collections::BTreeSet;
use std::net::IpAddr;

use jiff::Timestamp;
use serde::Serialize;

/// The result of a call of which the log does not say whether it ran.
pub(super) const ASKED: &str = "asked";

#[derive(Clone, Eq, Hash, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Thing {
    File {
        path: String,
        /// None if the file was never opened, or an earlier release exported it.
        sha256: Option<String>,
    },
    Program {
        program: String,
        server: String,
        /// Tells it from the other programs that have had its name.
        #[serde(skip)]
        id: usize,
    },
}

impl Thing {
    fn path(&self) -> Option<&str> {
        if let Self::File { path, .. } = self { Some(path) } else { None }
    }
}

/// One call that moved bytes, or a run of like calls that did not.
#[derive(Serialize)]
pub struct Step {
    /// Its first record, and the call that this is about.
    pub seq: u64,
    pub call: Option<String>,
    pub time: Timestamp,
    pub last_time: Timestamp,
    pub calls: u64,
    #[serde(flatten)]
    pub actor: Actor,
    /// `import`, `read`, `edit`, `transfer`, `script`, `export`, `delete` or `purge`.
    pub action: &'static str,
    pub tools: BTreeSet<String>,
    pub from: Vec<Thing>,
    pub to: Vec<Thing>,
    /// Whether bytes may have got `to` there.
    #[serde(skip)]
    pub(super) has_moved: bool,
}

impl Step {
    /// The paths whose old content is gone. Only an export of a program is known to leave none of it.
    pub(super) fn replaced(&self) -> impl Iterator<Item = &str> {
        let has_run = self.has_moved && self.actor.result != ASKED;
        let is_whole = has_run && self.from.iter().any(|thing| thing.path().is_none());
        self.to.iter().filter(move |_| is_whole).filter_map(Thing::path)
    }
}

/// Who made a call, and how they fared.
#[derive(Clone, Eq, Hash, PartialEq, Serialize)]
pub struct Actor {
    pub who: String,
    pub team: Option<String>,
    pub peer: Option<IpAddr>,
    pub transport: String,
    pub approver: Option<String>,
    /// `ok`, `refused`, `asked`, `unfinished`, or the kind of its error.
    pub result: String,
}
