//! Mutations of sound inputs, for testing what we parse ourselves. In `cargo test` they are few and
//! seeded. In the build that `tests/fuzz/run` makes, libFuzzer chooses them.

#[cfg(guided)]
mod guided;

use std::env;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};

/// What parsers stumble over.
const PIECES: &[&str] = &[
    "\"",
    "'",
    "\\",
    "\n",
    "\r\n",
    "\0",
    "\u{feff}",
    "\u{202e}",
    "é",
    "e\u{301}",
    "ß",
    "İ",
    "𝒳",
    "[",
    "]",
    "{",
    "}",
    "(",
    ")",
    "*",
    "**",
    "?",
    "/",
    "..",
    "~",
    "@",
    "$",
    "#",
    "=",
    ",",
    ":",
    ".",
    "-",
    "+",
    " ",
    "0",
    "-1",
    "0x",
    "1e999",
    "18446744073709551616",
    "9223372036854775807",
    "null",
];

/// Gives `target` each seed, changed in a few places. It is to panic if anything is amiss.
pub fn mutations(
    seeds: &[impl AsRef<[u8]>],
    usual_rounds: u64,
    mut target: impl FnMut(&[u8]) + Send,
) {
    #[cfg(guided)]
    if let Some(folder) = env::var_os("FUZZ_FOLDER") {
        guided::join(folder.as_ref(), seeds, &mut target);
    }
    let number = |name, usual| env::var(name).map_or(usual, |text| text.parse().unwrap());
    let rng_seed = RngSeed::Fixed(number("FUZZ_SEED", 1));
    let mut runner = TestRunner::new(Config { rng_seed, ..Config::default() });
    let change = (0..5u8, any::<Index>(), any::<Index>(), any::<u8>(), select(PIECES));
    let changes = proptest::collection::vec(change, 1..4);

    for (seed, _) in seeds.iter().cycle().zip(0..number("FUZZ_ROUNDS", usual_rounds)) {
        let mut input = seed.as_ref().to_vec();
        for (how, here, there, byte, piece) in changes.new_tree(&mut runner).unwrap().current() {
            let (start, other) = (here.index(input.len() + 1), there.index(input.len() + 1));
            let end = input.len().min(start + usize::from(byte % 16));
            let (gone, new) = match how {
                0 => (start..start, piece.as_bytes().to_vec()),
                1 => (start..end, piece.as_bytes().to_vec()),
                2 => (start..input.len().min(start + 1), vec![byte]),
                3 => (other..other, input[start..end].to_vec()),
                _ => (start..end, Vec::new()),
            };
            input.splice(gone, new);
        }
        if let Err(panic) = catch_unwind(AssertUnwindSafe(|| target(&input))) {
            eprintln!("the input was: b\"{}\"", input.escape_ascii());
            resume_unwind(panic);
        }
    }
}

/// The same for a parser of text, which never sees bytes that are not UTF-8.
pub fn texts(seeds: &[impl AsRef<[u8]>], usual_rounds: u64, mut target: impl FnMut(&str) + Send) {
    mutations(seeds, usual_rounds, |bytes| target(&String::from_utf8_lossy(bytes)));
}
