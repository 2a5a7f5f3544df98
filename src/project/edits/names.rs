//! Edits of names, comments and signatures.

use guard::catalog::Removes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::kind::{Address, Function, Kind, Text, Type, Variable};
use crate::project::undo::Undo;

/// Renames a function.
#[derive(Deserialize, JsonSchema, Serialize)]
pub struct RenameFunction {
    target: Function,
    /// The new name. `Class::name` also moves it there.
    new_name: Text,
}

impl Kind for RenameFunction {
    const SINGLE_TOOL: Option<&str> = Some("rename_function");
    const UNDO: Undo = Undo::Exact;
    const REMOVES: Removes = Removes::Nothing;
}

/// Renames a parameter or local, also one that the decompiler made up.
#[derive(Deserialize, JsonSchema, Serialize)]
pub struct RenameVariable {
    function: Function,
    variable: Variable,
    /// The new name.
    new_name: Text,
}

impl Kind for RenameVariable {
    const SINGLE_TOOL: Option<&str> = Some("rename_variable");
    const UNDO: Undo = Undo::Inverse;
    const REMOVES: Removes = Removes::Nothing;
}

/// Renames the label at an address, or creates one.
#[derive(Deserialize, JsonSchema, Serialize)]
pub struct RenameData {
    address: Address,
    /// The new name.
    new_name: Text,
}

impl Kind for RenameData {
    const SINGLE_TOOL: Option<&str> = Some("rename_data");
    const UNDO: Undo = Undo::Exact;
    const REMOVES: Removes = Removes::Nothing;
}

/// Sets a function's return and parameter types, which also cleans up the code of its callers.
#[derive(Deserialize, JsonSchema, Serialize)]
pub struct SetPrototype {
    target: Function,
    /// In C, such as `int check(char *key, size_t length)`.
    prototype: Text,
}

impl Kind for SetPrototype {
    const SINGLE_TOOL: Option<&str> = Some("set_function_prototype");
    const UNDO: Undo = Undo::Inverse;
    const REMOVES: Removes = Removes::Nothing;
}

/// Sets the type of a parameter or local.
#[derive(Deserialize, JsonSchema, Serialize)]
pub struct SetVariableType {
    function: Function,
    variable: Variable,
    r#type: Type,
}

impl Kind for SetVariableType {
    const SINGLE_TOOL: Option<&str> = Some("set_variable_type");
    const UNDO: Undo = Undo::Inverse;
    const REMOVES: Removes = Removes::Nothing;
}

/// Sets a comment, replacing the one of that type at that address.
#[derive(Deserialize, JsonSchema, Serialize)]
pub struct SetComment {
    address: Address,
    /// The comment's text. An empty one clears it.
    comment: String,
    /// `plate` heads a function; `decompiler` shows in C.
    #[schemars(extend("enum" = ["decompiler", "pre", "eol", "post", "plate", "repeatable"]))]
    #[schemars(extend("default" = "decompiler"))]
    comment_type: String,
}

impl Kind for SetComment {
    const SINGLE_TOOL: Option<&str> = Some("set_comment");
    const UNDO: Undo = Undo::Exact;
    const REMOVES: Removes = Removes::Nothing;
}

/// Moves a function or label into a namespace, which is made if need be.
#[derive(Deserialize, JsonSchema, Serialize)]
pub struct SetNamespace {
    target: Function,
    /// Such as `net::tcp`; empty for the global one.
    namespace: String,
}

impl Kind for SetNamespace {
    const UNDO: Undo = Undo::Inverse;
    const REMOVES: Removes = Removes::Nothing;
}

/// Sets how a function is called, and whether it returns.
#[derive(Deserialize, JsonSchema, Serialize)]
pub struct SetFunctionAttributes {
    target: Function,
    /// Such as `__stdcall`.
    calling_convention: Option<String>,
    /// Whether it never returns.
    no_return: Option<bool>,
    /// Whether callers show its body.
    inline: Option<bool>,
}

impl Kind for SetFunctionAttributes {
    const UNDO: Undo = Undo::Exact;
    const REMOVES: Removes = Removes::Nothing;
}
