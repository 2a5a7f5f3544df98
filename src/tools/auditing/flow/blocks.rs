//! The order in which a function's operations can run.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use super::place::{Direction, Point};

#[derive(Default)]
pub struct Blocks(Vec<Block>);

struct Block {
    points: RangeInclusive<Point>,
    next: Vec<usize>,
    previous: Vec<usize>,
}

/// Where in its function some data is.
#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub enum Position {
    Anywhere,
    /// Where a search comes in: the entry going forward, and the returns going back.
    Edge,
    Past(Point),
}

/// The points that can run while data is still there.
#[derive(Default)]
pub struct Reach {
    ranges: Vec<RangeInclusive<Point>>,
    /// Whether it lasts to the function's other edge.
    pub leaves: bool,
    pub barriers_met: Vec<Point>,
}

impl Reach {
    /// How many blocks it has a part of.
    pub fn size(&self) -> usize {
        self.ranges.len()
    }

    pub fn contains(&self, point: Point) -> bool {
        self.ranges.iter().any(|range| range.contains(&point))
    }
}

impl Blocks {
    pub fn new(given: &[(Point, Vec<usize>)]) -> Self {
        let ends = given.iter().skip(1).map(|(start, _)| start.saturating_sub(1));
        let block = |((start, next), end): (&(Point, Vec<usize>), _)| Block {
            points: *start..=end,
            next: next.clone(),
            previous: Vec::new(),
        };
        let mut blocks = Vec::from_iter(given.iter().zip(ends.chain([Point::MAX])).map(block));
        for (index, (_, next)) in given.iter().enumerate() {
            for &next in next {
                blocks.get_mut(next).into_iter().for_each(|block| block.previous.push(index));
            }
        }
        Self(blocks)
    }

    /// A barrier is reached, and nothing beyond it.
    pub fn reach(&self, from: Position, direction: Direction, barriers: &[Point]) -> Reach {
        let is_forward = direction == Direction::Forward;
        let whole = |index: usize| Some((index, self.0.get(index)?.points.clone()));
        let mut pending: Vec<_> = match from {
            Position::Anywhere => {
                return Reach {
                    ranges: vec![0..=Point::MAX],
                    leaves: true,
                    barriers_met: Vec::new(),
                };
            }
            Position::Edge if is_forward => whole(0).into_iter().collect(),
            Position::Edge => {
                let last = self.0.iter().enumerate().filter(|(_, block)| block.next.is_empty());
                last.filter_map(|(index, _)| whole(index)).collect()
            }
            Position::Past(point) => self.rest_of_block(point, is_forward).into_iter().collect(),
        };
        let (mut reach, mut seen) = (Reach::default(), vec![false; self.0.len()]);
        while let Some((index, points)) = pending.pop() {
            let (first, last) = (*points.start(), *points.end());
            let met = barriers.iter().copied().filter(|barrier| points.contains(barrier));
            if let Some(barrier) = if is_forward { met.min() } else { met.max() } {
                reach.ranges.push(if is_forward { first..=barrier } else { barrier..=last });
                reach.barriers_met.push(barrier);
            } else if let Some(block) = self.0.get(index) {
                reach.ranges.push(points);
                reach.leaves |= if is_forward { block.next.is_empty() } else { index == 0 };
                let onward = if is_forward { &block.next } else { &block.previous };
                let is_new = |&next: &usize| {
                    seen.get_mut(next).is_some_and(|it| !std::mem::replace(it, true))
                };
                pending.extend(onward.iter().copied().filter(is_new).filter_map(whole));
            }
        }
        reach
    }

    pub fn is_in_loop(&self, point: Point) -> bool {
        self.reach(Position::Past(point), Direction::Forward, &[point]).contains(point)
    }

    pub fn index_of(&self, point: Point) -> Option<usize> {
        self.0.partition_point(|block| *block.points.start() <= point).checked_sub(1)
    }

    /// The blocks whose branches decide how often this one runs in a run of its innermost loop.
    pub fn deciding(&self, index: usize) -> Vec<usize> {
        let Some((head, body)) = (0..=index).rev().find_map(|head| {
            // The blocks are in such an order that only a loop leads to an earlier one.
            let tails = self.0.get(head)?.previous.iter().copied().filter(|&tail| tail >= head);
            let body = self.leading_to(tails.collect(), head);
            body.contains(&index).then_some((head, body))
        }) else {
            return Vec::new();
        };
        let before = self.leading_to(vec![index], head);
        let decides = |&block: &usize| {
            let may_skip = block != index && before.contains(&block);
            self.0.get(block).into_iter().flat_map(|it| &it.next).any(|next| {
                !body.contains(next) || may_skip && (*next == head || !before.contains(next))
            })
        };
        body.iter().copied().filter(decides).collect()
    }

    /// `ends`, and the blocks from `head` on that lead to them without passing it.
    fn leading_to(&self, mut ends: Vec<usize>, head: usize) -> BTreeSet<usize> {
        let mut found = BTreeSet::new();
        while let Some(index) = ends.pop() {
            if index >= head && found.insert(index) && index != head {
                ends.extend(self.0.get(index).into_iter().flat_map(|it| &it.previous));
            }
        }
        found
    }

    fn rest_of_block(
        &self,
        point: Point,
        is_forward: bool,
    ) -> Option<(usize, RangeInclusive<Point>)> {
        let index = self.index_of(point)?;
        let (&first, &last) = self.0.get(index).map(|it| (it.points.start(), it.points.end()))?;
        Some((
            index,
            if is_forward {
                point.saturating_add(1)..=last
            } else {
                first..=point.saturating_sub(1)
            },
        ))
    }
}
