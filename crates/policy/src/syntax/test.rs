//! `[[test]]`: a call, and what must become of it.

use serde_json::Value;

use super::clause::sha256;
use super::node::Node;
use super::{Fault, Spot};
use crate::{Args, Content, Verdict};

const KEYS: [&str; 11] = [
    "name", "tool", "args", "who", "server", "content", "sha256", "expect", "rule", "observed",
    "skipped",
];

/// The verdicts, and the errors with which a call can end before it has one.
const OUTCOMES: [&str; 7] =
    ["allow", "ask", "deny", "not_found", "bad_argument", "invalid_arguments", "too_large"];

#[derive(Clone, Debug)]
pub struct Test {
    pub spot: Spot,
    pub name: Option<String>,
    pub tool: String,
    pub args: Args,
    pub who: Option<String>,
    pub server: Option<String>,
    /// What to take a file's content and a script's hash to be, where no file is looked at.
    pub content: Option<Content>,
    pub sha256: Option<String>,
    pub expect: &'static str,
    pub rule: Option<String>,
    pub observed: Option<Verdict>,
    /// How many members of a folder or of `"*"` must be left out.
    pub skipped: Option<usize>,
}

impl Test {
    pub(super) fn read(node: Node<'_>) -> Result<Self, Fault> {
        let table = node.table(&KEYS)?;
        let args = table.optional("args", |node| match node.json()? {
            Value::Object(args) => Ok(args),
            _ => Err(node.expected("a table")),
        })?;
        let expect = table.required("expect", "\"deny\"")?;
        Ok(Self {
            spot: expect.spot(),
            name: table.string("name")?,
            tool: table.required("tool", "\"analyze_binary\"")?.text()?.to_owned(),
            args: args.unwrap_or_default(),
            who: table.string("who")?,
            server: table.string("server")?,
            content: table.optional("content", |node| node.choice("content", &Content::ALL))?,
            sha256: table.optional("sha256", |node| node.parse(sha256))?,
            expect: expect.choice("outcome", &OUTCOMES)?,
            rule: table.string("rule")?,
            observed: table.optional("observed", |node| node.choice("verdict", &Verdict::ALL))?,
            skipped: table.optional("skipped", Node::integer)?,
        })
    }
}
