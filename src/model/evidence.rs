//! What records say about their source: its year, its zone, its component and its formats.
//!
//! Appending the evidence of two stretches gives that of the whole, so the result does not depend
//! on the chunks.

use smallvec::SmallVec;

use crate::kube::component::Votes;
use crate::parse::Format;
use crate::time::{Anchor, DAY, LEAP_YEAR, MINUTE, Nanos, SECOND, Stamp};

const QUARTER_HOUR: Nanos = 15 * MINUTE;

/// What a year or a zone was taken from, the most trusted first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Basis {
    Flag,
    Wrapper,
    TraceHeader,
    Neighbour,
    OtherSource,
    FileDate,
    Default,
}

/// The first and the last of something in a stretch of records.
#[derive(Clone, Copy, Debug)]
pub struct Ends<T> {
    pub first: T,
    pub last: T,
}

impl<T: Copy> Ends<T> {
    /// The ends of a stretch that is followed by one with these ends.
    fn joined(earlier: Option<Self>, first: T, last: T) -> Self {
        Self {
            first: earlier.map_or(first, |ends| ends.first),
            last,
        }
    }
}

/// The votes that one kind of sign gave to one zone.
#[derive(Clone, Copy, Debug)]
struct ZoneVotes {
    basis: Basis,
    /// Quarters of an hour east of UTC.
    quarters: i8,
    count: u32,
}

/// A difference between a record's time and its wrapper's, and the zone that it came to.
#[derive(Clone, Copy, Debug)]
struct Difference {
    nanos: Nanos,
    quarters: Option<i8>,
}

/// What one stretch of a source's records says of that source.
#[derive(Clone, Debug, Default)]
pub struct Evidence {
    /// The first and the last time that records gave themselves.
    ends: Option<Ends<Stamp>>,
    /// The first and the last yearless time. The last counts on through New Year.
    pub yearless: Option<Ends<Nanos>>,
    /// The year of the first yearless time.
    pub year: Option<(Basis, i32)>,
    votes: SmallVec<[ZoneVotes; 2]>,
    last_difference: Option<Difference>,
    /// How many records could be compared with their wrapper.
    wrapped: u32,
    /// Its wrapper's local times are not those of its records.
    pub has_foreign_wrapper: bool,
    pub has_leap_day: bool,
    pub components: Votes,
    pub formats: [u32; Format::ALL.len()],
    /// By [`super::chunk::Tag::rank`].
    pub levels: [u32; 6],
    pub cut_records: u32,
}

/// How many years lie between two yearless times that follow each other. Small steps back are only
/// disorder.
#[inline]
fn years_between(earlier: Nanos, later: Nanos) -> Nanos {
    match later - earlier {
        step if step < -LEAP_YEAR / 2 => 1,
        step if step > 335 * DAY => -1,
        _ => 0,
    }
}

impl Evidence {
    /// A yearless time that follows those seen, moved into its year.
    #[inline]
    fn continued(&self, yearless: Nanos) -> Nanos {
        let Some(Ends { last, .. }) = self.yearless else {
            return yearless;
        };
        // Bounded so that a log of random dates cannot overflow an instant.
        let years =
            last.div_euclid(LEAP_YEAR) + years_between(last.rem_euclid(LEAP_YEAR), yearless);
        yearless + years.clamp(-20, 20) * LEAP_YEAR
    }

    /// Notes a record's own time, and returns it as the index keeps it.
    #[inline(always)]
    pub fn observe(&mut self, mut stamp: Stamp, wrapper: Option<Stamp>) -> Stamp {
        if stamp.anchor == Anchor::Yearless {
            match &mut self.yearless {
                Some(ends) if (stamp.nanos - ends.last).abs() < DAY => ends.last = stamp.nanos,
                _ => {
                    stamp.nanos = self.continued(stamp.nanos);
                    self.yearless = Some(Ends::joined(self.yearless, stamp.nanos, stamp.nanos));
                }
            }
            self.has_leap_day |= Stamp::is_leap_day(stamp.nanos);
        }
        if let Some(wrapper) = wrapper.filter(|wrapper| says_more(*wrapper, stamp)) {
            self.compare_with_wrapper(stamp, wrapper);
        }
        if let Some(wrapper) =
            wrapper.filter(|wrapper| wrapper.anchor != Anchor::Utc && *wrapper != stamp)
        {
            self.compare_with_local_wrapper(stamp, wrapper);
        }
        match &mut self.ends {
            Some(ends) => {
                let previous = std::mem::replace(&mut ends.last, stamp);
                if previous.anchor != stamp.anchor {
                    self.compare_neighbours(previous, stamp);
                }
            }
            None => self.ends = Some(Ends::joined(None, stamp, stamp)),
        }
        stamp
    }

    pub fn wants_year_from(&self, basis: Basis) -> bool {
        self.year.is_none_or(|(known, _)| basis < known)
    }

    pub fn note_year(&mut self, basis: Basis, stamp: Stamp, near: Nanos) {
        if stamp.anchor == Anchor::Yearless && self.wants_year_from(basis) {
            self.year = Some((basis, Stamp::nearest_year(stamp.nanos, near)));
        }
    }

    #[inline]
    fn compare_with_wrapper(&mut self, stamp: Stamp, wrapper: Stamp) {
        self.note_year(Basis::Wrapper, stamp, wrapper.nanos);
        if wrapper.anchor == Anchor::Utc {
            let difference = stamp.nanos - wrapper.nanos;
            let vote = match self.last_difference {
                Some(last) if (difference - last.nanos).abs() < SECOND => last.quarters,
                _ => {
                    let vote = quarter_hours(stamp, wrapper.nanos, 5 * MINUTE);
                    self.last_difference = Some(Difference {
                        nanos: difference,
                        quarters: vote,
                    });
                    vote
                }
            };
            self.wrapped += 1;
            if let Some(quarters) = vote {
                self.vote(Basis::Wrapper, quarters, 1);
            }
        }
    }

