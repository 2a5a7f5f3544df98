//! From a policy's text to its [`Document`].

use std::collections::HashSet;
use std::path::PathBuf;

use super::clause::{CONDITION_KEYS, duration, path_item};
use super::node::{Node, Table};
use super::{Document, Fault, Mode, PathSet, Rule, Selection, Source, Test};
use crate::name_glob::NameGlob;
use crate::text::quoted;
use crate::{Citation, Count, Panel, Per, Rate, Tables, Verdict};

const VERSION: u32 = 1;

const KEYS: [&str; 14] = [
    "version", "extends", "default", "mode", "paths", "allow", "ask", "deny", "limit", "test",
    "approval", "output", "sandbox", "upstream",
];

impl Document {
    /// `further_keys` are allowed at the top of the file, and left to the caller.
    pub fn read(source: Source, further_keys: &[&str]) -> Result<Self, Fault> {
        source.read(|root| Self::from_root(root, further_keys))
    }

    fn from_root(root: Node<'_>, further_keys: &[&str]) -> Result<Self, Fault> {
        // First, since a newer version may have keys that this one does not know.
        root.any_table().and_then(|top| top.get("version")).map(version).transpose()?;
        let top = root.table(&[&KEYS, further_keys].concat())?;
        top.required("version", "1")?;

        let mut rules = Vec::new();
        for verdict in Verdict::ALL {
            let key = verdict.to_string();
            let own: &[&str] = if verdict == Verdict::Ask { &["approvers", "quorum"] } else { &[] };
            rules.extend(top.list(&key, |node| Ok((verdict, rule(node, &key, own)?.0)))?);
        }
        rules.sort_by_key(|(_, rule)| rule.spot.span.start);
        let limits = top.list("limit", |node| {
            let (rule, table) = rule(node, "limit", &["rate", "count", "per"])?;
            Ok((rate(table)?, rule))
        })?;
        distinct_names(rules.iter().map(|(_, rule)| rule))?;
        distinct_names(limits.iter().map(|(_, rule)| rule))?;

        Ok(Self {
            extends: top.optional("extends", |node| Ok(node.spotted(node.text()?.to_owned())))?,
            default: top
                .optional("default", |n| Ok(n.spotted(n.choice("verdict", &Verdict::ALL)?)))?,
            mode: top
                .optional("mode", |node| node.choice("mode", &[Mode::Enforce, Mode::Observe]))?,
            sets: top.optional("paths", sets)?.unwrap_or_default(),
            rules,
            limits,
            tests: top.list("test", Test::read)?,
            tables: tables(top)?,
            keys: top.entries().map(|(key, _)| key).collect(),
        })
    }
}

fn version(node: Node<'_>) -> Result<(), Fault> {
    match node.integer::<u32>()? {
        VERSION => Ok(()),
        0 => Err(node.spot().fault("there is no version 0").help("write `version = 1`")),
        newer => Err(node
            .spot()
            .fault(format!("version {newer} is for a newer ghidra-guard"))
            .help(format!("this one reads version {VERSION}; upgrade it"))),
    }
}

fn rule<'a>(node: Node<'a>, kind: &str, keys: &[&str]) -> Result<(Rule, Table<'a>), Fault> {
    let table = node.table(&[&CONDITION_KEYS[..], &["name", "why", "except"], keys].concat())?;
    let name = table.optional("name", |node| {
        node.parse(|name| match name {
            "" => Err("a name cannot be empty".to_owned()),
            Citation::DEFAULT | Citation::GUARD_FILES | Citation::UNRESOLVABLE => {
                Err(format!("the name `{name}` is taken by a built-in rule"))
            }
            _ => Ok(name.to_owned()),
        })
    })?;
    let spot = node.spot();
    // The file is part of it, so that a nameless rule never replaces an inherited one.
    let name = name.unwrap_or_else(|| format!("{kind} at {}:{}", spot.file(), spot.line()));
    let (why, selection) = (table.string("why")?, Selection::read(table)?);
    let panel =
        Panel::new(table.optional("approvers", approvers)?, table.optional("quorum", quorum)?);
    Ok((Rule { name, spot, why, selection, panel }, table))
}

fn approvers(node: Node<'_>) -> Result<Vec<String>, Fault> {
    let globs = node.each(|item| Ok(item.parse(NameGlob::parse)?.glob().to_owned()))?;
    if globs.is_empty() || globs.iter().any(String::is_empty) {
        let help = "name them, as in `approvers = [\"sec-*\"]`, or leave the key out";
        return Err(node.spot().fault("an empty name or list names no one").help(help));
    }
    Ok(globs)
}

