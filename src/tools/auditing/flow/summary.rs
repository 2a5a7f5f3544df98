//! What the engine says of a function. `flow/Summary.java` is the other side.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;

use super::place::{Place, Point, Slot};

#[derive(Deserialize)]
pub struct Summary {
    pub name: String,
    pub address: String,
    pub entry: i64,
    /// None if it does not decompile.
    pub body: Option<Body>,
}

#[derive(Clone, Default, Deserialize)]
pub struct Body {
    /// The first point of each, and the blocks that may follow it.
    pub blocks: Vec<(Point, Vec<usize>)>,
    pub lines: BTreeMap<Point, Line>,
    pub moves: Vec<Move>,
    pub overwrites: Vec<(Point, Place)>,
    pub aliases: Vec<Alias>,
    pub calls: Vec<Call>,
    /// A branch depends on what is there.
    pub tests: Vec<(Point, Place)>,
    /// Something is added to what is there.
    pub counts: Vec<(Point, Place)>,
    /// A global, and the base and offset of the pointer that it starts out with.
    pub tables: Vec<(Place, Place, i64)>,
}

#[derive(Clone, Deserialize)]
pub struct Line {
    pub address: Arc<str>,
    pub code: Arc<str>,
}

/// What is at `to` is computed from what is at `from`.
#[derive(Clone, Deserialize)]
pub struct Move {
    pub at: Point,
    pub from: Place,
    pub to: Place,
    /// Each byte keeps its offset, and so each pointer what lies behind it.
    #[serde(default)]
    pub is_copy: bool,
}

/// `holder` is given the pointer that is at `base`, plus `offset`.
#[derive(Clone, Deserialize, Eq, Hash, PartialEq)]
pub struct Alias {
    pub at: Point,
    pub holder: Place,
    pub base: Place,
    pub offset: i64,
    /// What an unknown index that is added too is multiplied by, or 0.
    pub stride: i64,
    /// How far past the pointer its holder is used. The graph works it out.
    #[serde(default)]
    pub extent: Option<i64>,
}

#[derive(Clone, Deserialize)]
pub struct Call {
    pub at: Point,
    pub callees: Vec<Callee>,
    /// Those that the C shows. Moves may fill more slots.
    pub arguments: Vec<Argument>,
}

#[derive(Clone, Deserialize)]
pub struct Callee {
    pub name: String,
    /// None for an import.
    pub entry: Option<i64>,
}

#[derive(Clone, Deserialize)]
pub struct Argument {
    pub slot: Slot,
    pub value: Option<i64>,
    pub string: Option<String>,
}

impl Alias {
    pub fn new(at: Point, holder: Place, base: Place) -> Self {
        Self { at, holder, base, offset: 0, stride: 0, extent: None }
    }

    pub fn is_exact(&self) -> bool {
        self.stride == 0
    }
}

impl Call {
    pub fn argument(&self, slot: Slot) -> Option<&Argument> {
        self.arguments.iter().find(|argument| argument.slot == slot)
    }

    /// An argument's number in the C, from 1.
    pub fn number(&self, slot: Slot) -> usize {
        let shown = self.arguments.iter().position(|argument| argument.slot == slot);
        1 + shown.unwrap_or(slot.into())
    }
}
