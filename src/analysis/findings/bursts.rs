//! What is kept of one part's matches of one signature.
//!
//! In a storm nearly every record is a burst of its own, so a burst takes a few bytes. Its names
//! are numbers, and its tallies are worked out again from its records.

use std::fmt::Write;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;
use string_interner::backend::StringBackend;
use string_interner::symbol::SymbolU32;
use string_interner::{StringInterner, Symbol};

use super::tally::{Called, Classes, Tally};
use crate::kube::Kinds;
use crate::kube::error::Endpoint;
use crate::model::{Bits, Numbers, Part};
use crate::time::Nanos;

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
    /// There is at least one.
    pub records: u16,
    /// The time of the last.
    pub last: Nanos,
    pub classes: Classes,
    pub called: Called,
}

/// The number of a subject's or an endpoint's name. Numbers are in no particular order.
pub type Name = SymbolU32;

/// The names in the bursts of all parts, each once.
#[derive(Default)]
pub struct Names {
    interner: StringInterner<StringBackend<Name>>,
    /// Where an endpoint is spelled.
    address: String,
}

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
        self.interner.resolve(topic.name()?)
    }

    /// Its host and its port.
    pub fn address(&self, name: Option<Name>) -> Option<(&str, u16)> {
        let (host, port) = self.interner.resolve(name?)?.rsplit_once(':')?;
        Some((host, port.parse().ok()?))
    }

    fn add_topic(&mut self, thread: &Thread) -> Topic {
        match (thread.shape, &thread.subject) {
            (Some(shape), _) => Topic(shape),
            (None, Some(subject)) => {
                Topic(self.interner.get_or_intern(subject).to_usize() as u64 + 1)
            }
            (None, None) => Topic::PROGRAM,
        }
    }

    fn add_endpoint(&mut self, Endpoint { host, port }: &Endpoint) -> Name {
        self.address.clear();
        let _ = write!(self.address, "{host}:{port}");
        self.interner.get_or_intern(&self.address)
    }
}

/// Stands for a thread's subject, or is the key of its shape where its kind is unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(Rust, packed(4))]
pub struct Topic(pub u64);

impl Topic {
    /// The subject is the program itself.
    pub const PROGRAM: Self = Self(0);

    /// Only for one that stands for a subject.
    pub fn name(self) -> Option<Name> {
        Name::try_from_usize(self.0.checked_sub(1)? as usize)
    }
}

/// A column of topics. A subject's takes half the room of a shape's.
enum Topics {
    Subjects(Box<[u32]>),
    Shapes(Box<[Topic]>),
}

impl Topics {
    fn new(topics: &[Topic], kind: Kind) -> Self {
        match kind {
            Kind::Signature(_) => Self::Subjects(topics.iter().map(|one| one.0 as u32).collect()),
            Kind::Unknown => Self::Shapes(topics.into()),
        }
    }

    #[inline]
    fn at(&self, burst: usize) -> Topic {
        match self {
            Self::Subjects(numbers) => Topic(numbers[burst].into()),
            Self::Shapes(topics) => topics[burst],
        }
    }
}

/// What most bursts of a section agree in.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Manner {
    is_embedded: bool,
    classes: Classes,
    calls_others: bool,
}

