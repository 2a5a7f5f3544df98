//! Edits of data types.

use guard::catalog::args::Number;
use guard::catalog::{Empty, Removes};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::kind::{Address, Function, Kind, Text, Type, Variable};
use crate::project::undo::Undo;

/// Defines structs, unions, enums and typedefs.
#[derive(Deserialize, JsonSchema, Serialize)]
pub struct DefineType {
    /// C declarations, or a whole header. `#include` reads no file.
    c: Text,
    /// The folder of types to put it in.
    #[schemars(extend("default" = "/"))]
    category: String,
    /// If a name is taken. Replacing is a delete, unless only you have worked on the type.
    #[schemars(extend("enum" = ["error", "replace", "rename"], "default" = "error"))]
    pub(super) on_conflict: String,
}

impl Kind for DefineType {
    const UNDO: Undo = Undo::Replay;
    const REMOVES: Removes = Removes::OnConflict;
}

/// Gives the data at an address a type.
#[derive(Deserialize, JsonSchema, Serialize)]
pub struct ApplyType {
    address: Address,
    r#type: Type,
    /// Overwrite data that already has a type.
    clear: bool,
}

impl Kind for ApplyType {
    const UNDO: Undo = Undo::Replay;
    const REMOVES: Removes = Removes::Nothing;
}

/// Changes one field of a struct, chosen by `offset` or `name`.
#[derive(Deserialize, JsonSchema, Serialize)]
pub struct StructField {
    /// The struct's name or path.
    r#struct: Text,
    /// What to do.
    #[schemars(extend("enum" = ["add", "rename", "replace", "comment", "clear"]))]
    action: Text,
    /// Decimal or `0x` hex.
    offset: Option<Number>,
    /// The field that is meant.
    name: Option<String>,
    /// For `add` and `replace`.
    r#type: Option<String>,
    /// For `rename` and `replace`.
    new_name: Option<String>,
    /// The field's comment. An empty one clears it.
    #[schemars(extend("x-empty" = Empty::AsGiven))]
    comment: Option<String>,
}

impl Kind for StructField {
    const UNDO: Undo = Undo::Replay;
    const REMOVES: Removes = Removes::Nothing;
}

/// Adds or removes a member of an enum.
#[derive(Deserialize, JsonSchema, Serialize)]
pub struct EnumMember {
    /// The enum's name or path.
    r#enum: Text,
    /// What to do.
    #[schemars(extend("enum" = ["add", "remove"]))]
    action: Text,
    /// The member's name.
    name: Text,
    /// Of a new enum member, or of the constant to name.
    value: Option<i64>,
}

impl Kind for EnumMember {
    const UNDO: Undo = Undo::Replay;
    const REMOVES: Removes = Removes::Nothing;
}

/// Deletes a type of the program.
#[derive(Deserialize, JsonSchema, Serialize)]
pub struct DeleteType {
    r#type: Type,
}

impl Kind for DeleteType {
    const UNDO: Undo = Undo::Replay;
    const REMOVES: Removes = Removes::Always;
}

/// Infers a struct from how a pointer is used, and retypes the pointer.
#[derive(Deserialize, JsonSchema, Serialize)]
pub struct FillStruct {
    function: Function,
    variable: Variable,
    /// The struct's name.
    name: Option<String>,
}

impl Kind for FillStruct {
    const UNDO: Undo = Undo::Replay;
    const REMOVES: Removes = Removes::Nothing;
}
