//! Merging the records of whole logs into requests, a batch at a time.
//!
//! Batches are cut by the number of records, so the requests do not depend on a log's chunks.

use std::sync::Arc;

use rayon::prelude::*;

use super::pack::{OpenPack, Packed};
use super::record::EtcdRecord;
use super::requests;
use super::stored::{KeyDigest, PartRecords};
use crate::model::{Cancel, Cancelled, Part};

/// How many of a log's records are merged at once.
const BATCH: usize = if cfg!(test) { 256 } else { 8192 };
/// A request with a record this near the end of a batch is merged again with its neighbours.
const BORDER: usize = BATCH / 8;
/// So many batches are merged side by side, which bounds the memory on any number of cores.
const BATCHES_AT_ONCE: usize = 16;

/// Gives the requests of some logs, log by log.
pub(super) fn merge(
    logs: &[&Log<'_>],
    cancel: &Cancel,
    mut take: impl FnMut(Packed),
) -> Result<(), Cancelled> {
    let batches = Vec::from_iter(logs.iter().flat_map(|log| Batch::all_of(log)));
    let mut pending = Vec::new();
    for batches in batches.chunks(BATCHES_AT_ONCE) {
        cancel.check()?;
        let mut merged: Vec<Merged> = batches
            .par_iter()
            .with_max_len(1)
            .map(Batch::merge)
            .collect();
        // Each then has the records on both sides of the border at its start.
        for batch in &mut merged {
            std::mem::swap(&mut pending, &mut batch.last);
        }
        let at_border = |batch: &Merged| merge_at_border(&batch.last, &batch.first);
        let borders: Vec<_> = merged.par_iter().map(at_border).collect();
        for (border, batch) in borders.into_iter().zip(merged) {
            border.into_iter().chain(batch.settled).for_each(&mut take);
        }
    }
    Ok(())
}

type Record = EtcdRecord<KeyDigest>;

/// One log's records of requests, part by part.
pub(super) type Log<'a> = [&'a (&'a Part, Arc<PartRecords>)];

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
    /// The requests that have all their own member's records.
    settled: Option<Packed>,
    /// The records of the requests at its start, and of those at its end.
    first: Vec<Record>,
    last: Vec<Record>,
}

impl<'a> Batch<'a> {
    fn all_of(log: &'a Log<'a>) -> Vec<Self> {
        let mut batches = Vec::new();
        let mut skipped = 0;
        for (at, (_, records)) in log.iter().enumerate() {
            while skipped < records.len() {
                batches.push(Self {
                    parts: &log[at..],
                    skipped,
                    is_first: batches.is_empty(),
                    is_last: false,
                });
                skipped += BATCH;
            }
            skipped -= records.len();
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
            let rest = records.restore(part, std::mem::take(&mut skipped));
            all.extend(rest.take(BATCH - all.len()));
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
        let mut settled = OpenPack::with_capacity(requests.len());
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
                settled.add(&request);
                continue;
            };
            border.extend(places().map(|place| Record {
                id: ids[place],
                ..records[place].clone()
            }));
        }
        merged.settled = settled.close();
        merged
    }
}

/// Merges the records on both sides of a border between batches.
fn merge_at_border(before: &[Record], after: &[Record]) -> Option<Packed> {
    let records = [before, after].concat();
    let requests = requests::merge_in_any_order(records.iter());
    let mut pack = OpenPack::with_capacity(requests.len());
    for request in &requests {
        pack.add(request);
    }
    pack.close()
}
