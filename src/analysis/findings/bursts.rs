//! What is kept of one part's matches of one signature.
//!
//! In a storm nearly every record is a burst of its own, so a burst takes a few bytes. Its names
//! are numbers, and its tallies are worked out again from its records.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use string_interner::backend::StringBackend;
use string_interner::symbol::SymbolU32;
use string_interner::{StringInterner, Symbol};

use super::tally::{Called, Classes, Tally};
use crate::kube::error::Endpoint;
use crate::model::{Bits, Part};

/// A burst of so many records keeps its tallies, which following would otherwise redo each time.
const LONG_BURST: usize = 16;

/// What some records have in common, besides their program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// With its number.
    Signature(usize),
    /// They are errors that no signature knows.
    Unknown,
}

/// What tells one episode of a kind from another at the same time, within a source.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Thread {
    /// The records are those of an etcd inside the source's program.
    pub is_embedded: bool,
    /// Nothing where the subject is the program itself.
    pub subject: Option<Arc<str>>,
    /// Only where the signature keeps endpoints apart.
    pub endpoint: Option<Endpoint>,
    /// Of an error that no signature knows: the key of its shape.
    pub shape: Option<u64>,
}

/// Records of one thread and one part that follow each other closely, as they are collected.
pub struct OpenBurst {
    pub thread: Thread,
    /// Their indices in the part, in time order. There is at least one.
    pub records: Vec<u16>,
    pub classes: Classes,
    pub called: Called,
}

/// The number of a subject's or an endpoint's name. Numbers are in no particular order.
pub type Name = SymbolU32;

/// The names in the bursts of all parts, each once.
#[derive(Default)]
pub struct Names(StringInterner<StringBackend<Name>>);

/// [`Names`] for several threads. Nothing that can wait for the pool is done under its lock.
#[derive(Default)]
pub struct SharedNames(Mutex<Names>);

impl SharedNames {
    pub fn lock(&self) -> MutexGuard<'_, Names> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Names {
    pub fn subject(&self, topic: Topic) -> Option<&str> {
        let number = topic.0.checked_sub(1)?;
        self.0.resolve(Name::try_from_usize(number as usize)?)
    }

    /// Its host and its port.
    pub fn address(&self, name: Option<Name>) -> Option<(&str, u16)> {
        let (host, port) = self.0.resolve(name?)?.rsplit_once(':')?;
        Some((host, port.parse().ok()?))
    }

    fn add_topic(&mut self, thread: &Thread) -> Topic {
        match (thread.shape, &thread.subject) {
            (Some(shape), _) => Topic(shape),
            (None, Some(subject)) => Topic(self.0.get_or_intern(subject).to_usize() as u64 + 1),
            (None, None) => Topic::PROGRAM,
        }
    }

    fn add_endpoint(&mut self, Endpoint { host, port }: &Endpoint) -> Name {
        self.0.get_or_intern(format!("{host}:{port}"))
    }
}

/// Stands for a thread's subject, or is the key of its shape where its kind is unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(Rust, packed(4))]
pub struct Topic(pub u64);

impl Topic {
    /// The subject is the program itself.
    pub const PROGRAM: Self = Self(0);
}

/// An [`OpenBurst`] as it is kept.
#[derive(Clone, Copy)]
pub struct Burst {
    pub topic: Topic,
    pub is_embedded: bool,
    pub classes: Classes,
    /// The first endpoint that it names, which is its thread's where those are kept apart.
    pub endpoint: Option<Name>,
    calls_others: bool,
    /// Where its records end among those of its section.
    end: u16,
}

impl Burst {
    pub fn called(&self, names: &Names) -> Called {
        let endpoint = |(host, port): (&str, u16)| Endpoint {
            host: host.into(),
            port,
        };
        Called {
            first: names.address(self.endpoint).map(endpoint),
            has_others: self.calls_others,
        }
    }
}

/// A record that shows the end of a failure.
#[derive(Clone, Copy)]
pub struct Recovery {
    pub topic: Topic,
    pub is_embedded: bool,
    pub index: u16,
}

