//! All that a policy sees of a call.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Effect, Past};

pub type Args = serde_json::Map<String, serde_json::Value>;

/// As an act's program: all programs, where they cannot be listed and judged one by one.
pub const EVERY_PROGRAM: &str = "*";

/// What the acts of one call have in common.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    pub who: &'a str,
    pub team: Option<&'a str>,
    pub server: &'a str,
    pub tool: &'a str,
    pub aliases: &'a [String],
    pub args: Fact<&'a Args>,
    /// Open until the call is resolved. Until then its acts may also lack origins.
    pub past: Fact<&'a Past>,
}

/// Something about an act that a condition can test.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Fact<T> {
    Known(T),
    /// Not looked at yet. It gets the benefit of every doubt, so an act that is denied with open
    /// facts is denied whatever they turn out to be.
    Open,
    /// The act has no such thing, and a condition on it is false.
    #[default]
    Absent,
}

impl<T> Fact<T> {
    pub fn known(&self) -> Option<&T> {
        if let Self::Known(value) = self { Some(value) } else { None }
    }

    pub fn is_absent(&self) -> bool {
        matches!(self, Self::Absent)
    }

    pub(super) fn map<U>(&self, convert: impl FnOnce(&T) -> U) -> Fact<U> {
        match self {
            Self::Known(value) => Fact::Known(convert(value)),
            Self::Open => Fact::Open,
            Self::Absent => Fact::Absent,
        }
    }
}

impl<T> From<Option<T>> for Fact<T> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Absent, Self::Known)
    }
}

/// One effect, on at most one path and one program.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Act {
    pub effect: Effect,
    #[serde(default, skip_serializing_if = "Basis::is_direct")]
    pub basis: Basis,
    /// For a `read` that only follows from an export or a script: that effect.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub part_of: Option<Effect>,
    /// The argument that it comes from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub argument: Option<String>,
    #[serde(default, skip_serializing_if = "Fact::is_absent")]
    pub program: Fact<String>,
    /// Other spellings of `program`, such as an upstream's `/foo-abc123` for `foo`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<String>,
    #[serde(default, skip_serializing_if = "Fact::is_absent")]
    pub path: Fact<HostPath>,
    #[serde(default, skip_serializing_if = "Fact::is_absent")]
    pub content: Fact<Content>,
    #[serde(default, skip_serializing_if = "Fact::is_absent")]
    pub script: Fact<String>,
    /// Of the file or the script.
    #[serde(default, skip_serializing_if = "Fact::is_absent")]
    pub sha256: Fact<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub edit: Option<SingleEdit>,
    /// Set for a member of a folder or of `"*"`. When one act of a member is denied, all acts
    /// with its number are skipped, and the call goes on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub member: Option<usize>,
}

impl Act {
    pub fn new(effect: Effect) -> Self {
        Self {
            effect,
            basis: Basis::Direct,
            part_of: None,

            argument: None,
            program: Fact::Absent,
            aliases: Vec::new(),
            path: Fact::Absent,
            content: Fact::Absent,
            script: Fact::Absent,
            sha256: Fact::Absent,
            edit: None,
            member: None,
        }
    }
}

/// How an act's path bears on the call. Only deny rules with a `path` or an `origin` see an act
/// that is not direct.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    #[default]
    Direct,
    /// A string that may be taken for a path.
    Guess,
    /// A folder that is being expanded.
    Folder,
    /// Where the bytes of the program or the file came from.
    Origin,
    /// The program that a file was made from, with one of its origins. Deny rules with a `program`
    /// see it too.
    Source,
}

impl Basis {
    /// Whether the path is one from the past, which the call does not touch.
    pub fn is_ancestry(self) -> bool {
        matches!(self, Self::Origin | Self::Source)
    }

    fn is_direct(&self) -> bool {
        *self == Self::Direct
    }
}

/// One edit of a batch, as a call of the single tool that does the same.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct SingleEdit {
    pub tool: String,
    pub args: Args,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct HostPath {
    pub given: String,
    /// Where the system would end up. Rules that loosen test only this, exactly.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resolved: Option<String>,
    /// Every way to read the path, in one case and Unicode form. Rules that tighten test them all.
    pub spellings: Vec<String>,
    /// Why there is no `resolved`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub flaw: Option<String>,
    /// Its name may be a secret's, but the file is a program or a boot loader's environment.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_cleared: bool,
}

/// What a file holds, whatever its name.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    Executable,
    Credentials,
    Other,
}

impl Content {
    pub const ALL: [Self; 3] = [Self::Executable, Self::Credentials, Self::Other];
}

impl fmt::Display for Content {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
