//! One call's changes to one program.

use guard::call::Caller;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::project::edits;
use crate::project::undo::Undo;

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Record {
    pub v: u32,
    pub call: String,
    /// The call whose code made this one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    pub time: Timestamp,
    pub who: String,
    pub client: Option<String>,
    pub connection: Option<String>,
    pub tool: String,
    /// The program's revisions. A gap between two records is a change made with another tool.
    pub before: Option<String>,
    pub after: Option<String>,
    /// Whether the call was acknowledged on this record alone, before Ghidra had saved it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub journaled: bool,
    pub steps: Vec<Step>,
    /// For a restore: each step that it took back, as its call and its number.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub undoes: Vec<(String, usize)>,
    /// For the restore of a restore: that one's call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reverts: Option<String>,
    pub base: Option<Base>,
}

/// The record of a change that has begun, and of which it is not known whether it was made.
#[derive(Deserialize, Serialize)]
pub struct Intent {
    #[serde(flatten)]
    pub record: Record,
    /// Whether the program's file names the call, once it has the change.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub leaves_receipt: bool,
}

/// What an op that changes a program answers.
#[derive(Deserialize)]
pub struct Written<T> {
    pub result: T,
    pub before: Option<String>,
    pub after: Option<String>,
    /// Whether the program's file lacks edits, of this op or of earlier ones.
    pub is_unsaved: bool,
}

/// The snapshot from which nothing but edits has led to a record.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Base {
    pub call: String,
    pub steps: usize,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Step {
    /// Its edit's `index` in the batch. Earlier releases did not record it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub index: Option<usize>,
    /// As the engine can make it again. For what is no edit, only a `kind`.
    pub edit: Value,
    pub detail: String,
    /// The image base at the time.
    pub base: Option<String>,
    pub changes: Vec<Change>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Change {
    pub subject: String,
    pub place: String,
    pub field: String,
    pub before: Value,
    pub after: Value,
}

impl Record {
    pub const VERSION: u32 = 1;

    pub fn new(call: &str, caller: &Caller, tool: &str) -> Self {
        Self {
            v: Self::VERSION,
            call: call.to_owned(),
            parent: caller.parent_call(),
            time: Timestamp::now(),
            who: caller.who.clone(),
            client: caller.client.clone(),
            connection: caller.connection.clone(),
            tool: tool.to_owned(),
            before: None,
            after: None,
            journaled: false,
            steps: Vec::new(),
            undoes: Vec::new(),
            reverts: None,
            base: None,
        }
    }

    /// Agents on one machine often share a name, so their labels and connections count too.
    pub fn is_by(&self, caller: &Caller) -> bool {
        (&self.who, &self.client, &self.connection)
            == (&caller.who, &caller.client, &caller.connection)
    }

    /// Whether it is of that call, or of that call's code.
    pub fn belongs_to(&self, call: &str) -> bool {
        self.call == call || self.parent.as_deref() == Some(call)
    }

    pub fn is_restore(&self) -> bool {
        !self.undoes.is_empty() || self.reverts.is_some()
    }

    /// What it takes to undo one of its steps without a trace. An edit that is journaled has added
    /// no type, which is all that renaming a variable could leave behind.
    pub fn undo(&self, step: &Step) -> Undo {
        if self.journaled && step.kind() == "rename_variable" { Undo::Exact } else { step.undo() }
    }

    /// A first import has nothing to go back to.
    pub fn can_be_undone(&self) -> bool {
        !self.is_restore() && self.before.is_some()
    }
}

impl Step {
    /// Something done to the program as a whole.
    pub fn whole(kind: &str, detail: String) -> Self {
        Self { index: None, edit: json!({"kind": kind}), detail, base: None, changes: Vec::new() }
    }

    /// What callers know the `nth` step of a record by.
    pub fn number(&self, nth: usize) -> usize {
        self.index.unwrap_or(nth)
    }

    pub fn kind(&self) -> &str {
        self.edit.get("kind").and_then(Value::as_str).unwrap_or_default()
    }

    pub fn undo(&self) -> Undo {
        undo_of(self.kind())
    }

    /// The others are there to make the edit again, or to tell that it has touched a type.
    pub fn real_changes(&self) -> impl Iterator<Item = &Change> {
        self.changes.iter().filter(|change| change.before != change.after)
    }
}

impl Change {
    pub fn field(&self) -> [&str; 3] {
        [&self.subject, &self.place, &self.field]
    }

    /// Whether the old value lacks a local or a parameter that the new one has.
    pub fn stores_a_variable(&self) -> bool {
        let parameters = |signature: &Value| signature.get("parameters")?.as_array().map(Vec::len);
        self.before.is_null() || parameters(&self.before) < parameters(&self.after)
    }
}

/// `kind` is that of an edit, or of something done to a program as a whole.
pub fn undo_of(kind: &str) -> Undo {
    match kind {
        "script" | "reanalyze" | "restore" => Undo::Opaque,
        "import" | "delete" => Undo::Replaced,
        edit => edits::undo_of(edit).unwrap_or(Undo::Replay),
    }
}

/// Ghidra's id of a program's file, with which each of its revisions begins.
pub fn file_of(revision: &str) -> &str {
    revision.rsplit_once('-').map_or(revision, |(file, _)| file)
}
