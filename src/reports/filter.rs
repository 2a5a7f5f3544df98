//! Choosing records without parsing them.

use std::num::NonZeroUsize;

use globset::{Glob, GlobMatcher};
use guard::audit::Event;
use jiff::Timestamp;
use lru::LruCache;
use memchr::memmem;
use policy::{Verdict, glob_size};
use serde::Deserialize;

use super::Line;
use super::read::Text;
use crate::config::period::Period;

/// How many unfinished calls, and how many grants, a reader keeps in mind.
pub(super) const REMEMBERED: NonZeroUsize = NonZeroUsize::MIN.saturating_add(1 << 14);

/// Which calls to look at. Flags combine with "and", and repeats of one flag with "or".
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Filters")]
pub struct Filter {
    /// From this time on: `2h`, `yesterday`, `last tuesday`, `2026-03-17 14:30`
    #[arg(long, value_name = "WHEN", value_parser = Period::parse)]
    since: Option<Period>,
    /// Up to this time, or to the end of this day
    #[arg(long, value_name = "WHEN", value_parser = Period::parse)]
    until: Option<Period>,
    /// On this day
    #[arg(long, value_name = "DAY", value_parser = whole_day, conflicts_with_all = ["since", "until"])]
    on: Option<Period>,
    /// By this caller or approver; names may be globs
    #[arg(id = "by", long = "who", value_name = "NAME", value_parser = Name::parse)]
    who: Vec<Name>,
    /// In this team
    #[arg(long, value_name = "TEAM", value_parser = Name::parse)]
    team: Vec<Name>,
    /// Of this tool
    #[arg(long, value_name = "NAME", value_parser = Name::parse)]
    tool: Vec<Name>,
    /// On this program
    #[arg(long, value_name = "NAME", value_parser = Name::parse)]
    program: Vec<Name>,
    /// With this verdict: `allow`, `ask` or `deny`
    #[arg(long, value_parser = verdict, value_delimiter = ',')]
    verdict: Vec<Name>,
}

#[derive(Clone, Debug)]
struct Name {
    exact: String,
    glob: Option<GlobMatcher>,
}

impl Name {
    /// What is no valid glob can still be a name.
    fn parse(text: &str) -> Result<Self, std::convert::Infallible> {
        let is_glob = text.contains(['*', '?', '[', '{']) && glob_size::check(text).is_ok();
        let glob = is_glob.then(|| Glob::new(text).ok()).flatten();
        Ok(Self { exact: text.to_owned(), glob: glob.map(|glob| glob.compile_matcher()) })
    }

    fn is(&self, name: &str) -> bool {
        self.exact == name || self.glob.as_ref().is_some_and(|glob| glob.is_match(name))
    }
}

fn whole_day(text: &str) -> Result<Period, &'static str> {
    let day = Period::parse(text).ok().filter(|period| period.start < period.end);
    day.ok_or("write a day such as `today`, `last tuesday` or `2026-03-17`")
}

fn verdict(text: &str) -> Result<Name, &'static str> {
    let exact = Verdict::ALL.iter().map(Verdict::to_string).find(|name| name == text);
    exact.map(|exact| Name { exact, glob: None }).ok_or("a verdict is `allow`, `ask` or `deny`")
}

/// Whether no names are wanted, or `found` gives one that is.
fn among<T: AsRef<str>>(wanted: &[Name], found: impl FnOnce() -> Option<T>) -> bool {
    wanted.is_empty() || found().is_some_and(|found| wanted.iter().any(|w| w.is(found.as_ref())))
}

impl Filter {
    /// From the fields of a form, which mean what the flags do. An empty one sets no condition.
    pub fn from_fields(
        [since, until]: [&str; 2],
        [who, program, said]: [&str; 3],
    ) -> Result<Self, &'static str> {
        fn given(text: &str) -> Option<&str> {
            Some(text.trim()).filter(|text| !text.is_empty())
        }
        let names = |text| Vec::from_iter(given(text).into_iter().flat_map(Name::parse));
        // As it is shown, a team's caller is `team/name`. A provider's names start with `oidc:`.
        let in_team = who.split_once('/').filter(|(team, _)| !team.contains(':'));
        let (team, who) = in_team.unwrap_or(("", who));
        let filter = Self {
            since: given(since).map(Period::parse).transpose()?,
            until: given(until).map(Period::parse).transpose()?,
            who: names(who),
            team: names(team),
            program: names(program),
            verdict: given(said).map(verdict).into_iter().collect::<Result<_, _>>()?,
            ..Self::default()
        };
        match filter.start().zip(filter.end()) {
            Some((start, end)) if start >= end => Err("the start must be earlier than the end"),
            _ => Ok(filter),
        }
    }

    pub fn start(&self) -> Option<Timestamp> {
        self.on.or(self.since).map(|period| period.start)
    }

    pub fn end(&self) -> Option<Timestamp> {
        self.on.or(self.until).map(|period| period.end)
    }

    /// The conditions other than time, as they were typed.
    pub fn conditions(&self) -> Vec<String> {
        let Self { who, team, tool, program, verdict, .. } = self;
        let flags = [
            ("who", who),
            ("team", team),
            ("tool", tool),
            ("program", program),
            ("verdict", verdict),
        ];
        let typed =
            flags.into_iter().flat_map(|(flag, names)| names.iter().map(move |n| (flag, n)));
        typed.map(|(flag, name)| format!("--{flag} {}", name.exact)).collect()
    }

    fn has_program(&self, line: &Line<'_>) -> bool {
        #[derive(Deserialize)]
        struct Acts<'a> {
            #[serde(borrow)]
            acts: Vec<OnProgram<'a>>,
        }
        #[derive(Deserialize)]
        struct OnProgram<'a> {
            #[serde(borrow)]
            program: Option<Text<'a>>,
        }

        const KEY: &str = r#""program":"#;
        let is_mentioned = memmem::find_iter(line.bytes, KEY)
            .any(|at| among(&self.program, || line.string_at(at + KEY.len())));
        // An argument may merely be called `program`, so the acts have the last word.
        let is_wanted = |act: OnProgram<'_>| among(&self.program, || Some(act.program?.0));
        is_mentioned
            && serde_json::from_slice(line.bytes)
                .is_ok_and(|Acts { acts }| acts.into_iter().any(is_wanted))
    }
}

