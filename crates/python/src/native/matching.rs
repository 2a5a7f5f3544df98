//! Matching the patterns of `re`, on text or bytes.

use std::borrow::Cow;
use std::collections::HashMap;
use std::collections::hash_map::Entry;

use fancy_regex::{Regex, RegexBuilder};
use monty_types::{ExcType, MontyObject};

use super::syntax::{self, as_char};
use crate::values::{Outcome, raise};

/// Like `match`, but never empty.
const LONGER: &str = "longer";

#[derive(Default)]
pub(super) struct Patterns(Vec<Pattern>);

struct Pattern {
    source: String,
    is_bytes: bool,
    /// By anchor: `search`, `match`, `fullmatch` or [`LONGER`].
    compiled: HashMap<String, Regex>,
}

/// Text, or bytes with a character for each.
struct Subject<'a> {
    text: Cow<'a, str>,
    is_bytes: bool,
}

impl Patterns {
    /// Returns an id, the number of groups, and the number of each that has a name.
    pub(super) fn compile(&mut self, pattern: &MontyObject, flags: i64) -> Outcome {
        let Subject { text, is_bytes } = Subject::of(pattern)?;
        let translated = syntax::translate(&text, flags, is_bytes).map_err(malformed)?;
        let mut pattern = Pattern { source: translated.source, is_bytes, compiled: HashMap::new() };
        let groups = pattern.anchored("search")?.captures_len() - 1;
        self.0.push(pattern);
        let name = |(name, number)| (MontyObject::String(name), int(number));
        let names = MontyObject::Dict(translated.names.into_iter().map(name).collect());
        Ok(MontyObject::Tuple(vec![int(self.0.len() - 1), int(groups), names]))
    }

    /// Returns the matches, and what follows the last. Each has what comes before it, the texts of
    /// its groups, and their spans. `most` is 0 for all.
    pub(super) fn find(
        &mut self,
        id: i64,
        subject: &MontyObject,
        start: i64,
        anchor: &str,
        most: i64,
    ) -> Outcome {
        let pattern = self.0.get_mut(id as usize).ok_or_else(|| malformed("no such pattern"))?;
        let subject = Subject::of(subject)?;
        if subject.is_bytes != pattern.is_bytes {
            let why = "the pattern and the subject must both be str, or both bytes";
            return Err(raise(ExcType::TypeError, why));
        }
        let text = &*subject.text;
        // Python counts characters, and in ASCII those are bytes.
        let starts: Option<Vec<_>> =
            (!text.is_ascii()).then(|| text.char_indices().map(|(at, _)| at).collect());
        let index = |at| starts.as_ref().map_or(at, |starts| starts.partition_point(|&s| s < at));
        let skipped = usize::try_from(start).unwrap_or(0);
        let mut at = text.char_indices().nth(skipped).map_or(text.len(), |(at, _)| at);

        let (mut matches, mut done, mut was_empty) = (Vec::new(), 0, false);
        while at <= text.len() && (most == 0 || (matches.len() as i64) < most) {
            // After an empty match comes a longer one in the same place, if there is one.
            let regex = match was_empty {
                true => pattern.anchored(LONGER).ok(),
                false => Some(pattern.anchored(anchor)?),
            };
            let found = regex.map(|regex| regex.captures_from_pos(text, at)).transpose();
            let found = match found.map_err(malformed)?.flatten() {
                Some(found) => found,
                None if was_empty => {
                    let next = text.get(at..).and_then(|rest| rest.chars().next());
                    (at, was_empty) = (at + next.map_or(1, char::len_utf8), false);
                    continue;
                }
                None => break,
            };
            let Some(whole) = found.get(0) else { break };
            let (texts, spans) = (0..found.len())
                .map(|number| match found.get(number) {
                    Some(group) => (
                        subject.part(group.start(), group.end()),
                        pair(int(index(group.start())), int(index(group.end()))),
                    ),
                    None => (MontyObject::None, pair(MontyObject::Int(-1), MontyObject::Int(-1))),
                })
                .unzip();
            let before = subject.part(done, whole.start());
            let (texts, spans) = (MontyObject::Tuple(texts), MontyObject::Tuple(spans));
            matches.push(MontyObject::Tuple(vec![before, texts, spans]));
            (done, at, was_empty) = (whole.end(), whole.end(), whole.start() == whole.end());
        }
        Ok(pair(MontyObject::List(matches), subject.part(done, text.len())))
    }
}

impl Pattern {
    fn anchored(&mut self, anchor: &str) -> Outcome<&Regex> {
        let vacancy = match self.compiled.entry(anchor.to_owned()) {
            Entry::Occupied(known) => return Ok(known.into_mut()),
            Entry::Vacant(vacancy) => vacancy,
        };
        let source = match anchor {
            "match" | LONGER => format!(r"\G{}", self.source),
            "fullmatch" => format!(r"\G{}\z", self.source),
            _ => self.source.clone(),
        };
        // The code's time is the limit.
        let mut builder = RegexBuilder::new(&source);
        let regex = builder.backtrack_limit(usize::MAX).find_not_empty(anchor == LONGER).build();
        Ok(vacancy.insert(regex.map_err(malformed)?))
    }
}

impl<'a> Subject<'a> {
    fn of(value: &'a MontyObject) -> Outcome<Self> {
        match value {
            MontyObject::String(text) => Ok(Self { text: text.into(), is_bytes: false }),
            MontyObject::Bytes(data) => {
                Ok(Self { text: data.iter().copied().map(as_char).collect(), is_bytes: true })
            }
            other => Err(raise(
                ExcType::TypeError,
                format!("expected string or bytes-like object, got '{}'", other.type_name()),
            )),
        }
    }

    fn part(&self, start: usize, end: usize) -> MontyObject {
        let part = self.text.get(start..end).unwrap_or_default();
        match self.is_bytes {
            true => MontyObject::Bytes(part.chars().map(|c| c as u8).collect()),
            false => MontyObject::String(part.to_owned()),
        }
    }
}

fn int(number: usize) -> MontyObject {
    MontyObject::Int(number as i64)
}

fn pair(first: MontyObject, second: MontyObject) -> MontyObject {
    MontyObject::Tuple(vec![first, second])
}

fn malformed(why: impl ToString) -> monty_types::MontyException {
    raise(ExcType::RePatternError, why)
}
