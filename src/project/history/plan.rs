//! Which steps can be taken back, and from which snapshot. Nothing here touches Ghidra or a file.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use policy::text::quoted;

use super::{Record, Step};
use crate::project::undo::Undo;

/// A step's place in a history: its record's number, then its own.
pub type At = (usize, usize);

pub struct History {
    pub records: Vec<Record>,
}

#[derive(Debug, Default, Eq, PartialEq)]
pub struct Plan {
    /// The record whose snapshot is the start. None starts from the program as it is.
    pub from: Option<usize>,
    /// Newest first.
    pub undo: Vec<At>,
    pub redo: Vec<At>,
}

impl Plan {
    pub fn in_place(targets: &BTreeSet<At>) -> Self {
        Self { undo: targets.iter().rev().copied().collect(), ..Self::default() }
    }
}

impl History {
    /// The steps of all but restores, oldest first.
    pub fn steps(&self) -> impl DoubleEndedIterator<Item = (At, &Record, &Step)> {
        let records = self.records.iter().enumerate().filter(|(_, record)| !record.is_restore());
        records.flat_map(|(nth, record)| {
            record.steps.iter().enumerate().map(move |(index, step)| ((nth, index), record, step))
        })
    }

    pub fn get(&self, (nth, index): At) -> Option<(&Record, &Step)> {
        self.records.get(nth).and_then(|record| Some((record, record.steps.get(index)?)))
    }

    /// The steps that had been taken back before record `end`, each with the call that did it.
    pub fn undone_before(&self, end: usize) -> BTreeMap<At, &str> {
        let (mut numbers, mut undone) = (HashMap::new(), BTreeMap::new());
        for (nth, record) in self.records.iter().enumerate().take(end) {
            numbers.insert(&record.call, nth);
            let steps = record
                .undoes
                .iter()
                .filter_map(|(call, index)| Some((*numbers.get(call)?, *index)));
            undone.extend(steps.map(|at| (at, record.call.as_str())));
            if let Some(restore) = &record.reverts {
                undone.retain(|_, by| by != restore);
            }
        }
        undone
    }

    /// The steps that are in force, oldest first.
    pub fn standing(&self) -> impl DoubleEndedIterator<Item = (At, &Record, &Step)> {
        let undone = self.undone_before(usize::MAX);
        self.steps().filter(move |(at, ..)| !undone.contains_key(at))
    }

    /// Takes out of `targets` those whose value a later call that stays has changed, and says why.
    pub fn spare_overwritten(&self, targets: &mut BTreeSet<At>) -> BTreeMap<At, String> {
        let (mut later, mut leant_on, mut spared) =
            (HashMap::new(), HashMap::new(), BTreeMap::new());
        for (at, record, step) in self.standing().rev() {
            if targets.contains(&at) {
                let again = step.real_changes().find_map(|change| later.get(&change.field()));
                // A later name needs its variable. Of a mere rename, the variable can stay without the name.
                let mut stored = step.real_changes().filter(|change| {
                    change.stores_a_variable() && step.kind() != "rename_variable"
                });
                let why = again.map(|by| format!("it was changed again by {by}"));
                let why = why.or_else(|| {
                    stored.find_map(|change| {
                        Some(format!("{} builds on it", leant_on.get(&change.field())?))
                    })
                });
                let Some(why) = why else { continue };
                spared.insert(at, why);
                targets.remove(&at);
            }
            later.extend(step.real_changes().map(|change| (change.field(), named(record, step))));
            leant_on
                .extend(step.changes.iter().map(|change| (change.field(), named(record, step))));
        }
        spared
    }

