//! Edits of code, bytes and the memory map.

use guard::catalog::args::Number;
use guard::catalog::{Empty, Removes};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::kind::{Address, Kind, Text};
use crate::project::undo::Undo;

#[derive(Deserialize, JsonSchema, Serialize)]
struct Range {
    address: Address,
    /// The last address; may use `$here`.
    end: Option<String>,
    /// In bytes; may use `$here`.
    #[schemars(extend("x-empty" = Empty::ZeroToo))]
    size: Option<Number>,
}

/// Disassembles at an address, and makes functions of it and of what it calls.
#[derive(Deserialize, JsonSchema, Serialize)]
pub struct CreateFunction {
    address: Address,
    /// The function's name.
    name: Option<String>,
    /// On ARM, whether the code is Thumb. An odd address says so too.
    thumb: Option<bool>,
}

impl Kind for CreateFunction {
    const UNDO: Undo = Undo::Replay;
    const REMOVES: Removes = Removes::Nothing;
}

/// Turns bytes into instructions: along the flow, or all through a range.
#[derive(Deserialize, JsonSchema, Serialize)]
pub struct Disassemble {
    #[serde(flatten)]
    range: Range,
    /// On ARM, whether the code is Thumb. An odd address says so too.
    thumb: Option<bool>,
}

impl Kind for Disassemble {
    const UNDO: Undo = Undo::Replay;
    const REMOVES: Removes = Removes::Nothing;
}

/// Turns a range, a function or one instruction or datum back into bytes.
#[derive(Deserialize, JsonSchema, Serialize)]
pub struct ClearCode {
    #[serde(flatten)]
    range: Range,
}

impl Kind for ClearCode {
    const UNDO: Undo = Undo::Replay;
    const REMOVES: Removes = Removes::Nothing;
}

/// Overwrites bytes, and disassembles again what was code.
#[derive(Deserialize, JsonSchema, Serialize)]
pub struct PatchBytes {
    address: Address,
    /// The new bytes, such as `90 90`.
    hex: Text,
}

impl Kind for PatchBytes {
    const UNDO: Undo = Undo::Replay;
    const REMOVES: Removes = Removes::Nothing;
}

/// Moves the whole program to an address. Follow it with `reanalyze`.
#[derive(Deserialize, JsonSchema, Serialize)]
pub struct SetImageBase {
    address: Address,
}

impl Kind for SetImageBase {
    const UNDO: Undo = Undo::Replay;
    const REMOVES: Removes = Removes::Nothing;
}

/// Maps a range without content, such as RAM or a peripheral's registers.
#[derive(Deserialize, JsonSchema, Serialize)]
pub struct AddMemoryBlock {
    /// The block's name.
    name: Text,
    address: Address,
    /// In bytes; may use `$here`.
    size: Number,
    /// What the block allows.
    #[schemars(extend("enum" = ["r", "rw", "rx", "rwx"], "default" = "rw"))]
    permissions: String,
    /// Keep every access in the C, as registers need.
    volatile: bool,
}

impl Kind for AddMemoryBlock {
    const UNDO: Undo = Undo::Replay;
    const REMOVES: Removes = Removes::Nothing;
}

/// Adds a reference that analysis has missed, such as where a call through a pointer goes.
#[derive(Deserialize, JsonSchema, Serialize)]
pub struct AddReference {
    address: Address,
    target: Address,
    /// By default `call` or `jump` from an indirect one, and else `data`.
    #[schemars(extend("enum" = ["call", "jump", "read", "write", "data"]))]
    ref_type: Option<String>,
}

impl Kind for AddReference {
    const UNDO: Undo = Undo::Replay;
    const REMOVES: Removes = Removes::Nothing;
}

/// Shows a constant of an instruction by a name in the C. An empty name clears it.
#[derive(Deserialize, JsonSchema, Serialize)]
pub struct SetEquate {
    address: Address,
    /// The constant's name.
    name: String,
    /// Which constant, if the instruction has several.
    value: Option<Number>,
}

impl Kind for SetEquate {
    const UNDO: Undo = Undo::Exact;
    const REMOVES: Removes = Removes::Nothing;
}
