//! The lines by which a search came to each thing that it found.

use std::collections::BTreeMap;

use super::function::Id;
use super::place::Point;

/// A trail that passes the same helper again and again could be exponentially long.
const MOST_LINKS: usize = 2000;

/// The last link of a trail, which starts where the search came into its function.
#[derive(Clone, Copy, Default)]
pub struct Trail(Option<usize>);

#[derive(Clone, Copy)]
enum Link {
    Line(Id, Point),
    /// A call, by the trail from the callee's one edge to its other.
    Through(Trail),
}

#[derive(Default)]
pub struct Trails(Vec<(Trail, Link)>);

impl Trails {
    pub fn extend(&mut self, trail: Trail, function: Id, points: &[Point]) -> Trail {
        points.iter().fold(trail, |trail, &at| self.link(trail, Link::Line(function, at)))
    }

    pub fn through(&mut self, trail: Trail, inner: Trail) -> Trail {
        self.link(trail, Link::Through(inner))
    }

    fn link(&mut self, trail: Trail, link: Link) -> Trail {
        self.0.push((trail, link));
        Trail(Some(self.0.len() - 1))
    }

    /// The lines of `parts`, which follow one another.
    pub fn lines(&self, mut parts: Vec<Trail>) -> Vec<(Id, Point)> {
        let mut lines = Vec::new();
        while let Some(Trail(last)) = parts.pop().filter(|_| lines.len() < MOST_LINKS) {
            let Some(&(earlier, link)) = last.and_then(|last| self.0.get(last)) else { continue };
            parts.push(earlier);
            match link {
                Link::Line(function, at) => lines.push((function, at)),
                Link::Through(inner) => parts.push(inner),
            }
        }
        lines.reverse();
        lines
    }

    /// The lines that are on any of `trails`, in the order in which the search came to them.
    pub fn union(&self, mut trails: Vec<Trail>) -> Vec<(Id, Point)> {
        let mut links = BTreeMap::new();
        while let Some(Trail(last)) = trails.pop() {
            if let Some((last, &(earlier, link))) = last.and_then(|it| Some((it, self.0.get(it)?)))
                && links.insert(last, link).is_none()
            {
                trails.push(earlier);
                if let Link::Through(inner) = link {
                    trails.push(inner);
                }
            }
        }
        let line =
            |link| if let Link::Line(function, at) = link { Some((function, at)) } else { None };
        links.into_values().filter_map(line).collect()
    }
}

impl Trail {
    pub fn is_empty(self) -> bool {
        self.0.is_none()
    }
}
