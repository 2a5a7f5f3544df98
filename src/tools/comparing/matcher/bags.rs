//! Sets of features, in which a rare feature weighs more than a common one.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

/// Stands for one feature, such as a constant or a caller.
pub type Token = u64;

/// A feature that more functions have suggests none of them. This keeps the search linear.
const MOST_HOLDERS: usize = 24;

pub fn token(feature: impl Hash) -> Token {
    let mut hasher = DefaultHasher::new();
    feature.hash(&mut hasher);
    hasher.finish()
}

/// One function's features of one kind.
#[derive(Default)]
pub struct Bag {
    /// Sorted. A feature is there once more each time that its count doubles.
    features: Vec<(Feature, f64)>,
    weight: f64,
}

type Feature = (Token, u32);

/// The weight that two bags have in common, and what each has beyond that.
#[derive(Clone, Copy)]
pub struct Overlap {
    pub shared: f64,
    pub lesser_rest: f64,
    pub greater_rest: f64,
}

impl Bag {
    pub fn overlap(&self, other: &Self) -> Overlap {
        let (mut ours, mut theirs, mut shared) = (&*self.features, &*other.features, 0.0);
        while let ([(a, weight), our_rest @ ..], [(b, _), their_rest @ ..]) = (ours, theirs) {
            shared += if a == b { *weight } else { 0.0 };
            ours = if a <= b { our_rest } else { ours };
            theirs = if b <= a { their_rest } else { theirs };
        }
        let rest = |whole: f64| (whole - shared).max(0.0);
        Overlap {
            shared,
            lesser_rest: rest(self.weight.min(other.weight)),
            greater_rest: rest(self.weight.max(other.weight)),
        }
    }
}

/// The bags of all functions of two programs, for one kind of feature.
pub struct Bags {
    old: Vec<Bag>,
    new: Vec<Bag>,
    holders: HashMap<Feature, Holders>,
}

#[derive(Default)]
struct Holders {
    old: usize,
    new: Vec<usize>,
}

impl Bags {
    pub fn new(old: Vec<Vec<Token>>, new: Vec<Vec<Token>>) -> Self {
        let functions = (old.len() + new.len()) as f64;
        let [old, new] = [old, new].map(|side| Vec::from_iter(side.into_iter().map(features)));
        let mut holders = HashMap::<_, Holders>::new();
        old.iter().flatten().for_each(|feature| holders.entry(*feature).or_default().old += 1);
        for (function, features) in new.iter().enumerate() {
            features.iter().for_each(|it| holders.entry(*it).or_default().new.push(function));
        }
        let weighed = |feature| {
            let count = holders.get(&feature).map_or(1, |held| held.old + held.new.len());
            (feature, (functions / count as f64).ln_1p() / functions.ln_1p())
        };
        let bag = |features: Vec<Feature>| {
            let features = Vec::from_iter(features.into_iter().map(weighed));
            Bag { weight: features.iter().map(|(_, weight)| weight).sum(), features }
        };
        let [old, new] = [old, new].map(|side| side.into_iter().map(bag).collect());
        Self { old, new, holders }
    }

    /// The same for each of `N` kinds.
    pub fn of_each_kind<const N: usize>(
        mut old: Vec<[Vec<Token>; N]>,
        mut new: Vec<[Vec<Token>; N]>,
    ) -> [Self; N] {
        std::array::from_fn(|kind| {
            let take = |side: &mut [[Vec<Token>; N]]| {
                side.iter_mut().filter_map(|all| all.get_mut(kind)).map(std::mem::take).collect()
            };
            Self::new(take(&mut old), take(&mut new))
        })
    }

    pub fn overlap(&self, old: usize, new: usize) -> Overlap {
        let none = Bag::default();
        self.old.get(old).unwrap_or(&none).overlap(self.new.get(new).unwrap_or(&none))
    }

    /// The new functions that have a rare feature of `old`, each with a vote for every such feature.
    pub fn votes(&self, old: usize) -> impl Iterator<Item = (usize, f64)> {
        let features = self.old.get(old).into_iter().flat_map(|bag| &bag.features);
        let holders = features.filter_map(|(feature, _)| self.holders.get(feature));
        holders.filter(|held| held.new.len() <= MOST_HOLDERS).flat_map(|held| {
            held.new.iter().map(|&new| (new, 1.0 / held.new.len().max(held.old) as f64))
        })
    }
}

fn features(mut tokens: Vec<Token>) -> Vec<Feature> {
    tokens.sort_unstable();
    let runs = tokens.chunk_by(|a, b| a == b).filter_map(|run| Some((*run.first()?, run.len())));
    runs.flat_map(|(token, count)| (0..=count.ilog2()).map(move |nth| (token, nth))).collect()
}
