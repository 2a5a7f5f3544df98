//! What the pairs found so far say about other functions: who calls whom, and who lies where.

use std::collections::BTreeMap;

use super::bags::{Bags, Token};
use super::side::{Function, Side};

pub const KINDS_OF_TIES: usize = 5;
pub const SIGNS_OF_ORDER: usize = 4;

/// A function with more neighbours says little about those two calls away.
const MOST_NEIGHBOURS: usize = 16;
/// How many pairs on each side of a function foretell where its match lies.
const LANDMARKS: usize = 3;
/// How far from there it is looked for.
const LEEWAY: usize = 2;

/// From the number of a function to that of its match.
type Partners = BTreeMap<usize, usize>;

pub struct Surroundings {
    pub ties: [Bags; KINDS_OF_TIES],
    forward: Partners,
    backward: Partners,
    /// The share of the pairs that follow the same pair in both programs.
    order_kept: f64,
}

impl Surroundings {
    pub fn new(old: &Side, new: &Side, forward: Partners) -> Self {
        let backward: Partners = forward.iter().map(|(&old, &new)| (new, old)).collect();
        let ties = Bags::of_each_kind(
            ties(old, |old| forward.contains_key(&old).then_some(old)),
            ties(new, |new| backward.get(&new).copied()),
        );
        let next = |new: usize| backward.range(new + 1..).next().map(|(next, _)| next);
        let steps = forward.values().zip(forward.values().skip(1));
        let kept = steps.filter(|(new, then)| next(**new) == Some(then)).count();
        Self { ties, order_kept: kept as f64 / (forward.len() + 1) as f64, forward, backward }
    }

    /// Linkers keep the order of a file's functions, so these are the likely places of a match.
    pub fn places(&self, old: usize) -> impl Iterator<Item = usize> {
        self.foretold(old, 1).flat_map(|new| new.saturating_sub(LEEWAY)..=new + LEEWAY)
    }

    fn foretold(&self, old: usize, landmarks: usize) -> impl Iterator<Item = usize> {
        let before = self.forward.range(..old).rev().take(landmarks);
        let after = self.forward.range(old + 1..).take(landmarks);
        before.chain(after).map(move |(from, to)| (to + old).saturating_sub(*from))
    }

    /// Whether the two lie between the same pairs, as far from them, and where others foretell.
    pub fn order(&self, old: usize, new: usize) -> [f64; SIGNS_OF_ORDER] {
        let sides = [
            self.forward.range(..old).next_back().zip(self.backward.range(..new).next_back()),
            self.forward.range(old + 1..).next().zip(self.backward.range(new + 1..).next()),
        ];
        let same = sides.iter().flatten().filter(|((_, partner), (found, _))| partner == found);
        let as_far = same.clone().filter(|((a, b), _)| old.abs_diff(**a) == new.abs_diff(**b));
        let off = self.foretold(old, LANDMARKS).map(|place| place.abs_diff(new)).min();
        let nearness = off.map_or(0.0, |off| 1.0 / (1.0 + off as f64).sqrt());
        [1.0, same.count() as f64, as_far.count() as f64, nearness].map(|it| it * self.order_kept)
    }
}

/// For each function, the pairs among its callees and its callers, the same up to two calls away,
/// which bridges inlining, and the pairs that are called just before and after it.
fn ties(side: &Side, pair: impl Fn(usize) -> Option<usize>) -> Vec<[Vec<Token>; KINDS_OF_TIES]> {
    let mut beside = vec![Vec::new(); side.functions.len()];
    for function in &side.functions {
        for (&first, &then) in function.calls.iter().zip(function.calls.iter().skip(1)) {
            for (callee, other, is_later) in [(first, then, 1), (then, first, 0)] {
                let token = pair(other).filter(|_| first != then).map(|it| it * 2 + is_later);
                beside.get_mut(callee).into_iter().for_each(|all| all.extend(token));
            }
        }
    }
    let tokens = |mut pairs: Vec<usize>| {
        pairs.sort_unstable();
        pairs.dedup();
        Vec::from_iter(pairs.into_iter().map(|pair| pair as Token))
    };
    let of = |(number, (function, beside)): (usize, (&Function, _))| {
        let near = |next: for<'f> fn(&'f Function) -> &'f [usize]| {
            let direct = next(function).iter();
            let further = direct.clone().filter_map(|&it| side.get(it)).map(next);
            let further = further.filter(|all| all.len() <= MOST_NEIGHBOURS).flatten();
            let paired = |&other: &usize| pair(other).filter(|_| other != number);
            [
                tokens(direct.clone().filter_map(paired).collect()),
                tokens(direct.chain(further).filter_map(paired).collect()),
            ]
        };
        let ([callees, below], [callers, above]) = (near(|it| &it.callees), near(|it| &it.callers));
        [callees, below, callers, above, tokens(beside)]
    };
    side.functions.iter().zip(beside).enumerate().map(of).collect()
}
