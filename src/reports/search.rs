//! Going through the log from its end, a page at a time, in bounded time and memory.

use std::collections::{HashMap, HashSet, VecDeque};
use std::io;
use std::path::Path;

use guard::audit::chain::{first_seq, segments};
use guard::audit::{ApprovalEvent, Event, head};
use guard::error::ErrorKind;
use memchr::memmem;
use policy::Verdict;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::facts::{each, path};
use super::{Filter, Line, Reader, Sieve, Summary};
use crate::config::teams::Teams;

const PAGE: usize = 100;
/// The log can only be read forwards, so it is taken in stretches of this many records.
const STRETCH: u64 = 5000;
const MOST_STRETCHES: usize = 40;
/// How many records lie between two that belong together, at most. The longest run of code fits.
const REACH: u64 = 50_000;
/// A shorter word would be the start of some hash by chance.
const MIN_ID_CHARS: usize = 8;

pub struct Search<'a> {
    pub filter: Filter,
    /// Words that must all occur, in any case.
    pub text: &'a str,
    /// Wants only the calls that are folded into this one.
    pub parent: Option<&'a str>,
    pub teams: &'a Teams,
}

pub struct Found {
    pub seq: u64,
    pub event: Event,
    pub record: Value,
    /// Who gave its grant, if that was shortly before.
    pub approvers: Option<String>,
}

/// The few fields that place a record. An argument of the same name cannot pass for one.
#[derive(Deserialize)]
struct Labels {
    team: Option<String>,
    call: Option<String>,
    parent: Option<String>,
    verdict: Option<Verdict>,
}

impl Labels {
    fn of(line: &Line<'_>, teams: &Teams) -> Option<Self> {
        let labels: Self = serde_json::from_slice(line.bytes).ok()?;
        // The error of a policy quotes its file, which is about every team.
        let is_withheld = line.event == "policy" && !teams.may_see(None);
        (teams.may_see(labels.team.as_deref()) && !is_withheld).then_some(labels)
    }

    /// A call that code was allowed to make is shown only as part of that run.
    fn folded_into(&self) -> Option<&str> {
        self.parent.as_deref().filter(|_| self.verdict == Some(Verdict::Allow))
    }
}

impl Search<'_> {
    /// The newest matches among the records after `after` and up to `upto`, newest first. Unless
    /// those have all been looked at, also the `upto` with which to go on.
    pub fn page(
        &self,
        folder: &Path,
        after: u64,
        mut upto: u64,
    ) -> io::Result<(Vec<Found>, Option<u64>)> {
        let first = segments(folder)?.first().and_then(|file| first_seq(file));
        let after = after.max(first.unwrap_or(1).saturating_sub(1));
        let mut found = Vec::new();
        for _ in 0..MOST_STRETCHES {
            if upto <= after {
                break;
            }
            let from = upto.saturating_sub(STRETCH).max(after);
            found.extend(self.stretch(folder, from, upto)?);
            if let Some(beyond) = found.get(PAGE).map(|found| found.seq) {
                found.truncate(PAGE);
                return Ok((found, Some(beyond)));
            }
            upto = from;
        }
        Ok((found, (upto > after).then_some(upto)))
    }

    /// One more than a page at most, newest first.
    fn stretch(&self, folder: &Path, after: u64, upto: u64) -> io::Result<Vec<Found>> {
        let words: Vec<_> = self.text.split_whitespace().map(str::to_lowercase).collect();
        let mut sieve = Sieve::new(self.filter.clone());
        let folds = self.parent.is_some() || (words.is_empty() && sieve.takes_all());
        let is_in_view = |line: &Line<'_>| {
            Labels::of(line, self.teams).is_some_and(|it| !folds || it.folded_into() == self.parent)
        };
        let mut newest = VecDeque::new();
        Reader::after(folder, after).each_while(|line| {
            if line.seq <= upto
                && line.event != "outcome"
                && sieve.admits(line)
                && has_all(line, &words)
                && is_in_view(line)
            {
                newest.push_front((line.seq, line.bytes.to_vec()));
                newest.truncate(PAGE + 1);
            }
            Ok(line.seq < upto)
        })?;
        // A record that cannot be read shows as the chain's fault.
        let read = |(seq, bytes): (u64, Vec<u8>)| {
            let record: Value = serde_json::from_slice(&bytes).ok()?;
            let event = serde_json::from_slice(&bytes).ok()?;
            let grant = record.get("grant").and_then(Value::as_str);
            let approvers = grant.and_then(|grant| sieve.approver(grant)).map(str::to_owned);
            Some(Found { seq, event, record, approvers })
        };
        Ok(newest.into_iter().filter_map(read).collect())
    }
}

