//! Conditions as written.

use std::time::Duration;

use regex::RegexBuilder;
use serde_json::Value;

use super::node::{Node, Table};
use super::{Fault, Spotted};
use crate::args::ArgTest;
use crate::name_glob::NameGlob;
use crate::{Content, Effect, Pattern};

/// In the order in which they are tested, cheapest first.
pub(super) const CONDITION_KEYS: [&str; 13] = [
    "tool", "who", "team", "server", "program", "path", "not_path", "effect", "origin", "content",
    "script", "args", "after",
];

const USUAL_WITHIN: Duration = Duration::from_hours(24);

/// The acts that a rule or a limit is about.
#[derive(Clone, Debug)]
pub struct Selection {
    /// All must hold.
    pub when: Vec<Clause>,
    /// The rule does not apply where all clauses of one exception hold.
    pub except: Vec<Vec<Clause>>,
}

/// One key of a rule. It holds when one item of its list does.
#[derive(Clone, Debug)]
pub enum Clause {
    Tool(Vec<Spotted<NameGlob>>),
    Who(Vec<NameGlob>),
    Team(Vec<NameGlob>),
    Server(Vec<NameGlob>),
    Program(Vec<NameGlob>),
    Path(Vec<PathItem>),
    /// Holds when the act has a path, and no item matches it.
    NotPath(Vec<PathItem>),
    Origin(Vec<PathItem>),
    After(Vec<After>),
    Effect(Vec<Effect>),
    Content(Vec<Content>),
    Script {
        names: Vec<NameGlob>,
        hashes: Vec<String>,
    },
    Arg {
        name: Spotted<String>,
        any_of: Vec<ArgTest>,
    },
}

/// An act that the same caller was allowed earlier.
#[derive(Clone, Debug)]
pub struct After {
    pub selection: Selection,
    pub within: Duration,
}

#[derive(Clone, Debug)]
pub enum PathItem {
    Pattern(Pattern),
    /// A set's name, without the `@`.
    Set(Spotted<String>),
}

impl Clause {
    pub fn is_empty(&self) -> bool {
        match self {
            Self::Tool(items) => items.is_empty(),
            Self::Who(items) | Self::Team(items) | Self::Server(items) | Self::Program(items) => {
                items.is_empty()
            }
            Self::Path(items) | Self::Origin(items) => items.is_empty(),
            Self::After(items) => items.is_empty(),
            Self::NotPath(_) => false,
            Self::Effect(items) => items.is_empty(),
            Self::Content(items) => items.is_empty(),
            Self::Script { names, hashes } => names.is_empty() && hashes.is_empty(),
            Self::Arg { any_of, .. } => any_of.is_empty(),
        }
    }
}

impl Selection {
    /// Those of the exceptions too.
    pub fn clauses(&self) -> impl Iterator<Item = &Clause> {
        self.when.iter().chain(self.except.iter().flatten())
    }

    pub fn afters(&self) -> impl Iterator<Item = &After> {
        self.clauses().flat_map(|clause| match clause {
            Clause::After(afters) => afters.as_slice(),
            _ => &[],
        })
    }

    pub(crate) fn of_paths(paths: &[Pattern], except: &[Pattern]) -> Self {
        let clause =
            |all: &[Pattern]| Clause::Path(all.iter().cloned().map(PathItem::Pattern).collect());
        Self { when: vec![clause(paths)], except: vec![vec![clause(except)]] }
    }

    pub(super) fn read(rule: Table<'_>) -> Result<Self, Fault> {
        Ok(Self {
            when: clauses(rule)?,
            except: rule.list("except", |node| clauses(node.table(&CONDITION_KEYS)?))?,
        })
    }
}

fn clauses(table: Table<'_>) -> Result<Vec<Clause>, Fault> {
    let glob = |node: Node<'_>| node.parse(NameGlob::parse);
    let mut clauses = Vec::new();
    for key in CONDITION_KEYS {
        let Some(node) = table.get(key) else { continue };
        match key {
            "tool" => clauses.push(Clause::Tool(node.each(|node| Ok(node.spotted(glob(node)?)))?)),
            "who" => clauses.push(Clause::Who(node.each(glob)?)),
            "team" => clauses.push(Clause::Team(node.each(team)?)),
            "server" => clauses.push(Clause::Server(node.each(glob)?)),
            "program" => clauses.push(Clause::Program(node.each(glob)?)),
            "path" => clauses.push(Clause::Path(node.each(path_item)?)),
            "not_path" => clauses.push(Clause::NotPath(node.each(path_item)?)),
            "origin" => clauses.push(Clause::Origin(node.each(path_item)?)),
            "after" => clauses.push(Clause::After(node.each(after)?)),
            "effect" => clauses.push(Clause::Effect(node.each(|n| n.choice(key, &Effect::ALL))?)),
            "content" => {
                clauses.push(Clause::Content(node.each(|n| n.choice(key, &Content::ALL))?))
            }
            "script" => clauses.push(script(node)?),
            _ => {
                let help = "name the argument, as in `args.force = true`";
                let args = node.any_table().ok_or_else(|| node.expected("a table").help(help))?;
                arguments(args, "", &mut clauses)?;
            }
        }
    }
    Ok(clauses)
}

