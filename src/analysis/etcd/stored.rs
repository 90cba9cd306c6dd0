//! What is kept of each part's etcd records. A request's record takes 14 or 22 bytes, and no text.

use std::hash::BuildHasher;
use std::num::NonZeroU64;

use foldhash::fast::FixedState;

use super::record::{Detail, EtcdRecord};
use crate::analysis::scan::{Collector, Visited};
use crate::bytes::find;
use crate::kube::Kinds;
use crate::kube::etcd::{Operation, Role};
use crate::model::{Part, Repeat};
use crate::time::{Nanos, Stamps};

/// Stands for a key. Most of it is a hash of the key's prefix, since all prefixes are told apart,
/// while keys are compared only among requests of one moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KeyDigest(NonZeroU64);

impl KeyDigest {
    const KEY_BITS: u32 = 20;

    fn new(key: &str) -> Self {
        let hash = |text: &str| FixedState::default().hash_one(text);
        let of_key = hash(key) >> (u64::BITS - Self::KEY_BITS);
        Self(NonZeroU64::MIN | (hash(prefix(key)) << Self::KEY_BITS | of_key))
    }

    /// The same for all keys with its prefix.
    pub fn prefix(self) -> NonZeroU64 {
        self.0 | ((1 << Self::KEY_BITS) - 1)
    }
}

/// `/registry/pods` of `/registry/pods/shop/web-0`. A custom resource's has its group too.
pub fn prefix(key: &str) -> &str {
    let bytes = key.as_bytes();
    let after = |slash: Option<usize>| find(bytes, slash? + 1, b'/');
    let first = after(find(bytes, 0, b'/'));
    let second = after(first);
    let end = match first.zip(second) {
        Some((first, end)) if find(&bytes[..end], first, b'.').is_some() => after(second),
        _ => second,
    };
    &key[..end.unwrap_or(key.len())]
}

/// An [`EtcdRecord`] of a request, without what its part knows.
#[derive(Clone, Copy)]
#[repr(Rust, packed(2))]
struct StoredRecord {
    key: Option<KeyDigest>,
    index: u16,
    number: Option<Number>,
    role: Role,
    operation: Operation,
    has_failed: bool,
}

/// What a record's number is. A record with an id states no start.
#[derive(Clone, Copy)]
enum Number {
    WriteId,
    /// How long before it was logged it began, where that is not its duration.
    Age,
}

impl StoredRecord {
    /// `number` is only read if it has one.
    #[inline]
    fn restore(self, part: &Part, duration: Nanos, number: u64) -> EtcdRecord<KeyDigest> {
        let index = self.index.into();
        let (age, detail) = match self.number {
            Some(Number::WriteId) => (duration, Detail::WriteId(number)),
            Some(Number::Age) => (number.cast_signed(), Detail::None),
            None => (duration, Detail::None),
        };
        let start = part.time(index) - age;
        EtcdRecord {
            id: part.record_id(index),
            role: self.role,
            operation: self.operation,
            key: self.key,
            start,
            end: start + duration,
            detail,
            has_failed: self.has_failed,
        }
    }
}

/// One part's records, each list in the order logged.
#[derive(Default)]
pub struct PartRecords {
    requests: Vec<StoredRecord>,
    /// Those of the requests that have one.
    numbers: Vec<u64>,
    pub events: Vec<EtcdRecord<KeyDigest>>,
}

impl PartRecords {
    /// How many records of requests it has.
    pub fn len(&self) -> usize {
        self.requests.len()
    }

    /// The records of requests, after the first so many.
    pub fn restore(
        &self,
        part: &Part,
        skipped: usize,
    ) -> impl Iterator<Item = EtcdRecord<KeyDigest>> {
        let (before, records) = self.requests.split_at(skipped);
        let taken = before.iter().filter(|one| one.number.is_some()).count();
        let mut numbers = self.numbers[taken..].iter().copied();
        let mut durations = part.facts().durations().peekable();
        records.iter().map(move |record| {
            let index = usize::from(record.index);
            while durations.next_if(|&(own, _)| own < index).is_some() {}
            let own = durations.next_if(|&(own, _)| own == index);
            let duration = own.map_or(0, |(_, took)| took.max(0));
            let number = record.number.and_then(|_| numbers.next());
            record.restore(part, duration, number.unwrap_or(0))
        })
    }

    fn add(&mut self, record: &EtcdRecord<KeyDigest>, part: &Part, index: usize) {
        let logged = part.time(index);
        let (kind, number) = match record.write_id() {
            Some(id) => Some((Number::WriteId, id)),
            None if record.end == logged => None,
            None => Some((Number::Age, (logged - record.start).cast_unsigned())),
        }
        .unzip();
        self.numbers.extend(number);
        self.requests.push(StoredRecord {
            key: record.key,
            index: index as u16,
            number: kind,
            role: record.role,
            operation: record.operation,
            has_failed: record.has_failed,
        });
    }
}

/// Where a record is among the requests, and where its number is if it has one.
#[derive(Clone, Copy)]
struct Place {
    request: u16,
    number: u16,
}

/// A part's [`PartRecords`] in the making.
#[derive(Default)]
pub struct Draft {
    records: PartRecords,
    /// That of each apply warning that is no repeat.
    applies: Vec<Option<Place>>,
    stamps: Stamps,
}

/// Collects each part's [`PartRecords`].
pub struct EtcdRecords;

impl Collector for EtcdRecords {
    type Draft = Draft;
    type Output = PartRecords;

    const VISITS: Option<Kinds> = Some(Kinds::ETCD);

    fn visit(&self, draft: &mut Draft, visited: &Visited<'_, '_>) {
        let Visited {
            part,
            index,
            entry,
            facets,
        } = *visited;
        if facets.etcd_role == Some(Role::ReadLoop) {
            return;
        }
        let stamps = &mut draft.stamps;
        let Some(record) = EtcdRecord::read(part, index, entry, facets, stamps, KeyDigest::new)
        else {
            return;
        };
        let records = &mut draft.records;
        if records.requests.is_empty() {
            records.requests.reserve(part.len() - index);
            records.numbers.reserve(part.len() - index);
            draft.applies.resize(part.len(), None);
        }
        if record.role == Role::Apply {
            draft.applies[index] = Some(Place {
                request: records.requests.len() as u16,
                number: records.numbers.len() as u16,
            });
        }
        match record.role {
            Role::Event(_) => records.events.push(record),
            Role::ReadLoop => {}
            _ => records.add(&record, part, index),
        }
    }

    fn copy(&self, draft: &mut Draft, index: usize, repeat: &Repeat<'_>) -> bool {
        // The others state when they began, which is then another while ago.
        let Some(&Some(place)) = draft.applies.get(repeat.original) else {
            return false;
        };
        let records = &mut draft.records;
        let original = records.requests[usize::from(place.request)];
        if original.number.is_some() {
            let number = records.numbers[usize::from(place.number)];
            records.numbers.push(number);
        }
        records.requests.push(StoredRecord {
            index: index as u16,
            ..original
        });
        true
    }

    fn finish(&self, Draft { records, .. }: Draft, _: &Part) -> PartRecords {
        // Copied to fit: shrinking in place would leave holes all over the heap.
        PartRecords {
            requests: records.requests.to_vec(),
            numbers: records.numbers.to_vec(),
            events: records.events.to_vec(),
        }
    }
}
