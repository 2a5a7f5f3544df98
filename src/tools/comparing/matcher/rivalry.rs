//! From how well two functions fit to how likely they are each other's match.

use std::collections::BTreeMap;

/// More would make the better of two near twins look certain.
const EXCHANGES: usize = 3;

/// A pair that may be a match.
pub struct Candidate {
    pub old: usize,
    pub new: usize,
    /// The odds that it is one, if neither function had another candidate.
    pub odds: f64,
}

/// A function has one match at most, so each candidate takes from those that share a function with
/// it, as far as it is not itself beaten elsewhere. This is belief propagation.
pub fn chances(candidates: &[Candidate]) -> Vec<f64> {
    let (of_old, of_new) = (groups(candidates, |it| it.old), groups(candidates, |it| it.new));
    let claims = |rivals: &[f64]| {
        Vec::from_iter(candidates.iter().zip(rivals).map(|(it, rivals)| it.odds / rivals))
    };
    let (mut for_old, mut for_new) = (vec![1.0; candidates.len()], vec![1.0; candidates.len()]);
    for _ in 0..EXCHANGES {
        for_old = rivals(&of_old, &claims(&for_new));
        for_new = rivals(&of_new, &claims(&for_old));
    }
    let odds = claims(&for_old).into_iter().zip(for_new).map(|(claim, rivals)| claim / rivals);
    odds.map(|odds| odds / (1.0 + odds)).collect()
}

fn groups(candidates: &[Candidate], function: fn(&Candidate) -> usize) -> Vec<Vec<usize>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (nth, candidate) in candidates.iter().enumerate() {
        groups.entry(function(candidate)).or_default().push(nth);
    }
    groups.into_values().collect()
}

/// For each candidate, the claims of the others in its group, and 1 for having no match at all.
fn rivals(groups: &[Vec<usize>], claims: &[f64]) -> Vec<f64> {
    let mut rivals = vec![1.0; claims.len()];
    // Summed from both ends, since a great claim taken from the total would leave only noise.
    let mut add_earlier = |group: &mut dyn Iterator<Item = &usize>| {
        let mut earlier = 0.0;
        for &nth in group {
            rivals.get_mut(nth).into_iter().for_each(|sum| *sum += earlier);
            earlier += claims.get(nth).unwrap_or(&0.0);
        }
    };
    for group in groups {
        add_earlier(&mut group.iter());
        add_earlier(&mut group.iter().rev());
    }
    rivals
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether each pair of two old and two new functions is likely, given their scores.
    fn likely(scores: [f64; 4]) -> Vec<bool> {
        let pairs = [(0, 0), (0, 1), (1, 0), (1, 1)].into_iter().zip(scores);
        let candidates = pairs.map(|((old, new), score)| Candidate { old, new, odds: score.exp() });
        chances(&Vec::from_iter(candidates)).into_iter().map(|chance| chance > 0.5).collect()
    }

    #[test]
    fn twins_are_told_apart_by_a_small_sign_and_not_without_one() {
        assert_eq!(likely([42.0, 40.0, 40.0, 42.0]), [true, false, false, true]);
        assert_eq!(likely([40.0; 4]), [false; 4]);
    }

    #[test]
    fn a_rival_that_is_taken_does_not_count() {
        assert_eq!(likely([5.0, 6.0, -9.0, 20.0]), [true, false, false, true]);
    }
}
