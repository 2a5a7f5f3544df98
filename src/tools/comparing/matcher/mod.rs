//! Finding which function of one build is which of another.
//!
//! A name, or long code that only one function has on each side, settles a pair. The others are
//! weighed in rounds: by their code at first, and then also by the pairs of the round before.

mod bags;
mod evidence;
mod fingerprint;
mod likeness;
mod rivalry;
mod side;
mod surroundings;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::hash::Hash;

use self::bags::Bags;
pub use self::fingerprint::{DataUse, Fingerprint};
pub use self::likeness::Likeness;
use self::rivalry::Candidate;
use self::side::Function;
pub use self::side::Side;
use self::surroundings::Surroundings;

const MOST_ROUNDS: usize = 8;
/// For each function, by its code and again by its calls.
const MOST_CANDIDATES: usize = 8;
/// Shorter code is often that of another function too.
const TELLING_INSTRUCTIONS: usize = 24;
/// Nothing but a name is certain.
const MOST_CONFIDENCE: f64 = 0.99;
const LEAST_CONFIDENCE: f64 = 0.5;

#[derive(Clone, Copy, Debug)]
pub struct Match {
    pub old: usize,
    pub new: usize,
    pub confidence: f64,
    /// `name`, `code`, `references`, `calls` or `similarity`.
    pub by: &'static str,
}

/// The matches, in the order of the old functions. An error of `go_on` ends the search.
pub fn matches<E>(
    old: &Side,
    new: &Side,
    go_on: impl Fn() -> Result<(), E>,
) -> Result<Vec<Match>, E> {
    let mut search = Search::new(old, new);
    search.settle("name", 1.0, |function| function.name.as_ref());
    search.settle("code", MOST_CONFIDENCE, |Function { print, .. }| {
        (print.shapes.len() >= TELLING_INSTRUCTIONS).then_some(&print.code)
    });
    let mut found = search.settled.clone();
    for _ in 0..MOST_ROUNDS {
        let before = partners(&found);
        found = search.round(&Surroundings::new(old, new, before.clone()), &go_on)?;
        if partners(&found) == before {
            break;
        }
    }
    found.sort_by_key(|it| it.old);
    Ok(found)
}

fn partners(matches: &[Match]) -> BTreeMap<usize, usize> {
    matches.iter().map(|it| (it.old, it.new)).collect()
}

struct Search<'a> {
    old: &'a Side<'a>,
    new: &'a Side<'a>,
    content: Likeness,
    settled: Vec<Match>,
    open_old: BTreeSet<usize>,
    open_new: BTreeSet<usize>,
    /// For an old function, the new ones that its code suggests.
    suggested: HashMap<usize, Vec<usize>>,
    /// What the code of a pair says, which is the same in every round.
    weighed: HashMap<(usize, usize), f64>,
}

impl<'a> Search<'a> {
    fn new(old: &'a Side, new: &'a Side) -> Self {
        let prints = |side: &'a Side| side.functions.iter().map(|function| function.print);
        Self {
            old,
            new,
            content: Likeness::new(prints(old), prints(new)),
            settled: Vec::new(),
            open_old: (0..old.functions.len()).collect(),
            open_new: (0..new.functions.len()).collect(),
            suggested: HashMap::new(),
            weighed: HashMap::new(),
        }
    }

    /// Pairs the functions that are alone with their key on both sides.
    fn settle<K: Eq + Hash>(
        &mut self,
        by: &'static str,
        confidence: f64,
        key: impl Fn(&'a Function) -> Option<K>,
    ) {
        let alone = |side: &'a Side, open: &BTreeSet<usize>| {
            let mut holder = HashMap::new();
            for (key, number) in open.iter().filter_map(|&it| Some((key(side.get(it)?)?, it))) {
                holder.entry(key).and_modify(|one| *one = None).or_insert(Some(number));
            }
            holder
        };
        let in_new = alone(self.new, &self.open_new);
        for (key, old) in alone(self.old, &self.open_old) {
            if let (Some(old), Some(&Some(new))) = (old, in_new.get(&key)) {
                self.open_old.remove(&old);
                self.open_new.remove(&new);
                self.settled.push(Match { old, new, confidence, by });
            }
        }
    }

    /// Judges every open function afresh, so that an early mistake does not stay.
    fn round<E>(
        &mut self,
        around: &Surroundings,
        go_on: impl Fn() -> Result<(), E>,
    ) -> Result<Vec<Match>, E> {
        let mut candidates = Vec::new();
        for &old in &self.open_old {
            go_on()?;
            let by_code = || most_voted(&self.content.kinds, old, &self.open_new);
            let mut news = BTreeSet::from_iter(most_voted(&around.ties, old, &self.open_new));
            news.extend(&*self.suggested.entry(old).or_insert_with(by_code));
            news.extend(around.places(old).filter(|new| self.open_new.contains(new)));
            for new in news {
                let Some((a, b)) = self.old.get(old).zip(self.new.get(new)) else { continue };
                let of_code = || evidence::of_code(&self.content.kinds, (old, a), (new, b));
                let score = *self.weighed.entry((old, new)).or_insert_with(of_code)
                    + evidence::of_calls(around, old, new)
                    + evidence::of_order(around, old, new);
                candidates.push(Candidate { old, new, odds: score.exp() });
            }
        }
        let mut likely = Vec::from_iter(candidates.iter().zip(rivalry::chances(&candidates)));
        likely.retain(|(_, chance)| *chance >= LEAST_CONFIDENCE);
        likely.sort_by(|(_, a), (_, b)| b.total_cmp(a));
        let (mut olds, mut news, mut found) =
            (HashSet::new(), HashSet::new(), self.settled.clone());
        for (&Candidate { old, new, .. }, chance) in likely {
            if !olds.contains(&old) && news.insert(new) && olds.insert(old) {
                let confidence = chance.min(MOST_CONFIDENCE);
                found.push(Match { old, new, confidence, by: self.chief_sign(around, old, new) });
            }
        }
        Ok(found)
    }

    fn chief_sign(&self, around: &Surroundings, old: usize, new: usize) -> &'static str {
        let code = |side: &'a Side, number| side.get(number).map(|it| &it.print.code);
        if code(self.old, old) == code(self.new, new) {
            "code"
        } else if self.content.share_text(old, new) {
            "references"
        } else if evidence::of_calls(around, old, new) > 0.0 {
            "calls"
        } else {
            "similarity"
        }
    }
}

fn most_voted(kinds: &[Bags], old: usize, open: &BTreeSet<usize>) -> Vec<usize> {
    let mut votes = BTreeMap::<usize, f64>::new();
    for (new, vote) in kinds.iter().flat_map(|bags| bags.votes(old)) {
        *votes.entry(new).or_default() += vote;
    }
    let mut ranked = Vec::from_iter(votes.into_iter().filter(|(new, _)| open.contains(new)));
    ranked.sort_by(|(_, a), (_, b)| b.total_cmp(a));
    ranked.into_iter().take(MOST_CANDIDATES).map(|(new, _)| new).collect()
}