/// The tallies of a long burst.
struct Sums {
    burst: usize,
    all: Tally,
    shares: Vec<Option<Tally>>,
}

/// One part's bursts of one kind. A record is in at most one of them.
pub struct Section {
    pub kind: Kind,
    pub bursts: Box<[Burst]>,
    pub recoveries: Box<[Recovery]>,
    /// Burst by burst.
    records: Box<[u16]>,
    /// The records that match each verdict's `records`, then each cause's `if`.
    shares: Box<[Option<Bits>]>,
    /// In the order of their bursts.
    sums: Box<[Sums]>,
}

/// A [`Section`] in the making.
#[derive(Default)]
pub struct OpenSection {
    pub bursts: Vec<OpenBurst>,
    /// Each with the index of its record.
    pub recoveries: Vec<(Thread, u16)>,
    pub shares: Vec<Option<Bits>>,
}

impl OpenSection {
    pub fn close(self, kind: Kind, part: &Part, names: &SharedNames) -> Section {
        let mut records = Vec::new();
        let mut bursts = Vec::new();
        let mut recoveries = Vec::new();
        let mut names = names.lock();
        for open in &self.bursts {
            records.extend(&open.records);
            let endpoint = open.thread.endpoint.as_ref().or(open.called.first.as_ref());
            bursts.push(Burst {
                topic: names.add_topic(&open.thread),
                is_embedded: open.thread.is_embedded,
                classes: open.classes,
                endpoint: endpoint.map(|endpoint| names.add_endpoint(endpoint)),
                calls_others: open.called.has_others,
                end: records.len() as u16,
            });
        }
        for (thread, index) in &self.recoveries {
            recoveries.push(Recovery {
                topic: names.add_topic(thread),
                is_embedded: thread.is_embedded,
                index: *index,
            });
        }
        drop(names);

        // Copied to fit: shrinking in place would leave holes all over the heap.
        let mut section = Section {
            kind,
            bursts: bursts.as_slice().into(),
            recoveries: recoveries.as_slice().into(),
            records: records.as_slice().into(),
            shares: self.shares.into(),
            sums: Box::default(),
        };
        let long = (0..bursts.len()).filter(|&burst| section.records(burst).len() >= LONG_BURST);
        let sums = long.map(|burst| Sums {
            burst,
            all: section.tally(part, burst),
            shares: section.shares(part, burst),
        });
        section.sums = sums.collect();
        section
    }
}

impl Section {
    /// A burst's indices in the part, in time order.
    pub fn records(&self, burst: usize) -> &[u16] {
        let start = self.bursts[..burst].last().map_or(0, |before| before.end);
        &self.records[start.into()..self.bursts[burst].end.into()]
    }

    pub fn tally(&self, part: &Part, burst: usize) -> Tally {
        if let Some(sums) = self.sums(burst) {
            return sums.all;
        }
        let records = self.records(burst).iter();
        let mut tallies = records.map(|&index| Tally::of_record(part, index.into()));
        let first = tallies.next();
        let first = first.unwrap_or_else(|| unreachable!("a burst has a record"));
        tallies.fold(first, Tally::with)
    }

    /// Of a burst's records that match each verdict's `records`, then each cause's `if`.
    pub fn shares(&self, part: &Part, burst: usize) -> Vec<Option<Tally>> {
        if let Some(sums) = self.sums(burst) {
            return sums.shares.clone();
        }
        let tally = |share: &Option<Bits>| {
            let share = share.as_ref()?;
            let records = self.records(burst).iter().map(|&index| usize::from(index));
            let matching = records.filter(|&index| share.has(index));
            let tallies = matching.map(|index| Tally::of_record(part, index));
            tallies.reduce(Tally::with)
        };
        self.shares.iter().map(tally).collect()
    }

    fn sums(&self, burst: usize) -> Option<&Sums> {
        let at = self.sums.binary_search_by_key(&burst, |sums| sums.burst);
        Some(&self.sums[at.ok()?])
    }
}