/// Looks at what people are shown of a record, and at the whole of a call's arguments and paths.
fn has_all(line: &Line<'_>, words: &[String]) -> bool {
    if words.is_empty() {
        return true;
    } else if is_plainly_without(line, words) {
        return false;
    }
    let Ok(event) = line.record().map(|record| record.event) else { return false };
    let mut texts = vec![Summary::for_people(&event).to_string()];
    let mut ids = Vec::new();
    if let Event::Decision(decision) = &event {
        texts.push(json!(decision.args).to_string());
        texts.extend(each(decision, path));
        texts.extend(each(decision, |act| act.program.known().cloned()));
        ids = each(decision, |act| act.sha256.known().cloned());
        ids.push(decision.call.clone());
    }
    let text = texts.join(" ").to_lowercase();
    let is_id =
        |word: &str| word.len() >= MIN_ID_CHARS && ids.iter().any(|id| id.starts_with(word));
    words.iter().all(|word| text.contains(word) || is_id(word))
}

/// Most records are allowed calls, whose words all stand in their line. So most need no parsing.
fn is_plainly_without(line: &Line<'_>, words: &[String]) -> bool {
    let has = |part: &str| memmem::find(line.bytes, part.as_bytes()).is_some();
    if line.event != "decision" || has(r#""verdict":"ask""#) || has(r#""verdict":"deny""#) {
        return false;
    }
    let lower = line.bytes.to_ascii_lowercase();
    let mut parts = words.iter().flat_map(|word| word.split(|c: char| !c.is_ascii_alphanumeric()));
    parts.any(|part| memmem::find(&lower, part.as_bytes()).is_none())
}

/// What has become of a call since some record.
#[derive(Default, Serialize)]
pub struct Progress {
    /// How many calls are folded into it.
    inner: u64,
    /// Set once it has ended.
    ms: Option<f64>,
    kind: Option<ErrorKind>,
}

/// Follows each of `calls` from the record whose number it comes with, but not beyond `last`.
pub fn progress(
    folder: &Path,
    teams: &Teams,
    mut calls: Vec<(u64, String)>,
    last: u64,
) -> io::Result<HashMap<String, Progress>> {
    /// Reading on through this many records is quicker than seeking.
    const NEAR: u64 = 500;

    let mut all = HashMap::<String, Progress>::new();
    calls.sort_by(|a, b| b.cmp(a));
    while let Some((from, call)) = calls.pop() {
        let (mut running, mut until) = (HashSet::from([call]), from + REACH);
        Reader::after(folder, from).each_while(|line| {
            while let Some((from, call)) = calls.pop_if(|(from, _)| *from < line.seq) {
                running.insert(call);
                until = from + REACH;
            }
            let labels = (line.seq <= last && !running.is_empty()).then(|| Labels::of(line, teams));
            if let Some(labels) = labels.flatten() {
                if let Some(run) = labels.folded_into().filter(|run| running.contains(*run)) {
                    all.entry(run.to_owned()).or_default().inner += 1;
                } else if line.event == "outcome"
                    && let Some(call) = labels.call.and_then(|call| running.take(&call))
                    && let Ok(Event::Outcome(outcome)) = line.record().map(|record| record.event)
                {
                    let progress = all.entry(call).or_default();
                    (progress.ms, progress.kind) = (Some(outcome.ms), outcome.kind);
                }
            }
            let is_next_near = calls.last().is_some_and(|(from, _)| *from < line.seq + NEAR);
            Ok(line.seq < last && (is_next_near || (!running.is_empty() && line.seq < until)))
        })?;
    }
    Ok(all)
}

/// The answer that has lately settled `question`.
pub fn last_word_on(folder: &Path, question: &str) -> io::Result<Option<ApprovalEvent>> {
    let mut found = None;
    Reader::after(folder, head(folder)?.seq.saturating_sub(REACH)).each(|line| {
        if line.event == "approval"
            && let Ok(Event::Approval(said)) = line.record().map(|record| record.event)
            && said.grant == question
            && said.settles()
        {
            found = Some(said);
        }
        Ok(())
    })?;
    Ok(found)
}
