//! What is declared about an argument.

use policy::Effect;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// What an argument means to the guard. The role decides, never how a value looks: a comment that
/// mentions `~/.ssh` is text.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// A name, address, pattern, number or switch. It is never opened or run.
    Plain,
    /// The name of a program in the project.
    Program,
    /// Like `Program`, but `"*"` or no value at all stands for every program.
    Programs,
    /// The name that an import is to give its program.
    ProgramName,
    /// A host file to read.
    File,
    /// Host files to read, or folders of them.
    FilesOrFolders,
    /// What to read in place of the `File`, which is a container.
    Member,
    /// A host file to write.
    Destination,
    /// Strings that a script, an analyzer or an unknown tool may take for paths.
    Guessed,
    ScriptName,
    /// The source of a script.
    Code,
    /// Code whose only way out is calls of tools.
    Python,
    UploadName,
    UploadContent,
    /// A list of edits, each of one of [`Param::edit_kinds`].
    Edits,
    /// When true, what is in the way gets replaced.
    Replace,
    /// When false, a folder is refused instead of expanded.
    Recursive,
    /// When false, a script's changes are kept.
    ReadOnly,
    /// When true, an upload is imported too.
    Analyze,
    /// When false, an upload is not stored.
    Keep,
}

impl Role {
    /// What an argument in this role can add to its tool's own effect.
    pub(super) fn added_effect(self) -> Option<Effect> {
        match self {
            Self::Replace | Self::Edits => Some(Effect::Delete),
            Self::ReadOnly => Some(Effect::Edit),
            Self::File | Self::FilesOrFolders => Some(Effect::Import),
            Self::Destination => Some(Effect::Export),
            Self::Code => Some(Effect::Script),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub enum Shape {
    String,
    Integer,
    Number,
    Boolean,
    /// One string or a list, kept in the form given. Empty strings are dropped.
    OneOrMoreStrings,
    /// One size or a list, each an integer or an expression.
    Sizes,
    /// Always a list.
    Strings,
    IntegerOrString,
    /// Names with a boolean, number or string each.
    Options,
    Edits,
    /// What a function is called with. Each becomes `{number}`, or some of `{string, hex, size}`.
    Values,
    /// Whatever another server's schema allows. It is passed on as it came.
    Any,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Need {
    Required,
    Optional,
    Default(Value),
}

/// What `""`, `[]`, `{}`, or a 0 below the minimum means in an argument that may be left out.
/// Some models fill every argument that they have no use for with one of these.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub enum Empty {
    /// It is a value like any other.
    AsGiven,
    LeftOut,
    /// Left out, and so is 0, though the argument has no minimum.
    ZeroToo,
    /// Left out, but 0 or less is the largest number.
    NoLimit,
}

#[derive(Clone, Debug)]
pub struct Param {
    pub name: String,
    pub description: String,
    pub shape: Shape,
    pub role: Role,
    pub need: Need,
    pub choices: Vec<String>,
    /// Whether a value outside `choices` is `invalid_arguments` rather than `bad_argument`.
    pub(super) choices_are_type: bool,
    pub min: Option<Value>,
    pub max: Option<Value>,
    /// Whether a number beyond `min` or `max` is brought back to it instead of refused.
    pub clamps: bool,
    pub non_empty: bool,
    pub empty: Empty,
    pub edit_kinds: &'static [EditKind],
    /// Of a program that is only read, in a call that edits another.
    pub(crate) is_source: bool,
}

/// One of the things that a list of edits can hold.
#[derive(Debug)]
pub struct EditKind {
    pub name: String,
    /// The tool that makes one such edit, and takes the same fields.
    pub single_tool: Option<&'static str>,
    pub removes: Removes,
    pub description: String,
    pub fields: Vec<Param>,
}

/// When an edit is a `delete` too.
#[derive(Clone, Copy, Debug)]
pub enum Removes {
    Nothing,
    Always,
    /// It defines a type, and with `on_conflict = "replace"` removes one that has the name, unless
    /// that is the caller's own.
    OnConflict,
}

impl Param {
    pub fn new(name: &str, shape: Shape, role: Role, description: &str) -> Self {
        Self {
            name: name.to_owned(),
            description: description.to_owned(),
            shape,
            role,
            need: Need::Required,
            choices: Vec::new(),
            choices_are_type: false,
            min: None,
            max: None,
            clamps: false,
            non_empty: false,
            empty: Empty::AsGiven,
            edit_kinds: &[],
            is_source: false,
        }
    }

    pub fn optional(self) -> Self {
        Self { need: Need::Optional, ..self }
    }

    pub fn or(self, default: impl Into<Value>) -> Self {
        Self { need: Need::Default(default.into()), ..self }
    }

    pub fn edit_kind(&self, name: &str) -> Option<&'static EditKind> {
        self.edit_kinds.iter().find(|kind| kind.name == name)
    }
}
