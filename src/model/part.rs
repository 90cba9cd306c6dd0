//! A chunk placed in its source and in time.

use std::ops::{Deref, Range};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, Weak};

use super::Numbers;
use super::clock::Clock;
use super::{Chunk, Origin, RecordId};
use crate::time::{Anchor, Nanos, SECOND};

/// A pause that ends a burst of records.
const PAUSE: Nanos = 30 * SECOND;
const MOST_BURSTS: usize = 16;

/// Where a chunk stands among its source's records.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Standing {
    pub first: u32,
    pub file: u32,
    pub first_in_file: u32,
}

/// A chunk with what was learned after it was indexed: its source, its year and its zone.
pub struct Part {
    /// Changes whenever anything about the part does, so results can be remembered under it.
    pub id: u64,
    pub origin: Arc<Origin>,
    /// How many of the source's records come before it.
    pub first: u32,
    pub earliest: Nanos,
    pub latest: Nanos,
    file: u32,
    first_in_file: u32,
    pub(super) chunk: Arc<Chunk>,
    pub(super) clock: Clock,
    /// Absent where the records are in time order already.
    order: OnceLock<Option<Order>>,
    bursts: OnceLock<Box<[(Nanos, Nanos)]>>,
    life: Arc<()>,
}

/// Tells whether any snapshot still has a part, and so whether results for it are worth keeping.
pub struct Life(Weak<()>);

impl Life {
    pub fn goes_on(&self) -> bool {
        self.0.strong_count() > 0
    }
}

/// For each place in time order, how far the record that comes there lies from it in the log.
/// Records are seldom far out of order, so that usually fits a byte.
pub(super) struct Order(Numbers);

impl Order {
    /// Makes a short step back a small number too.
    const BIAS: u16 = 128;

    fn new(mut indices: Vec<u16>) -> Self {
        for (rank, index) in indices.iter_mut().enumerate() {
            *index = index.wrapping_sub(rank as u16).wrapping_add(Self::BIAS);
        }
        Self(Numbers::new(&indices))
    }

    #[inline]
    fn index(&self, rank: usize) -> usize {
        let step = self.0.get(rank).unwrap_or(Self::BIAS);
        (rank as u16)
            .wrapping_add(step)
            .wrapping_sub(Self::BIAS)
            .into()
    }
}

impl Deref for Part {
    type Target = Chunk;

    fn deref(&self) -> &Chunk {
        &self.chunk
    }
}