    /// The journal's short form gives a local time. A record that states its zone shows which that
    /// is.
    fn compare_with_local_wrapper(&mut self, stamp: Stamp, wrapper: Stamp) {
        if stamp.anchor != Anchor::Utc {
            self.has_foreign_wrapper |=
                (stamp.nanos - wrapper.nanos + 10 * MINUTE).rem_euclid(DAY) > 20 * MINUTE;
        } else if let Some(quarters) = quarter_hours(wrapper, stamp.nanos, 5 * MINUTE) {
            self.wrapped += 1;
            self.vote(Basis::Wrapper, quarters, 1);
        }
    }

    fn compare_neighbours(&mut self, earlier: Stamp, later: Stamp) {
        let (vague, sure) = if says_more(later, earlier) {
            (earlier, later)
        } else {
            (later, earlier)
        };
        self.note_year(Basis::Neighbour, vague, sure.nanos);
        if let Some(quarters) =
            quarter_hours(vague, sure.nanos, 2 * MINUTE).filter(|_| sure.anchor == Anchor::Utc)
        {
            // A quiet quarter of an hour can imitate a zone. A step back in time cannot be that.
            let steps_back = (quarters > 0) == (vague == earlier) && quarters != 0;
            let is_close = quarter_hours(vague, sure.nanos, 2 * SECOND).is_some();
            if steps_back || is_close {
                self.vote(
                    Basis::Neighbour,
                    quarters,
                    u32::from(steps_back) + u32::from(is_close),
                );
            }
        }
    }

    #[inline]
    fn vote(&mut self, basis: Basis, quarters: i8, weight: u32) {
        let is_same = |votes: &&mut ZoneVotes| votes.basis == basis && votes.quarters == quarters;
        match self.votes.iter_mut().find(is_same) {
            Some(votes) => votes.count += weight,
            None => self.votes.push(ZoneVotes {
                basis,
                quarters,
                count: weight,
            }),
        }
    }

    /// The offset east of UTC that the votes agree on.
    pub fn zone(&self) -> Option<(Basis, Nanos)> {
        let cast = |basis| self.votes.iter().filter(move |votes| votes.basis == basis);
        let winner = |basis| {
            cast(basis).max_by_key(|votes| (votes.count, -votes.quarters.abs(), votes.quarters))
        };
        let by_wrapper = winner(Basis::Wrapper).filter(|votes| {
            !self.has_foreign_wrapper && u64::from(votes.count) * 5 >= u64::from(self.wrapped) * 3
        });
        let all: u32 = cast(Basis::Neighbour).map(|votes| votes.count).sum();
        let by_neighbours = winner(Basis::Neighbour)
            .filter(|votes| votes.quarters == 0 || (votes.count >= 2 && votes.count * 2 > all));
        let votes = by_wrapper.or(by_neighbours)?;
        Some((votes.basis, Nanos::from(votes.quarters) * QUARTER_HOUR))
    }

    /// Adds the evidence of the stretch that follows, and returns how many years later that starts.
    pub fn append(&mut self, next: &Self) -> i32 {
        let shift = next
            .yearless
            .map_or(0, |ends| self.continued(ends.first) - ends.first);
        let years = (shift / LEAP_YEAR) as i32;
        let moved = |mut stamp: Stamp| {
            if stamp.anchor == Anchor::Yearless {
                stamp.nanos += shift;
            }
            stamp
        };
        if let Some(Ends { first, last }) = next.yearless {
            self.yearless = Some(Ends::joined(self.yearless, first, last + shift));
        }
        if let Some(Ends { first, last }) = next.ends {
            if let Some(own) = self.ends.filter(|own| own.last.anchor != first.anchor) {
                self.compare_neighbours(own.last, moved(first));
            }
            self.ends = Some(Ends::joined(self.ends, first, moved(last)));
        }
        if let Some((basis, year)) = next.year.filter(|(basis, _)| self.wants_year_from(*basis)) {
            self.year = Some((basis, year - years));
        }
        for votes in &next.votes {
            self.vote(votes.basis, votes.quarters, votes.count);
        }
        self.components.append(&next.components);
        add(&mut self.formats, &next.formats);
        add(&mut self.levels, &next.levels);
        self.wrapped += next.wrapped;
        self.has_foreign_wrapper |= next.has_foreign_wrapper;
        self.cut_records += next.cut_records;
        self.has_leap_day |= next.has_leap_day;
        years
    }
}

fn add(sums: &mut [u32], counts: &[u32]) {
    for (sum, count) in sums.iter_mut().zip(counts) {
        *sum += count;
    }
}

#[inline]
fn says_more(one: Stamp, other: Stamp) -> bool {
    one.anchor < other.anchor
}

/// The zone in which a clock showed `local` at about the instant `utc`.
fn quarter_hours(local: Stamp, utc: Nanos, tolerance: Nanos) -> Option<i8> {
    let shown = match local.anchor {
        Anchor::Yearless => Stamp::in_year(local.nanos, Stamp::nearest_year(local.nanos, utc)),
        _ => local.nanos,
    };
    let quarters = (shown - utc + QUARTER_HOUR / 2).div_euclid(QUARTER_HOUR);
    ((-48..=56).contains(&quarters) && (shown - utc - quarters * QUARTER_HOUR).abs() <= tolerance)
        .then_some(quarters as i8)
}
