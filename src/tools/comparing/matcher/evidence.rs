//! Weighing the signs that two functions are one.
//!
//! The weights were fitted together, by logistic regression on builds of zlib and Lua, so one of
//! them means little alone. `benches/matching` shows what a change does.

use super::bags::{Bags, Overlap};
use super::fingerprint::KINDS_OF_CONTENT;
use super::side::Function;
use super::surroundings::{KINDS_OF_TIES, SIGNS_OF_ORDER, Surroundings};

/// For any pair, for equal code, and for how far apart their numbers of instructions, of calls and
/// of callers are.
const OUTLINE: [f64; 5] = [-0.22, 1.46, -0.53, -0.86, -2.87];

/// For each kind of feature, the three parts of an [`Overlap`].
const CONTENT: [[f64; 3]; KINDS_OF_CONTENT] = [
    [1.66, -0.56, -0.77], // text
    [2.05, -2.12, -0.90], // imports
    [1.68, -1.13, -0.10], // constants
    [1.25, -0.48, -0.91], // offsets
    [0.56, -0.37, -0.51], // instructions
    [0.81, -0.86, 0.53],  // pairs of instructions
];
const TIES: [[f64; 3]; KINDS_OF_TIES] = [
    [-1.45, -1.04, -0.01], // callees, which count in the next row too
    [1.94, -1.17, -0.58],  // up to two calls below
    [0.65, -2.39, -1.51],  // callers
    [1.78, -1.24, 0.21],   // up to two calls above
    [1.89, -1.43, 0.08],   // called just before or after
];
const ORDER: [f64; SIGNS_OF_ORDER] = [-1.24, 0.73, 1.44, 0.49];

/// Two names speak against a match, but a function may have been renamed.
const OTHER_NAME: f64 = -4.0;

/// What the code of the two says, as the logarithm of odds.
pub fn of_code(
    content: &[Bags],
    (old, a): (usize, &Function),
    (new, b): (usize, &Function),
) -> f64 {
    let names = if a.name.is_some() && b.name.is_some() { OTHER_NAME } else { 0.0 };
    names + weighed(OUTLINE, outline(a, b)) + overlaps(&CONTENT, content, old, new)
}

pub fn of_calls(around: &Surroundings, old: usize, new: usize) -> f64 {
    overlaps(&TIES, &around.ties, old, new)
}

pub fn of_order(around: &Surroundings, old: usize, new: usize) -> f64 {
    weighed(ORDER, around.order(old, new))
}

fn outline(a: &Function, b: &Function) -> [f64; 5] {
    let apart = |count: fn(&Function) -> usize| {
        ((count(a) as f64).ln_1p() - (count(b) as f64).ln_1p()).abs()
    };
    [
        1.0,
        f64::from(a.print.code == b.print.code),
        apart(|it| it.print.shapes.len()),
        apart(|it| it.calls.len() + it.print.imports.len()),
        apart(|it| it.callers.len()),
    ]
}

fn overlaps(weights: &[[f64; 3]], kinds: &[Bags], old: usize, new: usize) -> f64 {
    weights
        .iter()
        .zip(kinds)
        .map(|(weights, bags)| weighed(*weights, signs(bags.overlap(old, new))))
        .sum()
}

fn signs(Overlap { shared, lesser_rest, greater_rest }: Overlap) -> [f64; 3] {
    [shared.ln_1p(), lesser_rest.ln_1p(), greater_rest.ln_1p()]
}

fn weighed<const N: usize>(weights: [f64; N], signs: [f64; N]) -> f64 {
    weights.iter().zip(signs).map(|(weight, sign)| weight * sign).sum()
}
