//! `[[test]]`: a call, and what must become of it.

use std::time::Duration;

use serde_json::Value;

use super::clause::{duration, sha256};
use super::node::{Node, Table};
use super::{Fault, Spot};
use crate::{Args, Content, Verdict};

const CALL_KEYS: [&str; 8] =
    ["tool", "args", "who", "team", "server", "content", "sha256", "origin"];
const KEYS: [&str; 6] = ["name", "before", "expect", "rule", "observed", "skipped"];

/// The verdicts, and the errors with which a call can end before it has one.
const OUTCOMES: [&str; 7] =
    ["allow", "ask", "deny", "not_found", "bad_argument", "invalid_arguments", "too_large"];

#[derive(Clone, Debug)]
pub struct Test {
    pub spot: Spot,
    pub name: Option<String>,
    pub call: TestCall,
    /// The calls that come first, each with how long ago it was made.
    pub before: Vec<(TestCall, Duration)>,
    pub expect: &'static str,
    pub rule: Option<String>,
    pub observed: Option<Verdict>,
    /// How many members of a folder or of `"*"` must be left out.
    pub skipped: Option<usize>,
}

#[derive(Clone, Debug)]
pub struct TestCall {
    pub tool: String,
    pub args: Args,
    pub who: Option<String>,
    pub team: Option<String>,
    pub server: Option<String>,
    /// What to take a file's content and a script's hash to be, where no file is looked at.
    pub content: Option<Content>,
    pub sha256: Option<String>,
    /// Where to take its programs to have come from, where there is no project.
    pub origins: Vec<String>,
}

impl Test {
    pub(super) fn read(node: Node<'_>) -> Result<Self, Fault> {
        let table = node.table(&[&KEYS[..], &CALL_KEYS].concat())?;
        let expect = table.required("expect", "\"deny\"")?;
        let call = TestCall::read(table)?;
        let earlier = |node: Node<'_>| {
            let table = node.table(&[&CALL_KEYS[..], &["ago"]].concat())?;
            let mut earlier = TestCall::read(table)?;
            earlier.who = earlier.who.or(call.who.clone());
            earlier.team = earlier.team.or(call.team.clone());
            Ok((earlier, table.optional("ago", |node| node.parse(duration))?.unwrap_or_default()))
        };
        Ok(Self {
            spot: expect.spot(),
            name: table.string("name")?,
            before: table.list("before", earlier)?,
            call,
            expect: expect.choice("outcome", &OUTCOMES)?,
            rule: table.string("rule")?,
            observed: table.optional("observed", |node| node.choice("verdict", &Verdict::ALL))?,
            skipped: table.optional("skipped", Node::integer)?,
        })
    }
}

impl TestCall {
    fn read(table: Table<'_>) -> Result<Self, Fault> {
        let args = table.optional("args", |node| match node.json()? {
            Value::Object(args) => Ok(args),
            _ => Err(node.expected("a table")),
        })?;
        Ok(Self {
            tool: table.required("tool", "\"analyze_binary\"")?.text()?.to_owned(),
            args: args.unwrap_or_default(),
            who: table.string("who")?,
            team: table.string("team")?,
            server: table.string("server")?,
            content: table.optional("content", |node| node.choice("content", &Content::ALL))?,
            sha256: table.optional("sha256", |node| node.parse(sha256))?,
            origins: table.list("origin", |node| Ok(node.text()?.to_owned()))?,
        })
    }
}