    /// How to rebuild the program without `targets`, from a snapshot older than any of them that
    /// needs `at_least` this to be undone. The error is why there is no way.
    pub fn replay(
        &self,
        targets: &BTreeSet<At>,
        at_least: Undo,
        revision: Option<&str>,
        has_snapshot: impl Fn(&Record) -> bool,
    ) -> Result<Plan, String> {
        let mut aimed_at = self.steps().filter(|(at, ..)| targets.contains(at));
        let Some(((first, _), ..)) =
            aimed_at.find(|(_, record, step)| record.undo(step) >= at_least)
        else {
            return Ok(Plan::in_place(targets));
        };
        let kept: BTreeSet<_> =
            self.standing().map(|(at, ..)| at).filter(|at| !targets.contains(at)).collect();
        let mendable = self.first_mendable();
        for (from, record) in self.records.iter().enumerate().take(first + 1).rev() {
            if record.is_restore() || !has_snapshot(record) {
                continue;
            }
            self.check_unbroken(from, targets, &kept, revision)?;
            if from >= mendable
                && let Some(undo) = self.surplus(from, &kept)
            {
                return Ok(Plan {
                    from: Some(from),
                    undo,
                    redo: kept.range((from, 0)..).copied().collect(),
                });
            }
        }
        Err("the snapshot from before it is no longer kept".into())
    }

    /// The records whose snapshots nothing can need after one more restore. A step starts from the
    /// latest usable snapshot before it, and so will the next step to be made.
    pub fn superseded(&self, has_snapshot: impl Fn(&Record) -> bool) -> Vec<&Record> {
        let standing = BTreeSet::from_iter(self.standing().map(|(at, ..)| at));
        let kept = self.records.iter().enumerate().filter(|(_, record)| has_snapshot(record));
        let (kept, mendable) = (Vec::from_iter(kept), self.first_mendable());
        let usable = kept.iter().filter(|(nth, record)| *nth >= mendable && !record.is_restore());
        let usable =
            usable.filter_map(|&(nth, _)| self.surplus(nth, &standing).is_some().then_some(nth));
        let usable = BTreeSet::from_iter(usable);
        let users = self.standing().filter(|(_, record, step)| record.undo(step) > Undo::Exact);
        let users = users.map(|((nth, _), ..)| nth).chain([self.records.len()]);
        let needed = BTreeSet::from_iter(users.filter_map(|nth| usable.range(..=nth).next_back()));
        kept.into_iter().filter(|(nth, _)| !needed.contains(nth)).map(|(_, it)| it).collect()
    }

    /// The snapshot of a record before this one may hold a step that has since been taken back, and
    /// whose record has been cut off.
    pub(super) fn first_mendable(&self) -> usize {
        let calls = HashSet::<&String>::from_iter(self.records.iter().map(|record| &record.call));
        let reverted = self.records.iter().filter_map(|record| record.reverts.as_ref());
        let reverted = HashSet::<&String>::from_iter(reverted);
        let undoes_the_unknown = |record: &Record| {
            record.undoes.iter().any(|(call, _)| !calls.contains(call))
                && !reverted.contains(&record.call)
        };
        self.records.iter().rposition(undoes_the_unknown).unwrap_or(0)
    }

    /// The steps that the snapshot of record `from` has and should not. None if it cannot be mended.
    fn surplus(&self, from: usize, kept: &BTreeSet<At>) -> Option<Vec<At>> {
        let (undone, mut surplus) = (self.undone_before(from), Vec::new());
        for (at, _, step) in self.steps().rev().filter(|((nth, _), ..)| *nth < from) {
            match (!undone.contains_key(&at), kept.contains(&at)) {
                (true, false) if step.undo() <= Undo::Inverse => surplus.push(at),
                (has, should) if has != should => return None,
                _ => {}
            }
        }
        Some(surplus)
    }

    /// Whether all that has happened since record `from` is known, and can be done again.
    fn check_unbroken(
        &self,
        from: usize,
        targets: &BTreeSet<At>,
        kept: &BTreeSet<At>,
        revision: Option<&str>,
    ) -> Result<(), String> {
        let since = || self.records.iter().skip(from);
        let next_revisions =
            since().skip(1).map(|record| record.before.as_deref()).chain([revision]);
        if !since().map(|record| record.after.as_deref()).eq(next_revisions) {
            return Err(
                "the program has since been changed with another tool, and that would be lost"
                    .into(),
            );
        }
        let mut is_replaced = false;
        for (at, record, step) in self.steps().filter(|((nth, _), ..)| *nth >= from) {
            if kept.contains(&at) && (is_replaced || step.undo() >= Undo::Opaque) {
                return Err(format!("that would lose {}; restore that first", named(record, step)));
            }
            is_replaced |= targets.contains(&at) && step.undo() == Undo::Replaced;
        }
        Ok(())
    }

