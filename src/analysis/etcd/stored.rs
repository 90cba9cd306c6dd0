//! What is kept of each part's etcd records. A request's record takes 24 bytes, and has no text.

use std::hash::BuildHasher;
use std::iter::successors;
use std::num::NonZeroU64;

use foldhash::fast::FixedState;

use super::record::{Detail, EtcdRecord};
use crate::analysis::scan::{Collector, Visited};
use crate::bytes::find;
use crate::kube::Kinds;
use crate::kube::etcd::{Operation, Role};
use crate::model::{Part, Repeat};
use crate::time::Nanos;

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

    pub fn prefix(self) -> u64 {
        self.0.get() >> Self::KEY_BITS
    }
}

/// `/registry/pods` of `/registry/pods/shop/web-0`. A custom resource's has its group too.
pub fn prefix(key: &str) -> &str {
    let slash = |from| find(key.as_bytes(), from, b'/');
    let mut slashes = successors(slash(0), |at| slash(at + 1)).skip(1);
    let end = match (slashes.next(), slashes.next()) {
        (Some(first), Some(second)) if find(&key.as_bytes()[..second], first, b'.').is_some() => {
            slashes.next()
        }
        (_, second) => second,
    };
    &key[..end.unwrap_or(key.len())]
}

/// An [`EtcdRecord`] of a request, without what its part knows.
#[derive(Clone, Copy)]
pub struct StoredRecord {
    key: Option<KeyDigest>,
    /// The id of its write, or else how long before it was logged it began. A record with an id
    /// states no start.
    number: u64,
    has_write_id: bool,
    index: u16,
    role: Role,
    operation: Operation,
    has_failed: bool,
}

impl StoredRecord {
    fn new(record: &EtcdRecord<KeyDigest>, part: &Part, index: usize) -> Self {
        let age = part.time(index) - record.start;
        Self {
            key: record.key,
            number: record.write_id().unwrap_or(age.cast_unsigned()),
            has_write_id: record.write_id().is_some(),
            index: index as u16,
            role: record.role,
            operation: record.operation,
            has_failed: record.has_failed,
        }
    }

    /// The records are some of the part's, in its order.
    pub fn restore_all(
        records: &[Self],
        part: &Part,
    ) -> impl Iterator<Item = EtcdRecord<KeyDigest>> {
        let mut durations = part.facts().durations().peekable();
        records.iter().map(move |record| {
            let index = usize::from(record.index);
            while durations.next_if(|&(own, _)| own < index).is_some() {}
            let own = durations.next_if(|&(own, _)| own == index);
            record.restore(part, own.map_or(0, |(_, took)| took.max(0)))
        })
    }

    fn restore(&self, part: &Part, duration: Nanos) -> EtcdRecord<KeyDigest> {
        let index = self.index.into();
        let (age, detail): (Nanos, Detail) = match self.has_write_id {
            true => (duration, Detail::WriteId(self.number)),
            false => (self.number.cast_signed(), Detail::None),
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
    pub requests: Vec<StoredRecord>,
    pub events: Vec<EtcdRecord<KeyDigest>>,
}

/// A part's [`PartRecords`] in the making.
#[derive(Default)]
pub struct Draft {
    records: PartRecords,
    /// The place among the requests of each apply warning that is no repeat.
    applies: Vec<Option<u16>>,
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
        let Some(record) = EtcdRecord::read(part, index, entry, facets, KeyDigest::new) else {
            return;
        };
        let PartRecords { requests, events } = &mut draft.records;
        if requests.is_empty() {
            requests.reserve(part.len() - index);
            draft.applies.resize(part.len(), None);
        }
        if record.role == Role::Apply {
            draft.applies[index] = Some(requests.len() as u16);
        }
        match record.role {
            Role::Event(_) => events.push(record),
            Role::ReadLoop => {}
            _ => requests.push(StoredRecord::new(&record, part, index)),
        }
    }

    fn copy(&self, draft: &mut Draft, index: usize, repeat: &Repeat<'_>) -> bool {
        // The others state when they began, which is then another while ago.
        let Some(&Some(at)) = draft.applies.get(repeat.original) else {
            return false;
        };
        let requests = &mut draft.records.requests;
        requests.push(StoredRecord {
            index: index as u16,
            ..requests[usize::from(at)]
        });
        true
    }

    fn finish(&self, Draft { records, .. }: Draft, _: &Part) -> PartRecords {
        // Copied to fit: shrinking in place would leave holes all over the heap.
        PartRecords {
            requests: records.requests.to_vec(),
            events: records.events.to_vec(),
        }
    }
}
