//! Comparing two builds, function by function.
//!
//! Functions are paired by the surest sign first: a name, the same code, the same strings and
//! imports, a paired caller, and at last mere likeness between the same paired neighbours.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::Hash;

use guard::catalog::Empty;
use guard::error::CallError;
use guard::{ProgramArg, Read};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::project::{Budget, Context};
use crate::tools::args::count;
use crate::tools::tool::Tool;

/// The share of instruction pairs that two functions need in common, with and without another sign.
const LIKE_ENOUGH_WITH_A_SIGN: f64 = 0.25;
const LIKE_ENOUGH: f64 = 0.5;
/// For each function, so that two unrelated programs are not compared all with all.
const MOST_CANDIDATES: usize = 200;

/// Lists the functions that were added, removed or changed between two builds, stripped ones too.
///
/// Code that has only moved counts as unchanged.
#[derive(Deserialize, JsonSchema)]
pub struct DiffPrograms {
    program: ProgramArg<Read>,
    /// The newer build's program.
    other: ProgramArg<Read>,
    /// The most rows to return, or 0 for all.
    #[schemars(extend("default" = 100, "x-empty" = Empty::NoLimit))]
    limit: i64,
}

impl Tool for DiffPrograms {
    type Output = ProgramDiff;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        let functions = async |program| {
            cx.open(program).await?.table::<Function>("fingerprints", json!({})).await
        };
        let (old, new) = tokio::try_join!(functions(&self.program), functions(&self.other))?;
        let (program, other, limit) =
            (self.program.name().into(), self.other.name().into(), self.limit);
        let diff = cx.compute(move |budget| {
            let mut pairing = Pairing {
                old: &old.value,
                new: &new.value,
                pairs: BTreeMap::new(),
                taken: HashSet::new(),
            };
            pairing.run(budget)?;
            Ok(pairing.report(program, other, count(limit)))
        });
        let diff = diff.await?;
        if [diff.changed_count, diff.added_count, diff.removed_count]
            .iter()
            .any(|total| *total > count(limit))
        {
            cx.warn(
                "more_differences",
                "a list is longer than `limit`; raise that to see all of it",
            );
        }
        Ok(diff)
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct ProgramDiff {
    pub program: String,
    pub other: String,
    pub unchanged_count: usize,
    pub changed_count: usize,
    pub added_count: usize,
    pub removed_count: usize,
    pub changed: Vec<ChangedFunction>,
    pub added: Vec<BuiltFunction>,
    pub removed: Vec<BuiltFunction>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct ChangedFunction {
    pub old: BuiltFunction,
    pub new: BuiltFunction,
    /// `name`, `references`, `calls` or `similarity`.
    pub matched_by: String,
    pub similarity: f64,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct BuiltFunction {
    pub name: String,
    pub address: String,
    pub size: u64,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    is_named: bool,
    address: String,
    size: u64,
    /// A hash of the instructions without their addresses.
    code: String,
    /// Hashes of each two mnemonics in a row, sorted.
    pairs: Vec<i32>,
    /// The strings and imports that it uses.
    anchors: Vec<String>,
    callees: Vec<String>,
}

struct Pairing<'a> {
    old: &'a [Function],
    new: &'a [Function],
    /// From an old function to its new one, with the sign that paired them.
    pairs: BTreeMap<usize, (usize, &'static str)>,
    taken: HashSet<usize>,
}

type Numbered<'a> = (usize, &'a Function);

impl<'a> Pairing<'a> {
    fn run(&mut self, budget: &Budget) -> Result<(), CallError> {
        self.by_key("name", 0.0, |function| function.is_named.then_some(&function.name));
        self.by_key("code", 0.0, |function| Some(&function.code));
        self.by_key("references", LIKE_ENOUGH_WITH_A_SIGN, |function| {
            Some(&function.anchors).filter(|all| !all.is_empty())
        });
        loop {
            let before = self.pairs.len();
            self.by_calls(budget)?;
            self.by_neighbours(budget)?;
            if self.pairs.len() == before {
                break;
            }
        }
        // Twins that nothing tells apart are unchanged whichever way they are paired.
        let mut twins = grouped(self.unpaired_new(), |function| Some(&function.code));
        for (old, function) in self.unpaired_old() {
            if let Some((new, _)) = twins.get_mut(&&function.code).and_then(Vec::pop) {
                self.pair(old, new, "code");
            }
        }
        Ok(())
    }

    fn pair(&mut self, old: usize, new: usize, sign: &'static str) {
        if !self.pairs.contains_key(&old) && self.taken.insert(new) {
            self.pairs.insert(old, (new, sign));
        }
    }

    fn unpaired_old(&self) -> Vec<Numbered<'a>> {
        self.old.iter().enumerate().filter(|(at, _)| !self.pairs.contains_key(at)).collect()
    }

    fn unpaired_new(&self) -> Vec<Numbered<'a>> {
        self.new.iter().enumerate().filter(|(at, _)| !self.taken.contains(at)).collect()
    }

