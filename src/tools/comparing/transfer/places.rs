//! Where in the target an annotation of the source belongs.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::{Value, json};

use super::notes::{Kind, Landmarks, Local, Note};
use crate::tools::comparing::alignment;
use crate::tools::comparing::builds::{Comparison, Pair};

/// Why something was not carried.
pub type Reason = String;

pub struct Places<'a> {
    pairs: HashMap<&'a str, Pair<'a>>,
    least_confidence: f64,
    data: HashMap<&'a str, &'a str>,
    /// By the old function: its instructions in the new one, and what that has.
    insides: HashMap<&'a str, (HashMap<usize, usize>, &'a Landmarks)>,
}

/// The target's functions that `notes` go into, as the op `landmarks` takes them.
pub fn landmarks_for(notes: &[Note], builds: &Comparison, least_confidence: f64) -> Value {
    let sure = builds.pairs().filter(|pair| pair.confidence >= least_confidence);
    let partners: HashMap<_, _> = sure.map(|it| (&it.old.address, &it.new.address)).collect();
    let mut wanted = BTreeMap::<&String, bool>::new();
    for note in notes.iter().filter(|note| note.at.is_some() || note.kind == Kind::Variable) {
        if let Some(new) = note.function.as_ref().and_then(|old| partners.get(old)) {
            *wanted.entry(new).or_default() |= note.kind == Kind::Variable;
        }
    }
    let row = |(address, with_locals)| json!({"address": address, "with_locals": with_locals});
    json!({"functions": Vec::from_iter(wanted.into_iter().map(row))})
}

impl<'a> Places<'a> {
    pub fn new(builds: &'a Comparison, least_confidence: f64, landmarks: &'a [Landmarks]) -> Self {
        let sure = || builds.pairs().filter(|pair| pair.confidence >= least_confidence);
        let landmarks: HashMap<_, _> = landmarks.iter().map(|it| (&it.address, it)).collect();
        let inside = |pair: Pair<'a>| {
            let landmarks = *landmarks.get(&pair.new.address)?;
            Some((pair.old.address.as_str(), (alignment::instructions(pair), landmarks)))
        };
        Self {
            pairs: builds.pairs().map(|pair| (pair.old.address.as_str(), pair)).collect(),
            least_confidence,
            data: alignment::data(sure()),
            insides: sure().filter_map(inside).collect(),
        }
    }

    pub fn address(&self, note: &Note) -> Result<&'a str, Reason> {
        let Some(function) = &note.function else {
            let found = self.data.get(note.address.as_str()).copied();
            return found.ok_or_else(|| "no matched code tells where this data is".into());
        };
        let pair = self.pair(function)?;
        let Some(at) = note.at else { return Ok(&pair.new.address) };
        let inside = self.insides.get(function.as_str());
        let found = inside.and_then(|(numbers, new)| new.instructions.get(*numbers.get(&at)?));
        found.map(String::as_str).ok_or_else(|| "the code has changed there".into())
    }

    fn pair(&self, function: &str) -> Result<Pair<'a>, Reason> {
        match self.pairs.get(function) {
            None => Err("its function has no match".into()),
            Some(Pair { new, confidence, .. }) if *confidence < self.least_confidence => {
                Err(format!("its function matches {} at only {confidence}", new.address))
            }
            Some(pair) => Ok(*pair),
        }
    }

    /// The one variable that is used by the same instructions.
    pub fn variable(&self, function: &str, old: &Local) -> Result<&'a Local, Reason> {
        let (pair, lost) = (self.pair(function)?, || "its match has no such variable".to_owned());
        let (numbers, new) = self.insides.get(function).ok_or_else(lost)?;
        let marks: HashSet<_> = old.marks.iter().filter_map(|at| numbers.get(at)).collect();
        let is_marked = |it: &Local| it.marks.iter().any(|at| marks.contains(at));
        let mut found =
            Vec::from_iter(new.locals.iter().filter(|it| match (old.frame, it.frame) {
                (Some(_), Some(_)) if pair.old.code == pair.new.code => old.frame == it.frame,
                // No instruction names the offset of a buffer at the top of the stack.
                (Some(_), Some(_)) if old.marks.is_empty() && it.marks.is_empty() => {
                    old.frame == it.frame && old.size <= it.size
                }
                (Some(_), Some(_)) => is_marked(it),
                (None, None) => is_marked(it) && old.size == it.size,
                _ => false,
            }));
        // A temporary has no register, and is stored under a hash.
        let is_in_register = old.frame.is_none() && !old.storage.starts_with("HASH");
        if is_in_register && (found.len() > 1 || pair.old.code == pair.new.code) {
            found.retain(|it| it.storage == old.storage);
        }
        if let [only] = found.as_slice() { Ok(only) } else { Err(lost()) }
    }
}
