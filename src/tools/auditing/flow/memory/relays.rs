//! Following the address of a function through one function's variables.

use std::collections::BTreeSet;

use crate::tools::auditing::flow::function::Function;
use crate::tools::auditing::flow::place::{Direction, Place, Root};
use crate::tools::auditing::flow::summary::Move;

/// How many places the address of a function is followed through, within one function.
const MOST_RELAYS: usize = 300;

/// The places that a value is moved to or from, past any variables. The address of a function is no
/// pointer in a summary, so it takes the moves.
pub fn relayed(function: &Function, start: Root, direction: Direction) -> BTreeSet<&Place> {
    let is_variable = |place: &Place| place.is_value() && matches!(place.root, Root::Value(_));
    let (mut found, mut pending) = (BTreeSet::new(), vec![start]);
    while let Some(root) = pending.pop().filter(|_| found.len() < MOST_RELAYS) {
        for Move { from, to, .. } in function.moves_from(root, direction) {
            let (near, far) = if direction == Direction::Forward { (from, to) } else { (to, from) };
            if near.is_value() && found.insert(far) && is_variable(far) {
                pending.push(far.root);
            }
        }
    }
    found.retain(|place| !is_variable(place));
    found
}