/// A deny on `Red` would load, and never hold.
fn team(node: Node<'_>) -> Result<NameGlob, Fault> {
    node.parse(|text| match text.contains(char::is_uppercase) {
        true => Err("no team has a capital in its name".to_owned()),
        false => NameGlob::parse(text),
    })
}

fn after(node: Node<'_>) -> Result<After, Fault> {
    let table = node.table(&[&CONDITION_KEYS[..], &["except", "within"]].concat())?;
    let selection = Selection::read(table)?;
    if selection.afters().next().is_some() {
        return Err(node.spot().fault("an `after` cannot hold another"));
    }
    let within = table.optional("within", |node| node.parse(duration))?;
    Ok(After { selection, within: within.unwrap_or(USUAL_WITHIN) })
}

pub(super) fn duration(text: &str) -> Result<Duration, String> {
    let days = jiff::SpanRelativeTo::days_are_24_hours();
    let parsed = text.parse::<jiff::Span>().and_then(|span| span.to_duration(days));
    let parsed = parsed.ok().and_then(|duration| duration.try_into().ok());
    parsed.ok_or_else(|| "a duration is written like `25s`, `2m`, `8h` or `7d`".into())
}

pub(super) fn path_item(node: Node<'_>) -> Result<PathItem, Fault> {
    match node.text()?.strip_prefix('@') {
        Some(set) => Ok(PathItem::Set(node.spotted(set.to_owned()))),
        None => node.parse(Pattern::parse).map(PathItem::Pattern),
    }
}

pub(super) fn sha256(text: &str) -> Result<String, String> {
    let is_whole = text.len() == 64 && text.bytes().all(|digit| digit.is_ascii_hexdigit());
    let help = "a SHA-256 has 64 hex digits, as `sha256sum` prints them";
    is_whole.then(|| text.to_ascii_lowercase()).ok_or_else(|| help.to_owned())
}

fn script(node: Node<'_>) -> Result<Clause, Fault> {
    let (mut names, mut hashes) = (Vec::new(), Vec::new());
    node.each(|item| {
        item.parse(|text| {
            match text.split_once(':') {
                Some((mark, hash)) if mark.eq_ignore_ascii_case("sha256") => {
                    hashes.push(sha256(hash)?)
                }
                _ if text.contains([':', '/']) => {
                    return Err("a script is a bare name or `sha256:HEX`".to_owned());
                }
                // A call may leave out `.java`, so a rule may too.
                _ if !text.contains('.') => names.push(NameGlob::parse(&format!("{text}.*"))?),
                _ => names.push(NameGlob::parse(text)?),
            }
            Ok(())
        })
    })?;
    Ok(Clause::Script { names, hashes })
}

const TEST_KEYS: [&str; 3] = ["regex", "min", "max"];

/// `args."edits.kind"` and `args.edits.kind` mean the same.
fn arguments(table: Table<'_>, prefix: &str, clauses: &mut Vec<Clause>) -> Result<(), Fault> {
    for (mut name, node) in table.entries() {
        name.value.insert_str(0, prefix);
        let is_test = |inner: &Table<'_>| {
            inner.entries().next().is_none() || TEST_KEYS.iter().any(|key| inner.get(key).is_some())
        };
        match node.any_table().filter(|inner| !is_test(inner)) {
            Some(inner) => arguments(inner, &format!("{}.", name.value), clauses)?,
            None => clauses.push(Clause::Arg { name, any_of: node.each(arg_test)? }),
        }
    }
    Ok(())
}

fn arg_test(node: Node<'_>) -> Result<ArgTest, Fault> {
    let glob =
        |text: &str| NameGlob::parse(text).map(ArgTest::Glob).map_err(|why| node.spot().fault(why));
    match node.json()? {
        Value::String(text) => glob(&text),
        Value::Number(number) if number.is_i64() => {
            node.integer().map(|only| ArgTest::Range(only..=only))
        }
        value @ (Value::Bool(_) | Value::Number(_)) => glob(&value.to_string()),
        _ => regex_or_range(node.table(&TEST_KEYS)?),
    }
}

fn regex_or_range(table: Table<'_>) -> Result<ArgTest, Fault> {
    let (min, max) = (table.optional("min", Node::integer)?, table.optional("max", Node::integer)?);
    let range = min.unwrap_or(i128::MIN)..=max.unwrap_or(i128::MAX);
    match (table.get("regex"), min.or(max)) {
        (Some(regex), None) => regex.parse(|text| {
            let regex = RegexBuilder::new(text).size_limit(1 << 20).build();
            regex.map(ArgTest::Regex).map_err(|error| {
                let error = error.to_string();
                let cause = error.rsplit("error: ").next().unwrap_or_default();
                format!("invalid regex: {cause}")
            })
        }),
        (None, Some(_)) if range.is_empty() => Err(table.node.spot().fault("`min` is above `max`")),
        (None, Some(_)) => Ok(ArgTest::Range(range)),
        _ => Err(table.node.spot().fault("give either `regex`, or `min` and `max`")),
    }
}
