//! `approvers` and `quorum`: who may answer a question, and how many must say yes.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::name_glob::NameGlob;
use crate::text::quoted;

/// What makes a name a glob.
const SPECIAL: [char; 7] = ['*', '?', '[', ']', '{', '}', '\\'];

/// The default is any one person.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct Panel {
    /// Globs. A member's name matches one in every list.
    lists: BTreeSet<Vec<String>>,
    quorum: usize,
}

impl Default for Panel {
    fn default() -> Self {
        Self::new(None, None)
    }
}

impl Panel {
    pub(crate) fn new(approvers: Option<Vec<String>>, quorum: Option<usize>) -> Self {
        Self { lists: approvers.into_iter().collect(), quorum: quorum.unwrap_or(1) }
    }

    pub fn is_anyone(&self) -> bool {
        *self == Self::default()
    }

    pub fn quorum(&self) -> usize {
        self.quorum
    }

    pub fn admits(&self, name: &str) -> bool {
        let matches = |glob: &String| NameGlob::parse(glob).is_ok_and(|glob| glob.is_match(name));
        self.lists.iter().all(|list| list.iter().any(matches))
    }

    /// Keeps only the members that `other` has too, and takes the larger quorum.
    pub fn tighten(&mut self, other: &Self) {
        self.lists.extend(other.lists.iter().cloned());
        self.quorum = self.quorum.max(other.quorum);
    }

    /// Whether whoever satisfies this surely satisfies `other`.
    pub fn is_as_strict_as(&self, other: &Self) -> bool {
        self.quorum >= other.quorum && self.lists.is_superset(&other.lists)
    }

    /// How many members there can be apart from `excluded`, if the lists set a bound to that.
    pub(crate) fn most_members(&self, excluded: Option<&str>) -> Option<usize> {
        let is_open = |glob: &&String| {
            let meets = |list: &Vec<String>| list.iter().any(|other| may_overlap(glob, other));
            glob.contains(SPECIAL) && self.lists.iter().all(meets)
        };
        let bound = |list: &Vec<String>| {
            let names = list.iter().filter(|name| !name.contains(SPECIAL));
            let members = names.filter(|name| self.admits(name));
            let mut different: BTreeSet<_> = members.map(|name| name.to_lowercase()).collect();
            if let Some(excluded) = excluded {
                different.remove(&excluded.to_lowercase());
            }
            list.iter().find(is_open).is_none().then_some(different.len())
        };
        self.lists.iter().filter_map(bound).min()
    }
}

/// False only if how the two start, or how they end, shows that no name matches both.
fn may_overlap(one: &str, other: &str) -> bool {
    let [a, b] = [one, other].map(|glob| glob.split(SPECIAL).next().unwrap_or_default());
    let [y, z] = [one, other].map(|glob| glob.rsplit(SPECIAL).next().unwrap_or_default());
    // `**/` may stand for nothing at all, its slash included.
    [one, other].iter().any(|glob| glob.contains("**"))
        || ((a.starts_with(b) || b.starts_with(a)) && (y.ends_with(z) || z.ends_with(y)))
}

impl fmt::Display for Panel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.quorum {
            1 => f.write_str("an approver")?,
            quorum => write!(f, "{quorum} different approvers")?,
        }
        let mut lead = " named";
        for list in &self.lists {
            write!(f, "{lead} {}", Vec::from_iter(list.iter().map(quoted)).join(" or "))?;
            lead = ", and also";
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each of `lists` has its globs separated by spaces.
    fn panel(lists: &[&str]) -> Panel {
        let globs = |list: &&str| list.split(' ').map(str::to_owned).collect();
        Panel { lists: lists.iter().map(globs).collect(), quorum: 1 }
    }

    #[test]
    fn a_member_is_on_every_list() {
        let both = panel(&["sec-* ann", "*-lead ann"]);
        let admitted = ["sec-lead", "ann", "sec-bob", "ops-lead", "Ann"].map(|n| both.admits(n));
        assert_eq!(admitted, [true, true, false, false, false]);
    }

    #[test]
    fn members_are_counted_only_where_that_is_certain() {
        for (lists, most) in [
            (&[][..], None),
            (&["sec-*"], None),
            (&["ann sec-*"], None),
            (&["sec-*", "*-lead"], None),
            (&["sec-*", "sec-eu-*"], None),
            (&["{a,b}*", "a*"], None),
            (&["ann bob"], Some(2)),
            (&["ann ann Ann"], Some(1)),
            (&["ann caller"], Some(1)),
            (&["ann sec-bob", "sec-*"], Some(1)),
            (&["ann sec-*", "ann legal-*"], Some(1)),
            (&["sec-*", "legal-*"], Some(0)),
            (&["*@a.example", "*@b.example"], Some(0)),
        ] {
            assert_eq!(panel(lists).most_members(Some("caller")), most, "{lists:?}");
        }
    }
}