    pub fn name(&self, at: At) -> String {
        self.get(at).map(|(record, step)| named(record, step)).unwrap_or_default()
    }
}

fn named(record: &Record, step: &Step) -> String {
    format!("the {} of {} in call {}", quoted(step.kind()), quoted(&record.who), record.call)
}

#[cfg(test)]
mod tests {
    use guard::call::{Caller, Transport};

    use super::*;

    /// A word for each call: an edit's kind, or `-N` for the restore of call N. `*` has a snapshot.
    fn history(words: &[&str]) -> History {
        let record = |(nth, word): (usize, &&str)| {
            let kind = word.trim_end_matches('*');
            Record {
                before: Some(nth.to_string()),
                after: Some(if kind == "then_outside" {
                    "?".into()
                } else {
                    (nth + 1).to_string()
                }),
                steps: vec![Step::whole(kind, String::new())],
                undoes: kind
                    .strip_prefix('-')
                    .map(|call| (call.to_owned(), 0))
                    .into_iter()
                    .collect(),
                ..Record::new(&nth.to_string(), &Caller::new("me", Transport::Cli), "t")
            }
        };
        History { records: words.iter().enumerate().map(record).collect() }
    }

    fn is_starred(words: &[&str], record: &Record) -> bool {
        words[record.call.parse::<usize>().unwrap()].ends_with('*')
    }

    fn plan(words: &str, target: usize) -> Result<Plan, String> {
        let words = Vec::from_iter(words.split(' '));
        let (targets, revision) = ([(target, 0)].into(), words.len().to_string());
        history(&words).replay(&targets, Undo::Replay, Some(&revision), |it| is_starred(&words, it))
    }

    fn from(from: usize, undo: &[usize], redo: &[usize]) -> Result<Plan, String> {
        let steps = |records: &[usize]| records.iter().map(|nth| (*nth, 0)).collect();
        Ok(Plan { from: Some(from), undo: steps(undo), redo: steps(redo) })
    }

    #[test]
    fn it_starts_from_the_latest_snapshot_that_can_be_made_right() {
        assert_eq!(plan("apply_type* apply_type set_comment", 1), from(0, &[], &[0, 2]));
        assert_eq!(plan("apply_type* script* set_comment", 1), from(1, &[], &[2]));
        assert_eq!(plan("set_comment apply_type* -0*", 1), from(1, &[0], &[]));
        assert_eq!(plan("apply_type* apply_type* -0*", 1), from(0, &[], &[]));
        assert_eq!(plan("apply_type* script* -1*", 0), from(0, &[], &[]));
    }

    #[test]
    fn a_snapshot_is_superseded_only_when_no_undo_can_start_from_it() {
        for (words, superseded) in [
            ("apply_type* script* -1* script*", "1 2"),
            ("apply_type* script* set_comment -1* script*", "1 3"),
            ("apply_type* script* apply_type -1* script*", "3"),
            ("apply_type* apply_type* -0*", "1 2"),
            ("apply_type* script* script* -2* -1*", "2 3 4"),
            ("apply_type* script* script* -2* -1* script*", "1 2 3 4"),
            ("apply_type* -0", ""),
        ] {
            let words = Vec::from_iter(words.split(' '));
            let history = history(&words);
            let found = history.superseded(|record| is_starred(&words, record));
            assert_eq!(Vec::from_iter(found.iter().map(|it| &*it.call)).join(" "), superseded);
        }
    }

    #[test]
    fn it_never_loses_what_it_cannot_make_again() {
        for (words, why) in [
            ("apply_type* script*", "would lose the `script`"),
            ("import* set_comment", "would lose the `set_comment`"),
            ("apply_type* then_outside set_comment", "another tool"),
            ("then_outside*", "another tool"),
            ("apply_type apply_type*", "no longer kept"),
            ("apply_type* -99", "no longer kept"),
        ] {
            assert!(plan(words, 0).unwrap_err().contains(why), "{words}");
        }
    }
}
