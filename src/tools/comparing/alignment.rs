//! Lining up two sequences, and so the instructions and data of two functions that match.

use std::collections::HashMap;
use std::hash::Hash;
use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, capture_diff_slices_deadline};

use super::builds::Pair;
use super::matcher::DataUse;

/// After this, what is left of two huge functions counts as replaced.
const PATIENCE: Duration = Duration::from_secs(10);
/// Fewer instructions in a row are alike by chance.
const TELLING_RUN: usize = 4;

pub fn differences<T: Hash + Ord>(old: &[T], new: &[T]) -> Vec<DiffOp> {
    let deadline = Instant::now().checked_add(PATIENCE);
    capture_diff_slices_deadline(Algorithm::Myers, old, new, deadline)
}

pub fn equal_runs<T: Hash + Ord>(old: &[T], new: &[T]) -> Vec<(Range<usize>, Range<usize>)> {
    let equal = differences(old, new).into_iter().filter(|op| matches!(op, DiffOp::Equal { .. }));
    equal.map(|op| (op.old_range(), op.new_range())).collect()
}

/// From the number of an old instruction to that of the new one, where that is plain.
pub fn instructions(Pair { old, new, .. }: Pair) -> HashMap<usize, usize> {
    let runs = equal_runs(&old.shapes, &new.shapes).into_iter();
    let telling = runs.filter(|(run, _)| run.len() >= TELLING_RUN.min(old.shapes.len()));
    telling.flat_map(|(old, new)| old.zip(new)).collect()
}

/// From the address of old data to that of the new, by the instructions that use it. Two thirds of
/// them have to agree, seen from either side.
pub fn data<'a>(pairs: impl Iterator<Item = Pair<'a>>) -> HashMap<&'a str, &'a str> {
    let mut votes = HashMap::<(&str, &str), usize>::new();
    for pair in pairs.filter(|pair| !pair.old.data.is_empty()) {
        let by_instruction = |uses: &'a [DataUse]| {
            uses.chunk_by(|a, b| a.at == b.at).filter_map(|uses| Some((uses.first()?.at, uses)))
        };
        let (numbers, in_new) = (instructions(pair), by_instruction(&pair.new.data));
        let in_new: HashMap<_, _> = in_new.collect();
        for (at, old) in by_instruction(&pair.old.data) {
            let new = numbers.get(&at).and_then(|at| in_new.get(at).copied());
            let both = old.iter().zip(new.filter(|new| new.len() == old.len()).unwrap_or_default());
            // In changed code, other content is more likely other data than changed data.
            for (a, b) in
                both.filter(|(a, b)| a.sample == b.sample || pair.old.code == pair.new.code)
            {
                *votes.entry((&a.address, &b.address)).or_default() += 1;
            }
        }
    }
    let (mut for_old, mut for_new) = (HashMap::<_, usize>::new(), HashMap::<_, usize>::new());
    for (&(old, new), count) in &votes {
        *for_old.entry(old).or_default() += count;
        *for_new.entry(new).or_default() += count;
    }
    let agreed = votes.into_iter().filter(|((old, new), count)| {
        [for_old.get(old), for_new.get(new)].into_iter().flatten().all(|all| 3 * count >= 2 * all)
    });
    agreed.map(|(addresses, _)| addresses).collect()
}