/// What a [`Section`] knows of an [`OpenBurst`], besides its records.
#[derive(Clone, Copy)]
pub struct Burst {
    pub topic: Topic,
    pub is_embedded: bool,
    pub classes: Classes,
    /// The first endpoint that it names, which is its thread's where those are kept apart.
    pub endpoint: Option<Name>,
    calls_others: bool,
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

/// One part's bursts of one kind, in columns. A record is in at most one of them.
pub struct Section {
    pub kind: Kind,
    pub recoveries: Box<[Recovery]>,
    topics: Topics,
    /// Empty if no burst names one.
    endpoints: Box<[Option<Name>]>,
    /// Each once, and each burst's place among them.
    manners: Box<[Manner]>,
    manner_numbers: Numbers,
    /// Where each burst ends in `records`.
    ends: Box<[u16]>,
    /// Burst by burst.
    records: Box<[u16]>,
    /// The records that match each verdict's `records`, then each cause's `if`.
    shares: Box<[Option<Bits>]>,
    /// In the order of their bursts.
    sums: Box<[Sums]>,
}

/// A record of a burst.
pub struct Member {
    pub burst: u16,
    pub index: u16,
}

/// A [`Section`] in the making.
#[derive(Default)]
pub struct OpenSection {
    pub bursts: Vec<OpenBurst>,
    /// In time order.
    pub members: Vec<Member>,
    /// Each with the index of its record.
    pub recoveries: Vec<(Thread, u16)>,
    pub shares: Vec<Option<Bits>>,
}

impl OpenSection {
    pub fn close(self, kind: Kind, part: &Part, names: &SharedNames) -> Section {
        let mut topics = Vec::with_capacity(self.bursts.len());
        let mut endpoints = Vec::with_capacity(self.bursts.len());
        let mut recoveries = Vec::new();
        let mut names = names.lock();
        for open in &self.bursts {
            let endpoint = open.thread.endpoint.as_ref().or(open.called.first.as_ref());
            topics.push(names.add_topic(&open.thread));
            endpoints.push(endpoint.map(|endpoint| names.add_endpoint(endpoint)));
        }
        for (thread, index) in &self.recoveries {
            recoveries.push(Recovery {
                topic: names.add_topic(thread),
                is_embedded: thread.is_embedded,
                index: *index,
            });
        }
        drop(names);
        if endpoints.iter().all(Option::is_none) {
            endpoints.clear();
        }

        let (manners, manner_numbers) = self.manners();
        let (ends, records) = self.records_by_burst();
        // Copied to fit: shrinking in place would leave holes all over the heap.
        let mut section = Section {
            kind,
            recoveries: recoveries.as_slice().into(),
            topics: Topics::new(&topics, kind),
            endpoints: endpoints.as_slice().into(),
            manners,
            manner_numbers,
            ends,
            records,
            shares: self.shares.into(),
            sums: Box::default(),
        };
        let long = (0..section.len()).filter(|&burst| section.records(burst).len() >= LONG_BURST);
        let sums = long.map(|burst| Sums {
            burst,
            all: section.tally(part, burst),
            shares: section.shares(part, burst),
        });
        section.sums = sums.collect();
        section
    }

    fn manners(&self) -> (Box<[Manner]>, Numbers) {
        let mut manners = Vec::new();
        let mut known = HashMap::default();
        let mut numbers = Vec::with_capacity(self.bursts.len());
        for open in &self.bursts {
            let manner = Manner {
                is_embedded: open.thread.is_embedded,
                classes: open.classes,
                calls_others: open.called.has_others,
            };
            numbers.push(*known.entry(manner).or_insert_with(|| {
                manners.push(manner);
                manners.len() as u16 - 1
            }));
        }
        (manners.into(), Numbers::new(&numbers))
    }

    /// Where each burst ends, and the records.
    fn records_by_burst(&self) -> (Box<[u16]>, Box<[u16]>) {
        // Each starts where its burst does, and moves on with every record.
        let mut ends = Vec::with_capacity(self.bursts.len());
        let mut count = 0;
        for open in &self.bursts {
            ends.push(count);
            count += open.records;
        }
        let mut records = vec![0; self.members.len()];
        for member in &self.members {
            let end = &mut ends[usize::from(member.burst)];
            records[usize::from(*end)] = member.index;
            *end += 1;
        }
        (ends.into(), records.into())
    }
}

impl Section {
    /// How many bursts it has.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    #[inline]
    pub fn burst(&self, burst: usize) -> Burst {
        let manner = self.manners[usize::from(self.manner_numbers.get(burst).unwrap_or(0))];
        Burst {
            topic: self.topics.at(burst),
            is_embedded: manner.is_embedded,
            classes: manner.classes,
            endpoint: self.endpoints.get(burst).copied().flatten(),
            calls_others: manner.calls_others,
        }
    }

    /// A burst's indices in the part, in time order.
    pub fn records(&self, burst: usize) -> &[u16] {
        let start = self.ends[..burst].last().copied().unwrap_or(0);
        &self.records[start.into()..self.ends[burst].into()]
    }

    /// That of its tally, which only a slow record can put before its first.
    pub fn start(&self, part: &Part, burst: usize) -> Nanos {
        match part.facts().any.contains(Kinds::SLOW) {
            true => self.tally(part, burst).start,
            false => part.time(self.records(burst)[0].into()),
        }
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