    /// Pairs the functions that are alone with their key on both sides.
    fn by_key<K: Eq + Hash>(
        &mut self,
        sign: &'static str,
        least: f64,
        key: impl Fn(&'a Function) -> Option<K>,
    ) {
        let new = grouped(self.unpaired_new(), &key);
        for (key, old) in grouped(self.unpaired_old(), &key) {
            if let ([(old, a)], Some([(new, b)])) =
                (old.as_slice(), new.get(&key).map(Vec::as_slice))
                && likeness(a, b) >= least
            {
                self.pair(*old, *new, sign);
            }
        }
    }

    fn by_calls(&mut self, budget: &Budget) -> Result<(), CallError> {
        let by_address = |all: Vec<Numbered<'a>>| {
            all.into_iter().map(|found| (&found.1.address, found)).collect::<HashMap<_, _>>()
        };
        let (old_at, new_at) = (by_address(self.unpaired_old()), by_address(self.unpaired_new()));
        for (old, (new, _)) in self.pairs.clone() {
            budget.check()?;
            let callees = |caller: Option<&Function>, at: &HashMap<&String, Numbered<'a>>| {
                Vec::from_iter(
                    caller
                        .into_iter()
                        .flat_map(|caller| &caller.callees)
                        .filter_map(|callee| at.get(callee).copied()),
                )
            };
            self.by_likeness(
                &callees(self.old.get(old), &old_at),
                &callees(self.new.get(new), &new_at),
                "calls",
                LIKE_ENOUGH_WITH_A_SIGN,
            );
        }
        Ok(())
    }

    /// Linkers keep the order of functions, so the unpaired ones after a pair are compared.
    fn by_neighbours(&mut self, budget: &Budget) -> Result<(), CallError> {
        let starts: Vec<_> =
            self.pairs.iter().map(|(old, (new, _))| (old + 1, new + 1)).chain([(0, 0)]).collect();
        for (old, new) in starts {
            budget.check()?;
            let old = Vec::from_iter(
                self.old
                    .iter()
                    .enumerate()
                    .skip(old)
                    .take_while(|(at, _)| !self.pairs.contains_key(at)),
            );
            let new = Vec::from_iter(
                self.new
                    .iter()
                    .enumerate()
                    .skip(new)
                    .take_while(|(at, _)| !self.taken.contains(at)),
            );
            self.by_likeness(&old, &new, "similarity", LIKE_ENOUGH);
        }
        Ok(())
    }

    /// The likest first. Of equals, those nearest in order.
    fn by_likeness(
        &mut self,
        old: &[Numbered<'a>],
        new: &[Numbered<'a>],
        sign: &'static str,
        least: f64,
    ) {
        let mut candidates = Vec::new();
        for (nth, (old, a)) in old.iter().enumerate() {
            let near = new
                .iter()
                .enumerate()
                .skip(nth.saturating_sub(MOST_CANDIDATES / 2))
                .take(MOST_CANDIDATES);
            // Two functions with different names of their own are different functions.
            for (mth, (new, b)) in
                near.filter(|(_, (_, b))| !(a.is_named && b.is_named) || a.code == b.code)
            {
                let score = likeness(a, b) + f64::from(a.code == b.code);
                candidates.extend((score >= least).then_some((
                    score,
                    nth.abs_diff(mth),
                    *old,
                    *new,
                )));
            }
        }
        candidates.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        candidates.into_iter().for_each(|(.., old, new)| self.pair(old, new, sign));
    }

    fn report(&self, program: String, other: String, limit: usize) -> ProgramDiff {
        let built = |Function { name, address, size, .. }: &Function| BuiltFunction {
            name: name.clone(),
            address: address.clone(),
            size: *size,
        };
        let listed = |functions: &[Numbered<'_>]| {
            functions.iter().take(limit).map(|(_, function)| built(function)).collect()
        };
        let pairs = self.pairs.iter().filter_map(|(old, (new, sign))| {
            Some((self.old.get(*old)?, self.new.get(*new)?, sign))
        });
        let changed = pairs.filter(|(old, new, _)| old.code != new.code).map(|(old, new, sign)| {
            ChangedFunction {
                old: built(old),
                new: built(new),
                matched_by: (*sign).to_owned(),
                similarity: (likeness(old, new) * 100.0).round() / 100.0,
            }
        });
        let (changed, added, removed) =
            (Vec::from_iter(changed), self.unpaired_new(), self.unpaired_old());
        ProgramDiff {
            program,
            other,
            unchanged_count: self.pairs.len() - changed.len(),
            changed_count: changed.len(),
            added_count: added.len(),
            removed_count: removed.len(),
            changed: changed.into_iter().take(limit).collect(),
            added: listed(&added),
            removed: listed(&removed),
        }
    }
}

fn grouped<'a, K: Eq + Hash>(
    functions: Vec<Numbered<'a>>,
    key: impl Fn(&'a Function) -> Option<K>,
) -> HashMap<K, Vec<Numbered<'a>>> {
    let mut groups = HashMap::<_, Vec<_>>::new();
    for (key, function) in functions.into_iter().filter_map(|found| Some((key(found.1)?, found))) {
        groups.entry(key).or_default().push(function);
    }
    groups
}

/// From 0 to 1: the share of their instruction pairs that they have in common.
fn likeness(a: &Function, b: &Function) -> f64 {
    let common = a.pairs.iter().filter(|pair| b.pairs.binary_search(pair).is_ok()).count();
    common as f64 / (a.pairs.len() + b.pairs.len() - common).max(1) as f64
}
