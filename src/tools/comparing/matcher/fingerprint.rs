//! What Ghidra says of a function's code, and the features that are drawn from it.

use serde::Deserialize;

use super::bags::{Token, token};

/// A row of the table `fingerprints`, which docs/engine.md describes.
#[derive(Clone, Deserialize)]
pub struct Fingerprint {
    pub address: String,
    pub size: u64,
    pub is_thunk: bool,
    pub code: String,
    pub shapes: Vec<u32>,
    pub checks: usize,
    pub constants: Vec<i64>,
    pub offsets: Vec<i64>,
    pub strings: Vec<String>,
    pub captions: Vec<String>,
    pub imports: Vec<String>,
    pub callees: Vec<String>,
    pub data: Vec<DataUse>,
}

#[derive(Clone, Deserialize)]
pub struct DataUse {
    /// The number of the instruction.
    pub at: usize,
    pub address: String,
    pub sample: Option<i32>,
}

pub const KINDS_OF_CONTENT: usize = 6;

impl Fingerprint {
    /// Its text, imports, constants, offsets, instructions, and pairs of instructions.
    pub(super) fn content(&self) -> [Vec<Token>; KINDS_OF_CONTENT] {
        let captions = self.captions.iter().map(token);
        let samples = self.data.iter().filter_map(|used| used.sample).map(token);
        let pairs = self.shapes.iter().zip(self.shapes.iter().skip(1));
        [
            captions.chain(samples).collect(),
            self.imports.iter().map(token).collect(),
            self.constants.iter().map(|number| number.cast_unsigned()).collect(),
            self.offsets.iter().map(|number| number.cast_unsigned()).collect(),
            self.shapes.iter().map(|&shape| Token::from(shape)).collect(),
            pairs.map(|(&first, &then)| (Token::from(first) << 32) | Token::from(then)).collect(),
        ]
    }
}
