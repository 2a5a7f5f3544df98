//! The types of argument that mean something to the guard.

use std::borrow::Cow;
use std::slice;

use policy::Effect;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};

use super::derive::argument;
use super::{Role, Shape};

/// One value or a list, kept in the form given.
#[derive(Clone, Deserialize, Serialize)]
#[serde(untagged)]
pub enum OneOr<T> {
    One(T),
    Many(Vec<T>),
}

impl<T> OneOr<T> {
    pub fn as_slice(&self) -> &[T] {
        match self {
            Self::One(one) => slice::from_ref(one),
            Self::Many(many) => many,
        }
    }
}

macro_rules! schema {
    ($type:ty: $shape:ident, $role:ident, $effect:expr) => {
        impl JsonSchema for $type {
            fn schema_name() -> Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                argument(Shape::$shape, Role::$role, $effect)
            }
        }
    };
}

macro_rules! roles {
    ($($(#[$doc:meta])* $name:ident($value:ty): $shape:ident, $role:ident, $effect:expr;)*) => {$(
        $(#[$doc])*
        #[derive(Deserialize)]
        pub struct $name(pub $value);

        schema!($name: $shape, $role, $effect);
    )*};
}

schema!(OneOr<String>: OneOrMoreStrings, Plain, None);

/// An integer, or text that only the tool can work out.
#[derive(Clone, Deserialize, Serialize)]
#[serde(untagged)]
pub enum Number {
    Integer(serde_json::Number),
    Text(String),
}

schema!(Number: IntegerOrString, Plain, None);
schema!(OneOr<Number>: Sizes, Plain, None);

/// The arguments of a function of a program.
#[derive(Deserialize)]
pub struct Values(pub Vec<serde_json::Value>);

schema!(Values: Values, Plain, None);

roles! {
    /// Programs to read: one, several, or `*` for all that the caller may see.
    ProgramsArg(OneOr<String>): OneOrMoreStrings, Programs, None;
    /// The name that an import is to give its program.
    NewName(String): String, ProgramName, None;
    /// A host file to import. The permit has it open.
    FileArg(String): String, File, Some(Effect::Import);
    /// The same for several files, or folders of them.
    FilesArg(OneOr<String>): OneOrMoreStrings, FilesOrFolders, Some(Effect::Import);
    /// A member of that file. The permit has it open in the file's place, if there is one.
    MemberArg(String): String, Member, None;
    /// A host file to write.
    DestinationArg(String): String, Destination, Some(Effect::Export);
    ScriptName(String): String, ScriptName, Some(Effect::Script);
    /// A script that comes in the call. The permit has it.
    ScriptSource(serde::de::IgnoredAny): String, Code, Some(Effect::Script);
    /// Code whose only way out is calls of tools.
    Python(String): String, Python, Some(Effect::Compute);
    /// Strings that a script may take for paths.
    ScriptArgs(Vec<String>): Strings, Guessed, None;
    /// The name under which an upload is stored.
    UploadName(String): String, UploadName, Some(Effect::Import);
    /// The name of an upload to remove.
    RemovedUpload(String): String, UploadName, Some(Effect::Delete);
    /// The permit has it decoded.
    UploadContent(serde::de::IgnoredAny): String, UploadContent, Some(Effect::Import);
    /// When true, what is in the way gets replaced.
    Replace(bool): Boolean, Replace, None;
    /// When false, a folder is refused instead of expanded.
    Recursive(bool): Boolean, Recursive, None;
    /// When false, a script's changes are kept.
    ReadOnly(bool): Boolean, ReadOnly, None;
    /// When true, an upload is imported too.
    Analyze(bool): Boolean, Analyze, None;
    /// When false, an upload is not stored.
    Keep(bool): Boolean, Keep, None;
}
