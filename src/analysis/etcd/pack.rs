//! A few thousand requests of one log, in columns. A request takes about 20 bytes, and has no text.

use std::num::NonZeroU64;

use super::requests::{Request, Write};
use super::stored::KeyDigest;
use crate::kube::etcd::Operation;
use crate::model::{Bits, RecordId, RecordList, SourceId, Times};
use crate::time::Nanos;

/// Each column has an item for every request, but `records`.
pub(super) struct Pack {
    pub source: SourceId,
    /// How many requests the packs before it have.
    pub first: usize,
    /// Those that count: the others are hidden by the query, or another member's.
    pub listed: Bits,
    starts: Times,
    durations: Times,
    heads: Box<[Head]>,
    keys: Box<[Option<KeyDigest>]>,
    /// Request by request.
    records: RecordList,
}

#[derive(Clone, Copy)]
struct Head {
    operation: Operation,
    is_bare_apply: bool,
    /// The place of its lead among the pack's records.
    lead: u16,
}

impl Pack {
    pub fn len(&self) -> usize {
        self.heads.len()
    }

    pub fn get(&self, index: usize) -> SlowRequest<'_> {
        SlowRequest { pack: self, index }
    }

    pub fn iter(&self) -> impl Iterator<Item = SlowRequest<'_>> {
        self.listed.iter().map(|index| self.get(index))
    }
}

/// One request in a pack.
#[derive(Clone, Copy)]
pub struct SlowRequest<'a> {
    pack: &'a Pack,
    index: usize,
}

impl SlowRequest<'_> {
    /// What it is found by among all the requests.
    pub fn place(self) -> usize {
        self.pack.first + self.index
    }

    /// The log of its lead.
    pub fn source(self) -> SourceId {
        self.pack.source
    }

    #[inline]
    pub fn start(self) -> Nanos {
        self.pack.starts.at(self.index)
    }

    #[inline]
    pub fn duration(self) -> Nanos {
        self.pack.durations.at(self.index)
    }

    #[inline]
    pub fn operation(self) -> Operation {
        self.pack.heads[self.index].operation
    }

    /// Its outermost record.
    pub fn lead(self) -> RecordId {
        self.pack
            .records
            .at(self.pack.heads[self.index].lead.into())
    }

    /// Of two that took as long, the later counts as the slower.
    pub fn slowness(self) -> impl Ord + use<> {
        (self.duration(), self.start(), self.lead())
    }

    /// A hash of its key's prefix, if it logged a key.
    #[inline]
    pub fn prefix(self) -> Option<NonZeroU64> {
        self.key().map(KeyDigest::prefix)
    }

    #[inline]
    pub(super) fn key(self) -> Option<KeyDigest> {
        self.pack.keys[self.index]
    }

    pub(super) fn is_bare_apply(self) -> bool {
        self.pack.heads[self.index].is_bare_apply
    }

    /// Those in its own log, its lead first.
    pub(super) fn own_records(self) -> impl Iterator<Item = RecordId> {
        let Pack { heads, records, .. } = self.pack;
        let next = heads.get(self.index + 1);
        let end = next.map_or(records.len(), |next| next.lead.into());
        (heads[self.index].lead.into()..end).map(|place| records.at(place))
    }
}

/// A [`Pack`] in the making. It takes fewer than 65,536 records.
pub(super) struct OpenPack {
    starts: Vec<Nanos>,
    durations: Vec<Nanos>,
    heads: Vec<Head>,
    keys: Vec<Option<KeyDigest>>,
    records: RecordList,
    writes: Vec<Write>,
}

/// A pack, and the writes in it by their places there.
pub(super) struct Packed {
    pub pack: Pack,
    pub writes: Vec<Write>,
}

impl OpenPack {
    pub fn with_capacity(requests: usize) -> Self {
        Self {
            starts: Vec::with_capacity(requests),
            durations: Vec::with_capacity(requests),
            heads: Vec::with_capacity(requests),
            keys: Vec::with_capacity(requests),
            records: RecordList::default(),
            writes: Vec::new(),
        }
    }

    pub fn add(&mut self, request: &Request<KeyDigest>) {
        let place = self.heads.len() as u32;
        self.writes
            .extend(request.write_id.map(|id| Write { id, place }));
        self.starts.push(request.start);
        self.durations.push(request.duration());
        self.keys.push(request.key);
        self.heads.push(Head {
            operation: request.operation,
            is_bare_apply: request.is_bare_apply(),
            lead: self.records.len() as u16,
        });
        self.records.extend(request.records.iter().copied());
    }

    /// Nothing if it has no request.
    pub fn close(self) -> Option<Packed> {
        // Copied to fit: shrinking in place would leave holes all over the heap.
        let pack = Pack {
            source: self.records.first()?.source,
            first: 0,
            listed: Bits::all(self.heads.len()),
            starts: Times::new(&self.starts),
            durations: Times::new(&self.durations),
            heads: self.heads.as_slice().into(),
            keys: self.keys.as_slice().into(),
            records: self.records.clone(),
        };
        Some(Packed {
            pack,
            writes: self.writes,
        })
    }
}