/// A filter at work. A chosen decision brings its approval and its outcome along.
pub struct Sieve {
    filter: Filter,
    takes_all: bool,
    start: Option<String>,
    end: Option<String>,
    unfinished: LruCache<String, ()>,
    /// An answer can come after its call has given up.
    asked: LruCache<String, ()>,
    approvers: LruCache<String, String>,
}

impl Sieve {
    pub fn new(filter: Filter) -> Self {
        let as_logged = |time: Timestamp| format!("{time:.6}");
        let (start, end) = (filter.start().map(as_logged), filter.end().map(as_logged));
        Self {
            takes_all: start.is_none() && end.is_none() && filter.conditions().is_empty(),
            filter,
            start,
            end,
            unfinished: LruCache::new(REMEMBERED),
            asked: LruCache::new(REMEMBERED),
            approvers: LruCache::new(REMEMBERED),
        }
    }

    pub(super) fn takes_all(&self) -> bool {
        self.takes_all
    }

    /// Must see every line, in order.
    pub fn admits(&mut self, line: &Line<'_>) -> bool {
        let call = || line.early(r#","call":"#).unwrap_or_default();
        match line.event {
            "approval" => {
                let approver = line.early(r#","approver":"#).unwrap_or_default();
                if let Ok(Event::Approval(said)) = line.record().map(|record| record.event)
                    && said.settles()
                {
                    self.approvers.put(said.grant.clone(), said.approvers());
                }
                self.asked.contains(&*call()) || self.admits_other(line, Some(&approver))
            }
            _ if self.takes_all => true,
            "decision" => {
                let Filter { who, tool, program, verdict, .. } = &self.filter;
                let said = || line.late(r#","verdict":"#);
                let is_chosen = self.is_in_time(line)
                    && among(who, || line.early(r#","who":"#))
                    && among(&self.filter.team, || line.team())
                    && among(tool, || line.early(r#","tool":"#))
                    && among(verdict, said)
                    && (program.is_empty() || self.filter.has_program(line));
                if is_chosen {
                    self.unfinished.put(call().into_owned(), ());
                    if said().as_deref() == Some("ask") {
                        self.asked.put(call().into_owned(), ());
                    }
                }
                is_chosen
            }
            "outcome" => !self.unfinished.is_empty() && self.unfinished.pop(&*call()).is_some(),
            _ => self.admits_other(line, None),
        }
    }

    /// Who gave `grant`, even in a record that was not chosen.
    pub fn approver(&self, grant: &str) -> Option<&str> {
        self.approvers.peek(grant).map(String::as_str)
    }

    fn admits_other(&self, line: &Line<'_>, approver: Option<&str>) -> bool {
        let Filter { who, tool, program, verdict, .. } = &self.filter;
        self.is_in_time(line)
            && program.is_empty()
            && verdict.is_empty()
            && among(&self.filter.team, || line.team())
            && among(tool, || line.early(r#","tool":"#))
            && (among(who, || line.early(r#","who":"#)) || among(who, || approver))
    }

    fn is_in_time(&self, line: &Line<'_>) -> bool {
        self.start.as_deref().is_none_or(|start| line.time >= start)
            && self.end.as_deref().is_none_or(|end| line.time < end)
    }
}

#[cfg(test)]
mod tests {
    use super::Name;

    #[test]
    fn a_glob_that_is_too_deep_is_only_a_name() {
        let deep = format!("{}b{}", "{a,".repeat(300), "}".repeat(300));
        let Ok(name) = Name::parse(&deep);
        assert!(name.is(&deep) && !name.is("a"));
    }
}
