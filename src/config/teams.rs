//! The names of teams, and which teams an approver sees.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

const MAX_NAME_CHARS: usize = 64;
/// In place of an approver's team: every team, and the callers without one.
const ALL: &str = "*";

/// A name becomes a folder, and some file systems take `Red` for `red`. Capitals are refused
/// instead of folded, as a provider may have both groups.
pub fn check_name(name: &str) -> Result<String, String> {
    let is_letter = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_plain = name.starts_with(is_letter)
        && name.chars().all(|c| is_letter(c) || "_-".contains(c))
        && name.len() <= MAX_NAME_CHARS;
    is_plain.then(|| name.to_owned()).ok_or_else(|| {
        format!(
            "a team's name is up to {MAX_NAME_CHARS} small letters, digits, `_` and `-`, and \
             starts with a letter or digit"
        )
    })
}

/// The teams of an approver.
#[derive(Clone, Debug, Default, Deserialize, Eq, Hash, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Teams(BTreeSet<String>);

impl Teams {
    pub fn all() -> Self {
        Self([ALL.to_owned()].into())
    }

    /// Each of `names` is a team's, or `*`.
    pub fn parse(names: &[String]) -> Result<Self, String> {
        match names.iter().any(|name| name == ALL) {
            true => Ok(Self::all()),
            false => names.iter().map(|name| check_name(name)).collect::<Result<_, _>>().map(Self),
        }
    }

    /// Whether their approver may see and answer what belongs to `team`. An approver without teams
    /// sees only what has none, so that leaving a team out never shows more of the teams.
    pub fn may_see(&self, team: Option<&str>) -> bool {
        self.0.contains(ALL) || team.map_or(self.is_empty(), |team| self.0.contains(team))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl fmt::Display for Teams {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Vec::from_iter(self.0.iter().map(String::as_str)).join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_one_folder_on_every_file_system() {
        for good in ["red", "7", "blue-2_b", &"a".repeat(64)] {
            assert_eq!(check_name(good).as_deref(), Ok(good));
        }
        for bad in ["", "Red", "..", "a/b", "a.", "-a", "*", "é", "a b", "a\0", &"a".repeat(65)] {
            assert!(check_name(bad).is_err(), "{bad:?}");
        }
    }

    #[test]
    fn an_approver_sees_their_teams_and_no_others() {
        let sees = |names: &[&str]| {
            let teams = Teams::parse(&Vec::from_iter(names.iter().map(|&name| name.to_owned())));
            [None, Some("red"), Some("blue")].map(|team| teams.as_ref().unwrap().may_see(team))
        };
        assert_eq!(sees(&[]), [true, false, false]);
        assert_eq!(sees(&["red"]), [false, true, false]);
        assert_eq!(sees(&["red", "blue"]), [false, true, true]);
        assert_eq!(sees(&["*"]), [true, true, true]);
    }
}
