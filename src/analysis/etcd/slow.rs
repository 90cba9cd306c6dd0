//! All the slow requests of some logs, merged a batch at a time and kept in little room.

use std::cmp::Reverse;
use std::sync::Arc;

use rayon::prelude::*;

use super::record::EtcdRecord;
use super::requests::{self, Account, Request, Write};
use super::stored::{KeyDigest, PartRecords, StoredRecord};
use crate::analysis::Scope;
use crate::kube::etcd::{self, Operation};
use crate::model::{Cancelled, Part, RecordId, Snapshot, SourceId};
use crate::time::Nanos;

/// How many of a log's records are merged at once.
const BATCH: usize = if cfg!(test) { 256 } else { 8192 };
/// A request with a record this near the end of a batch is merged again with its neighbours.
const BORDER: usize = BATCH / 8;
/// So many batches are merged side by side, which bounds the memory on any number of cores.
const BATCHES_AT_ONCE: usize = 8;

/// A request as it is kept. [`SlowRequests`] has its other records, and its key stays on disk.
#[derive(Clone, Copy, Debug)]
pub struct SlowRequest {
    pub start: Nanos,
    pub end: Nanos,
    /// Its outermost record.
    pub lead: RecordId,
    pub operation: Operation,
    key: Option<KeyDigest>,
    is_bare_apply: bool,
}

impl SlowRequest {
    pub fn duration(&self) -> Nanos {
        self.end - self.start
    }

    /// A hash of its key's prefix, if it logged a key.
    pub fn prefix(&self) -> Option<u64> {
        self.key.map(KeyDigest::prefix)
    }
}

impl Account for SlowRequest {
    fn source(&self) -> SourceId {
        self.lead.source
    }

    fn brevity(&self) -> (bool, Reverse<Nanos>) {
        (self.is_bare_apply, Reverse(self.duration()))
    }

