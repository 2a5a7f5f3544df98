//! What each kind of edit has to say of itself, and the fields that several have.

use guard::catalog::Removes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::project::undo::Undo;

/// Its doc comment describes it to agents, and its fields are what they give.
pub trait Kind: JsonSchema {
    /// The tool that makes one such edit.
    const SINGLE_TOOL: Option<&str> = None;
    const UNDO: Undo;
    const REMOVES: Removes;
}

#[derive(Deserialize, JsonSchema, Serialize)]
pub struct Text(#[schemars(length(min = 1))] String);

/// The function's name or entry address.
#[derive(Deserialize, JsonSchema, Serialize)]
pub struct Function(Text);

/// An address, a function or label, or a sum such as `main+0x10`.
#[derive(Deserialize, JsonSchema, Serialize)]
pub struct Address(Text);

/// The variable's name in the decompiled code.
#[derive(Deserialize, JsonSchema, Serialize)]
pub struct Variable(Text);

/// A C type such as `char *` or `int[4]`, or a path such as `/net/packet *`.
#[derive(Deserialize, JsonSchema, Serialize)]
pub struct Type(Text);
