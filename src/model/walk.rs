//! The timeline's order, made on demand by merging the parts that overlap a place.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{Bits, Part, Selection, Snapshot};
use crate::time::Nanos;

/// A record's place in one snapshot. Positions compare in timeline order: by time, then source,
/// then as logged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub time: Nanos,
    pub part: usize,
    pub index: usize,
}

impl Position {
    pub const START: Self = Self::before(-Nanos::MAX);
    pub const END: Self = Self::after(Nanos::MAX);

    /// At or before every record of that time.
    pub const fn before(time: Nanos) -> Self {
        Self {
            time,
            part: 0,
            index: 0,
        }
    }

    pub const fn after(time: Nanos) -> Self {
        Self {
            time,
            part: u32::MAX as usize,
            index: 0,
        }
    }
}

/// Toward later records, or earlier ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Backward,
}

impl Direction {
    #[inline]
    fn sign(self) -> i64 {
        match self {
            Self::Forward => 1,
            Self::Backward => -1,
        }
    }
}

/// A position that compares in the order of a walk. For a walk backward, its numbers are negated.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct SortKey {
    time: Nanos,
    part: i64,
    index: i64,
}

impl SortKey {
    #[inline]
    fn new(position: Position, direction: Direction) -> Self {
        let sign = direction.sign();
        Self {
            time: position.time * sign,
            part: position.part as i64 * sign,
            index: position.index as i64 * sign,
        }
    }

    #[inline]
    fn position(self, direction: Direction) -> Position {
        Position {
            time: self.time * direction.sign(),
            part: self.part.unsigned_abs() as usize,
            index: self.index.unsigned_abs() as usize,
        }
    }
}

/// The next record of a part that a walk has entered.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Head {
    key: SortKey,
    /// How many of the part's records the walk passes before it.
    steps: usize,
}

/// Records in timeline order, or against it. A part is entered only when the walk reaches its
/// first record, so a few steps cost little however many parts there are.
pub struct Walk<'a> {
    snapshot: &'a Snapshot,
    /// Without one, every record is visited.
    selection: Option<&'a Selection>,
    direction: Direction,
    from: SortKey,
    /// The start, end and place of each part that has not been entered, the nearest first. The
    /// times are those of a [`SortKey`].
    ahead: &'a [(Nanos, Nanos, u32)],
    heads: BinaryHeap<Reverse<Head>>,
}

impl<'a> Walk<'a> {
    /// The selected records from a position on, that position included.
    pub fn new(
        snapshot: &'a Snapshot,
        selection: Option<&'a Selection>,
        from: Position,
        direction: Direction,
    ) -> Self {
        Self {
            snapshot,
            selection,
            direction,
            from: SortKey::new(from, direction),
            ahead: parts_in_order(snapshot, direction),
            heads: BinaryHeap::new(),
        }
    }

    /// All the selected records, the earliest first.
    pub fn whole(snapshot: &'a Snapshot, selection: &'a Selection) -> Self {
        Self::new(
            snapshot,
            Some(selection),
            Position::START,
            Direction::Forward,
        )
    }

    /// The first record past a position among those that `pick` chooses in each part. Only parts
    /// in the way are asked.
    pub fn nearest(
        snapshot: &Snapshot,
        from: Position,
        direction: Direction,
        pick: impl Fn(usize, &Part) -> Bits,
    ) -> Option<Position> {
        let from = SortKey::new(from, direction);
        let mut nearest: Option<SortKey> = None;
        for &(start, end, part) in parts_in_order(snapshot, direction) {
            if nearest.is_some_and(|nearest| start > nearest.time) {
                break;
            }
            if end < from.time {
                continue;
            }
            let part = part as usize;
            for index in pick(part, &snapshot.parts[part]).iter() {
                let key = SortKey::new(snapshot.position(part, index), direction);
                if key > from && nearest.is_none_or(|nearest| key < nearest) {
                    nearest = Some(key);
                }
            }
        }
        nearest.map(|key| key.position(direction))
    }

    /// The index of the record that is so many steps into a part.
    #[inline]
    fn index_at(&self, part: usize, steps: usize) -> usize {
        let part = &self.snapshot.parts[part];
        match self.direction {
            Direction::Forward => part.in_order(steps),
            Direction::Backward => part.in_order(part.len() - 1 - steps),
        }
    }

    #[inline]
    fn key_at(&self, part: usize, steps: usize) -> SortKey {
        let position = self.snapshot.position(part, self.index_at(part, steps));
        SortKey::new(position, self.direction)
    }

    /// The part's first selected record from so many steps in.
    #[inline]
    fn head(&self, part: usize, steps: usize) -> Option<Reverse<Head>> {
        let is_selected = |steps: &usize| match self.selection {
            Some(selection) => selection.parts[part].bits.has(self.index_at(part, *steps)),
            None => true,
        };
        let steps = (steps..self.snapshot.parts[part].len()).find(is_selected)?;
        let key = self.key_at(part, steps);
        Some(Reverse(Head { key, steps }))
    }

    /// Enters each part that may have a record before those that are queued.
    #[inline]
    fn enter_reached_parts(&mut self) {
        while let Some((&(start, end, part), rest)) = self.ahead.split_first() {
            let next = self.heads.peek();
            if next.is_some_and(|Reverse(next)| start > next.key.time) {
                return;
            }
            self.ahead = rest;
            if end >= self.from.time {
                self.enter(part as usize);
            }
        }
    }

    fn enter(&mut self, part: usize) {
        let picked = self.selection.map(|selection| &selection.parts[part]);
        if picked.is_some_and(|picked| picked.counts.records == 0) {
            return;
        }
        let is_behind = |steps| self.key_at(part, steps) < self.from;
        let head = self.head(part, self.snapshot.parts[part].count_while(is_behind));
        self.heads.extend(head);
    }
}

fn parts_in_order(snapshot: &Snapshot, direction: Direction) -> &[(Nanos, Nanos, u32)] {
    match direction {
        Direction::Forward => snapshot.by_start(),
        Direction::Backward => snapshot.by_end(),
    }
}

impl Iterator for Walk<'_> {
    type Item = Position;

    fn next(&mut self) -> Option<Position> {
        self.enter_reached_parts();
        let Reverse(head) = self.heads.peek()?;
        let position = head.key.position(self.direction);
        // The part's next record mostly stays on top, so replacing is quicker than pushing.
        match self.head(position.part, head.steps + 1) {
            Some(next) => *self.heads.peek_mut()? = next,
            None => drop(self.heads.pop()),
        }
        Some(position)
    }
}