impl Part {
    pub(super) fn new(
        chunk: Arc<Chunk>,
        origin: Arc<Origin>,
        standing: Standing,
        clock: Clock,
    ) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let mut part = Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            origin,
            first: standing.first,
            earliest: 0,
            latest: 0,
            file: standing.file,
            first_in_file: standing.first_in_file,
            chunk,
            clock,
            order: OnceLock::new(),
            bursts: OnceLock::new(),
            life: Arc::default(),
        };
        let mut bounds = vec![part.time(0)];
        for anchor in [Anchor::Utc, Anchor::Local, Anchor::Yearless] {
            let Some((earliest, latest)) = part.extents[anchor as usize] else {
                continue;
            };
            if part.clock.is_even(anchor) {
                bounds.extend([earliest, latest].map(|time| part.clock.place(time, Some(anchor))));
            } else {
                bounds.extend(part.times_as_logged());
            }
        }
        part.earliest = bounds.iter().copied().min().unwrap_or_default();
        part.latest = bounds.iter().copied().max().unwrap_or_default();
        part
    }

    pub fn life(&self) -> Life {
        Life(Arc::downgrade(&self.life))
    }

    pub(super) fn standing(&self) -> Standing {
        Standing {
            first: self.first,
            file: self.file,
            first_in_file: self.first_in_file,
        }
    }

    #[inline(always)]
    pub fn time(&self, index: usize) -> Nanos {
        self.clock
            .place(self.chunk.times.at(index), self.chunk.tags[index].anchor())
    }

    fn times_as_logged(&self) -> Vec<Nanos> {
        let mut times = self.chunk.times.to_vec();
        for (time, tag) in times.iter_mut().zip(&self.chunk.tags) {
            *time = self.clock.place(*time, tag.anchor());
        }
        times
    }

    pub fn record_id(&self, index: usize) -> RecordId {
        RecordId {
            source: self.origin.id,
            file: self.file,
            offset: self.first_in_file + index as u32,
        }
    }

    /// How many of the source's records come before this one. An earlier file can add to that.
    pub fn ordinal(&self, index: usize) -> u32 {
        self.first + index as u32
    }

    pub fn component(&self, index: usize) -> Option<&str> {
        self.origin.component_of(self.tags[index].format())
    }

    /// Which start of its program logged a record, from 1. This reads the whole source's facts.
    pub fn run_number(&self, index: usize) -> Option<u32> {
        let source = self.origin.latest()?;
        Some(
            source
                .run_at(source.ordinal(self.record_id(index))?)?
                .number,
        )
    }

    /// The record that comes at this place in time order.
    #[inline]
    pub(super) fn in_order(&self, rank: usize) -> usize {
        self.order().map_or(rank, |order| order.index(rank))
    }

    pub(super) fn count_before(&self, time: Nanos) -> usize {
        self.count_while(|rank| self.time(self.in_order(rank)) < time)
    }

    /// How many places pass a test that fails for all after the first that fails.
    pub(super) fn count_while(&self, test: impl Fn(usize) -> bool) -> usize {
        let mut unsure = 0..self.len();
        while !unsure.is_empty() {
            let middle = unsure.start.midpoint(unsure.end);
            if test(middle) {
                unsure.start = middle + 1;
            } else {
                unsure.end = middle;
            }
        }
        unsure.start
    }

    #[inline]
    pub(super) fn order(&self) -> Option<&Order> {
        let order = self.order.get_or_init(|| {
            let times = self.times_as_logged();
            if times.is_sorted() {
                return None;
            }
            let mut order = Vec::from_iter(0..self.len() as u16);
            order.sort_by_key(|&index| times[usize::from(index)]);
            Some(Order::new(order))
        });
        order.as_ref()
    }

    /// The stretches of time that hold its records, split at the longest pauses.
    pub fn bursts(&self) -> &[(Nanos, Nanos)] {
        self.bursts.get_or_init(|| {
            if self.latest - self.earliest <= PAUSE {
                return [(self.earliest, self.latest)].into();
            }
            let mut pauses = pauses(self.times_as_logged().into_iter());
            pauses.sort_by_key(|pause| std::cmp::Reverse(pause.end - pause.start));
            pauses.truncate(MOST_BURSTS - 1);
            pauses.sort_by_key(|pause| pause.start);
            let starts = [self.earliest]
                .into_iter()
                .chain(pauses.iter().map(|pause| pause.end));
            let ends = pauses.iter().map(|pause| pause.start).chain([self.latest]);
            starts.zip(ends).collect()
        })
    }
}

/// The stretches longer than [`PAUSE`] between some times, in order. Neighbours are joined first,
/// which leaves little to sort.
fn pauses(mut times: impl Iterator<Item = Nanos>) -> Vec<Range<Nanos>> {
    let Some(first) = times.next() else {
        return Vec::new();
    };
    let mut runs = Vec::new();
    let (mut from, mut to) = (first, first);
    for time in times {
        if from - time > PAUSE || time - to > PAUSE {
            runs.push((from, to));
            (from, to) = (time, time);
        }
        from = time.min(from);
        to = time.max(to);
    }
    runs.push((from, to));
    runs.sort_unstable();
    let mut reached = runs.first().map_or(0, |&(from, _)| from);
    let mut pauses = Vec::new();
    for (from, to) in runs {
        if from - reached > PAUSE {
            pauses.push(reached..from);
        }
        reached = reached.max(to);
    }
    pauses
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn pauses_are_those_of_the_sorted_times(seconds in prop::collection::vec(0..900i64, 0..40)) {
            let mut times = Vec::from_iter(seconds.iter().map(|count| count * SECOND));
            let found = pauses(times.iter().copied());
            times.sort_unstable();
            let steps = times.windows(2).map(|pair| pair[0]..pair[1]);
            prop_assert_eq!(found, Vec::from_iter(steps.filter(|step| step.end - step.start > PAUSE)));
        }
    }
}
