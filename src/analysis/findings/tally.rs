//! Some records, summed up: how many, when, and at what rhythm.

use crate::kube::Kinds;
use crate::kube::error::{Endpoint, ErrorClass};
use crate::model::{Part, RecordId};
use crate::time::{Nanos, SECOND};

/// Records closer together than this are one beat of a failure's rhythm.
const ONE_BEAT: Nanos = SECOND / 2;

/// A moment, and the record that shows it. What a saved status shows may have no record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Sample {
    pub time: Nanos,
    pub record: Option<RecordId>,
}

impl Sample {
    pub fn at(part: &Part, index: usize) -> Self {
        Self {
            time: part.time(index),
            record: Some(part.record_id(index)),
        }
    }
}

/// The slowest of some slow records.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slowest {
    pub took: Nanos,
    pub record: RecordId,
}

/// It stands for at least one record.
#[derive(Clone, Copy, Debug)]
pub struct Tally {
    pub count: usize,
    /// When the first began: a slow request is logged as it ends.
    pub start: Nanos,
    pub first: Sample,
    pub last: Sample,
    pub slowest: Option<Slowest>,
    /// How many pauses lie between its records, the longest of them, and the last.
    pub pauses: u32,
    pub longest_pause: Nanos,
    pub last_pause: Nanos,
}

impl Tally {
    #[inline]
    pub fn of_record(part: &Part, index: usize) -> Self {
        let facts = part.facts();
        let is_slow = facts.any.contains(Kinds::SLOW) && facts.kinds[index].contains(Kinds::SLOW);
        let took = is_slow.then(|| facts.duration(index)).flatten();
        let record = part.record_id(index);
        let sample = Sample::at(part, index);
        Self {
            start: sample.time - took.unwrap_or(0).max(0),
            slowest: took.map(|took| Slowest { took, record }),
            ..Self::of_sample(sample)
        }
    }

    pub fn of_sample(sample: Sample) -> Self {
        Self {
            count: 1,
            start: sample.time,
            first: sample,
            last: sample,
            slowest: None,
            pauses: 0,
            longest_pause: 0,
            last_pause: 0,
        }
    }

    #[inline]
    pub fn with(self, other: Self) -> Self {
        let (earlier, later) = if self.last <= other.last {
            (self, other)
        } else {
            (other, self)
        };
        let pause = Some(later.first.time - earlier.last.time).filter(|&pause| pause > ONE_BEAT);
        let last_pause = match later.last_pause {
            0 => pause.unwrap_or(earlier.last_pause),
            own => own,
        };
        Self {
            count: self.count + other.count,
            start: self.start.min(other.start),
            first: self.first.min(other.first),
            last: later.last,
            slowest: self.slowest.max(other.slowest),
            pauses: self.pauses + other.pauses + u32::from(pause.is_some()),
            longest_pause: self
                .longest_pause
                .max(other.longest_pause)
                .max(pause.unwrap_or(0)),
            last_pause,
        }
    }

    /// Adds to a sum that may still be empty.
    pub fn add_to(self, sum: &mut Option<Self>) {
        *sum = Some(sum.map_or(self, |sum| sum.with(self)));
    }

    pub fn span(&self) -> Nanos {
        self.last.time - self.start
    }
}

/// The classes of some errors.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Classes(u32);

impl Classes {
    pub fn insert(&mut self, class: Option<ErrorClass>) {
        self.0 |= class.map_or(0, |class| 1 << class as u32);
    }

    pub fn extend(&mut self, other: Self) {
        self.0 |= other.0;
    }

    pub fn has(self, class: ErrorClass) -> bool {
        self.0 & (1 << class as u32) != 0
    }

    pub fn has_any(self, classes: &[ErrorClass]) -> bool {
        classes.iter().any(|&class| self.has(class))
    }
}

/// The endpoints that some errors name.
#[derive(Clone, Debug, Default)]
pub struct Called {
    pub first: Option<Endpoint>,
    pub has_others: bool,
}

impl Called {
    pub fn insert(&mut self, endpoint: Option<Endpoint>) {
        match (&self.first, endpoint) {
            (Some(first), Some(endpoint)) => self.has_others |= first.host != endpoint.host,
            (None, endpoint) => self.first = endpoint,
            (Some(_), None) => {}
        }
    }

    pub fn extend(&mut self, other: &Self) {
        self.insert(other.first.clone());
        self.has_others |= other.has_others;
    }

    /// The endpoint, if they all name one host.
    pub fn only(&self) -> Option<&Endpoint> {
        self.first.as_ref().filter(|_| !self.has_others)
    }
}
