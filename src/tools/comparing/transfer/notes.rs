//! What Ghidra says of a program's annotations, and of the places where they can go.

use serde::{Deserialize, Serialize};

/// A row of the table `annotations`.
#[derive(Deserialize)]
pub struct Note {
    pub kind: Kind,
    pub address: String,
    /// The entry of the function that it is in.
    pub function: Option<String>,
    /// The number of its instruction. None if it is about the function itself.
    pub at: Option<usize>,
    pub value: String,
    pub local: Option<Local>,
}

/// In the order in which they are carried.
#[derive(Clone, Copy, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Name,
    Label,
    DataType,
    Convention,
    /// The processor's default one. It is not worth carrying, but someone may have chosen it.
    UsualConvention,
    Prototype,
    Variable,
    Plate,
    Pre,
    Eol,
    Post,
    Repeatable,
}

/// A row of the table `landmarks`.
#[derive(Deserialize)]
pub struct Landmarks {
    pub address: String,
    pub instructions: Vec<String>,
    pub locals: Vec<Local>,
}

#[derive(Deserialize)]
pub struct Local {
    pub name: String,
    pub is_named: bool,
    pub r#type: Option<String>,
    pub size: i64,
    pub storage: String,
    /// Its offset, if it is on the stack.
    pub frame: Option<i64>,
    /// The numbers of the instructions that use that offset, or else of its first use.
    pub marks: Vec<usize>,
}

impl Kind {
    /// What the result calls it.
    pub fn shown(self) -> &'static str {
        match self {
            Self::Name => "name",
            Self::Label => "label",
            Self::DataType => "data_type",
            Self::Convention | Self::UsualConvention => "convention",
            Self::Prototype => "prototype",
            Self::Variable => "variable",
            Self::Plate | Self::Pre | Self::Eol | Self::Post | Self::Repeatable => "comment",
        }
    }

    pub fn is_name(self) -> bool {
        matches!(self, Self::Name | Self::Label)
    }
}

impl Local {
    /// For two of one function.
    pub fn is_same_variable(&self, other: &Self) -> bool {
        match (self.frame, other.frame) {
            (None, None) => {
                self.name == other.name
                    || (&self.marks, &self.storage) == (&other.marks, &other.storage)
            }
            (ours, theirs) => ours == theirs,
        }
    }

    /// Whether it has some of the `size` bytes at `offset` in the frame.
    pub fn overlaps(&self, offset: i64, size: i64) -> bool {
        self.frame.is_some_and(|own| {
            own < offset.saturating_add(size) && offset < own.saturating_add(self.size)
        })
    }
}