fn quorum(node: Node<'_>) -> Result<usize, Fault> {
    let count = node.integer().ok().filter(|count| (1..=100).contains(count));
    count.ok_or_else(|| node.spot().fault("a quorum is a number of approvers, from 1 to 100"))
}

fn distinct_names<'a>(mut rules: impl Iterator<Item = &'a Rule>) -> Result<(), Fault> {
    let mut names = HashSet::new();
    match rules.find(|rule| !names.insert(&rule.name)) {
        Some(second) => Err(second
            .spot
            .fault(format!("two rules are named {}", quoted(&second.name)))
            .help("refusals and the log cite a rule by its name, so give each its own")),
        None => Ok(()),
    }
}

fn sets(node: Node<'_>) -> Result<Vec<PathSet>, Fault> {
    let table = node.any_table().ok_or_else(|| node.expected("a table"))?;
    let set = |(name, items): (super::Spotted<String>, Node<'_>)| match name.value.as_str() {
        PathSet::SECRETS | PathSet::WORKSPACE => Err(name
            .spot
            .fault(format!("`@{}` is built in and cannot be redefined", name.value))
            .help(format!("make a set that includes it: `mine = [\"@{}\", ...]`", name.value))),
        _ => Ok(PathSet { name: name.value, items: items.each(path_item)? }),
    };
    table.entries().map(set).collect()
}

fn rate(limit: Table<'_>) -> Result<Rate, Fault> {
    let counts = [Count::Calls, Count::Files, Count::Bytes];
    let count = limit.optional("count", |node| node.choice("thing to count", &counts))?;
    let per =
        limit.optional("per", |node| node.choice("value for `per`", &[Per::Who, Per::Team]))?;
    let rate = limit.required("rate", "\"10/min\"")?;
    rate.parse(|text| Rate::parse(text, count.unwrap_or_default(), per.unwrap_or_default()))
}

fn tables(top: Table<'_>) -> Result<Tables, Fault> {
    let mut tables = Tables::default();
    let keys = ["via", "self", "wait", "approvers", "quorum"];
    if let Some(approval) = top.optional("approval", |node| node.table(&keys))? {
        let way = |node: Node<'_>| node.choice("way to approve", &["elicitation", "queue"]);
        let via = approval.optional("via", |node| node.each(way))?;
        tables.via_elicitation = via.as_ref().map(|via| via.contains(&"elicitation"));
        tables.via_queue = via.as_ref().map(|via| via.contains(&"queue"));
        tables.self_approval = approval.optional("self", Node::boolean)?;
        tables.approvers = approval.optional("approvers", approvers)?;
        tables.quorum = approval.optional("quorum", quorum)?;
        tables.wait = approval.optional("wait", |node| node.parse(duration))?;
    }
    if let Some(output) = top.optional("output", |node| node.table(&["max_chars", "redact"]))? {
        tables.max_chars = output.optional("max_chars", |node| match node.integer()? {
            ..1000 => Err(node.spot().fault("no useful result fits in under 1000 characters")),
            chars => Ok(chars),
        })?;
        tables.redact = output.optional("redact", Node::boolean)?;
    }
    if let Some(sandbox) = top.optional("sandbox", |n| n.table(&["read", "write", "required"]))? {
        let folders = |node: Node<'_>| node.each(|item| item.parse(folder));
        tables.sandbox_read = sandbox.optional("read", folders)?;
        tables.sandbox_write = sandbox.optional("write", folders)?;
        tables.sandbox_required = sandbox.optional("required", Node::boolean)?;
    }
    if let Some(upstream) = top.optional("upstream", |node| node.table(&["relay"]))? {
        let kind = |node: Node<'_>| node.choice("request", &["elicitation", "sampling", "roots"]);
        tables.relay = upstream.optional("relay", |node| node.each(kind))?;
    }
    Ok(tables)
}

fn folder(text: &str) -> Result<PathBuf, String> {
    let is_anchored =
        matches!(text.split('/').next(), Some("" | "~" | "." | "..")) && !text.is_empty();
    if is_anchored && !text.contains(['*', '?']) {
        Ok(text.into())
    } else {
        Err("a sandbox folder starts with `/`, `~/` or `./`, and has no wildcards".into())
    }
}