    fn has_same_key(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

/// A record of a request besides its lead.
#[derive(Clone, Copy, Debug)]
struct Further {
    lead: RecordId,
    record: RecordId,
}

/// Each request once, however many records and members tell of it.
#[derive(Clone, Debug, Default)]
pub struct SlowRequests {
    /// Log by log.
    pub all: Vec<SlowRequest>,
    /// In the order of their leads.
    further: Vec<Further>,
}

impl SlowRequests {
    /// Those that have a selected record.
    pub(super) fn merge(
        scope: &Scope,
        known: &[(&Part, Arc<PartRecords>)],
    ) -> Result<Self, Cancelled> {
        let has_requests = |(_, records): &&(&Part, Arc<PartRecords>)| !records.requests.is_empty();
        let known = Vec::from_iter(known.iter().filter(has_requests));
        let logs = Vec::from_iter(known.chunk_by(|one, next| one.0.origin.id == next.0.origin.id));
        let records = known.iter().map(|(_, records)| records.requests.len());
        let mut settled = Settled::default();
        settled.requests.all.reserve_exact(records.sum());
        let batches = Vec::from_iter(logs.iter().flat_map(|log| Batch::all_of(log)));
        let mut pending = Vec::new();
        for batches in batches.chunks(BATCHES_AT_ONCE) {
            scope.cancel.check()?;
            let mut merged: Vec<Merged> = batches
                .par_iter()
                .with_max_len(1)
                .map(Batch::merge)
                .collect();
            // Each then has the records on both sides of the border at its start.
            for batch in &mut merged {
                std::mem::swap(&mut pending, &mut batch.last);
            }
            let at_border = |batch: &Merged| Settled::at_border(&batch.last, &batch.first);
            let borders: Vec<Settled> = merged.par_iter().map(at_border).collect();
            for (border, batch) in borders.into_iter().zip(merged) {
                settled.append(border);
                settled.append(batch.settled);
            }
            if logs.len() == 1 {
                settled.writes.clear();
            }
        }
        let mut merged = settled.requests;
        merged
            .further
            .par_sort_unstable_by_key(|one| (one.lead, one.record));
        merged.join_across_members(settled.writes);

        let mut all = std::mem::take(&mut merged.all);
        if scope.is_filtered() {
            all.retain(|request| merged.records(request).any(|id| scope.shows(id)));
        }
        Ok(Self { all, ..merged })
    }

    /// Puts each log's requests in order of their starts.
    pub(super) fn sort(&mut self) {
        for log in self
            .all
            .chunk_by_mut(|one, next| one.lead.source == next.lead.source)
        {
            log.par_sort_unstable_by_key(|request| (request.start, request.lead));
        }
    }

    fn join_across_members(&mut self, writes: Vec<Write>) {
        let mut is_repeat = vec![false; self.all.len()];
        let mut moved = Vec::new();
        requests::each_repeat(&self.all, writes, |fullest, other| {
            is_repeat[other] = true;
            let lead = self.all[fullest].lead;
            moved.extend(
                self.records(&self.all[other])
                    .map(|record| Further { lead, record }),
            );
        });
        if moved.is_empty() {
            return;
        }
        let mut is_repeat = is_repeat.into_iter();
        self.all.retain(|_| is_repeat.next() == Some(false));
        self.all.shrink_to_fit();
        self.further.extend(moved);
        self.further
            .sort_unstable_by_key(|one| (one.lead, one.record));
    }

    /// A request's records, its lead first.
    pub fn records(&self, request: &SlowRequest) -> impl Iterator<Item = RecordId> {
        let lead = request.lead;
        let later = &self.further[self.further.partition_point(|one| one.lead < lead)..];
        let further = later.iter().take_while(move |one| one.lead == lead);
        [lead].into_iter().chain(further.map(|one| one.record))
    }

    /// For each request, a record in every log that tells of it.
    pub fn leads_and_other_members(&self) -> impl Iterator<Item = RecordId> {
        let is_shared = self
            .further
            .iter()
            .any(|one| one.lead.source != one.record.source);
        let shared = self.all.iter().filter(move |_| is_shared);
        let leads = self.all.iter().map(|request| request.lead);
        leads.chain(shared.flat_map(|request| self.records(request)))
    }

    /// A request's key, read from its records.
    pub fn key(&self, snapshot: &Snapshot, request: &SlowRequest) -> Option<String> {
        request.key?;
        self.records(request).find_map(|id| {
            let record = snapshot.record(id)?;
            let entry = record.entry();
            etcd::key_as(&entry, etcd::role(&entry)?).map(str::to_owned)
        })
    }
}

type Record = EtcdRecord<KeyDigest>;

/// One log's records of requests, part by part.
type Log<'a> = [&'a (&'a Part, Arc<PartRecords>)];

/// Some of a log's records that follow each other.
struct Batch<'a> {
    /// From the part that has the first of them.
    parts: &'a Log<'a>,
    /// How many of that part's come before it.
    skipped: usize,
    is_first: bool,
    is_last: bool,
}

/// What merging one batch gives.
#[derive(Default)]
struct Merged {
    settled: Settled,
    /// The records of the requests at its start, and of those at its end.
    first: Vec<Record>,
    last: Vec<Record>,
}

impl<'a> Batch<'a> {
    fn all_of(log: &'a Log<'a>) -> Vec<Self> {
        let mut batches = Vec::new();
        let mut skipped = 0;
        for (at, (_, records)) in log.iter().enumerate() {
            while skipped < records.requests.len() {
                batches.push(Self {
                    parts: &log[at..],
                    skipped,
                    is_first: batches.is_empty(),
                    is_last: false,
                });
                skipped += BATCH;
            }
            skipped -= records.requests.len();
        }
        if let Some(last) = batches.last_mut() {
            last.is_last = true;
        }
        batches
    }

    fn records(&self) -> Vec<Record> {
        let mut all = Vec::with_capacity(BATCH);
        let mut skipped = self.skipped;
        for (part, records) in self.parts {
            let rest = &records.requests[std::mem::take(&mut skipped)..];
            let wanted = &rest[..rest.len().min(BATCH - all.len())];
            all.extend(StoredRecord::restore_all(wanted, part));
            if all.len() == BATCH {
                break;
            }
        }
        all
    }

    fn merge(&self) -> Merged {
        let mut records = self.records();
        // While they are merged, an id's offset is its record's place in the batch.
        let ids = Vec::from_iter(records.iter().map(|record| record.id));
        for (record, place) in records.iter_mut().zip(0..) {
            record.id.offset = place;
        }
        let requests = requests::merge_in_any_order(records.iter());
        let mut merged = Merged::default();
        let SlowRequests { all, further } = &mut merged.settled.requests;
        all.reserve_exact(requests.len());
        further.reserve_exact(records.len() - requests.len());
        for mut request in requests {
            let places = || request.records.iter().map(|id| id.offset as usize);
            let border = if !self.is_last && places().any(|place| place + BORDER >= BATCH) {
                &mut merged.last
            } else if !self.is_first && places().any(|place| place < BORDER) {
                &mut merged.first
            } else {
                for id in &mut request.records {
                    *id = ids[id.offset as usize];
                }
                merged.settled.add(&request);
                continue;
            };
            border.extend(places().map(|place| Record {
                id: ids[place],
                ..records[place].clone()
            }));
        }
        merged
    }
}

/// Requests that have all their own member's records.
#[derive(Default)]
struct Settled {
    requests: SlowRequests,
    writes: Vec<Write>,
}

impl Settled {
    fn add(&mut self, request: &Request<KeyDigest>) {
        let SlowRequests { all, further } = &mut self.requests;
        let lead = request.lead();
        let place = all.len() as u32;
        self.writes
            .extend(request.write_id.map(|id| Write { id, place }));
        let others = request.records[1..].iter();
        further.extend(others.map(|&record| Further { lead, record }));
        all.push(SlowRequest {
            start: request.start,
            end: request.end,
            lead,
            operation: request.operation,
            key: request.key,
            is_bare_apply: request.is_bare_apply(),
        });
    }

    fn append(&mut self, later: Self) {
        let before = self.requests.all.len() as u32;
        self.writes.extend(later.writes.iter().map(|write| Write {
            place: write.place + before,
            ..*write
        }));
        self.requests.all.extend(later.requests.all);
        self.requests.further.extend(later.requests.further);
    }

    /// Merges the records on both sides of a border between batches.
    fn at_border(before: &[Record], after: &[Record]) -> Self {
        let records = [before, after].concat();
        let mut settled = Self::default();
        for request in requests::merge_in_any_order(records.iter()) {
            settled.add(&request);
        }
        settled
    }
}
