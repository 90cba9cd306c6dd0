//! All the slow requests of some logs, each once.

use std::cmp::Reverse;
use std::sync::Arc;

use super::batches;
use super::pack::{Pack, Packed, SlowRequest};
use super::requests::{self, Account, Write};
use super::stored::PartRecords;
use crate::analysis::Scope;
use crate::kube::etcd;
use crate::model::{Cancelled, Part, RecordId, Snapshot, SourceId};
use crate::time::Nanos;

impl Account for SlowRequest<'_> {
    fn source(self) -> SourceId {
        SlowRequest::source(self)
    }

    fn brevity(self) -> (bool, Reverse<Nanos>) {
        (self.is_bare_apply(), Reverse(self.duration()))
    }

    fn has_same_key(self, other: Self) -> bool {
        self.key() == other.key()
    }
}

/// Two members' accounts of one write, by their places.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Repeat {
    fullest: u32,
    other: u32,
}

/// Each request once, however many records and members tell of it.
#[derive(Default)]
pub struct SlowRequests {
    /// Log by log.
    packs: Vec<Pack>,
    /// In order.
    repeats: Vec<Repeat>,
}

impl SlowRequests {
    /// Those that have a selected record.
    pub(super) fn merge(
        scope: &Scope,
        known: &[(&Part, Arc<PartRecords>)],
    ) -> Result<Self, Cancelled> {
        let has_requests = |(_, records): &&(&Part, Arc<PartRecords>)| records.len() > 0;
        let known = Vec::from_iter(known.iter().filter(has_requests));
        let logs = Vec::from_iter(known.chunk_by(|one, next| one.0.origin.id == next.0.origin.id));
        let mut merged = Self::default();
        let mut all_writes = Vec::new();
        batches::merge(&logs, &scope.cancel, |Packed { mut pack, writes }| {
            pack.first = merged
                .packs
                .last()
                .map_or(0, |last| last.first + last.len());
            if logs.len() > 1 {
                all_writes.extend(writes.iter().map(|write| Write {
                    place: write.place + pack.first as u32,
                    ..*write
                }));
            }
            merged.packs.push(pack);
        })?;
        merged.join_across_members(all_writes);
        if scope.is_filtered() {
            merged.keep_shown(scope);
        }
        Ok(merged)
    }

    fn join_across_members(&mut self, writes: Vec<Write>) {
        let mut repeats = Vec::new();
        let account = |place| self.at(place);
        requests::each_repeat(account, writes, |fullest, other| {
            repeats.push(Repeat {
                fullest: fullest as u32,
                other: other as u32,
            });
        });
        for repeat in &repeats {
            let place = repeat.other as usize;
            let number = self.pack_of(place);
            let pack = &mut self.packs[number];
            pack.listed.remove(place - pack.first);
        }
        repeats.sort_unstable();
        self.repeats = repeats;
    }

    fn keep_shown(&mut self, scope: &Scope) {
        for number in 0..self.packs.len() {
            let pack = &self.packs[number];
            let is_shown = |index| self.records(pack.get(index)).any(|id| scope.shows(id));
            self.packs[number].listed = pack.listed.filtered(is_shown);
        }
    }

    fn pack_of(&self, place: usize) -> usize {
        self.packs.partition_point(|pack| pack.first <= place) - 1
    }

    /// The request that has a [`SlowRequest::place`].
    pub fn at(&self, place: usize) -> SlowRequest<'_> {
        let pack = &self.packs[self.pack_of(place)];
        pack.get(place - pack.first)
    }

    /// Log by log, and roughly in time order.
    pub fn iter(&self) -> impl Iterator<Item = SlowRequest<'_>> {
        self.packs.iter().flat_map(Pack::iter)
    }

    pub fn len(&self) -> usize {
        self.packs.iter().map(|pack| pack.listed.count()).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.iter().next().is_none()
    }

    /// Log by log, and in order of their starts.
    pub fn in_order(&self) -> Vec<SlowRequest<'_>> {
        let mut all = Vec::from_iter(self.iter());
        for log in all.chunk_by_mut(|one, next| one.source() == next.source()) {
            log.sort_by_cached_key(|request| (request.start(), request.lead()));
        }
        all
    }

    /// The other members' accounts of a write.
    fn repeats_of(&self, request: SlowRequest<'_>) -> impl Iterator<Item = SlowRequest<'_>> {
        let place = request.place() as u32;
        let later = &self.repeats[self.repeats.partition_point(|one| one.fullest < place)..];
        let own = later.iter().take_while(move |one| one.fullest == place);
        own.map(|repeat| self.at(repeat.other as usize))
    }

    /// A request's records, its lead first.
    pub fn records(&self, request: SlowRequest<'_>) -> impl Iterator<Item = RecordId> {
        let others = self.repeats_of(request).flat_map(SlowRequest::own_records);
        request.own_records().chain(others)
    }

    /// Among them is a record of every log that tells of a request.
    pub fn records_of_each_log(&self) -> impl Iterator<Item = RecordId> {
        let firsts = self.packs.iter().filter_map(|pack| pack.iter().next());
        let shared = self.iter().take_while(|_| !self.repeats.is_empty());
        let others = shared.flat_map(|request| self.repeats_of(request));
        firsts.chain(others).map(SlowRequest::lead)
    }

    /// A request's key, read from its records.
    pub fn key(&self, snapshot: &Snapshot, request: SlowRequest<'_>) -> Option<String> {
        request.key()?;
        self.records(request).find_map(|id| {
            let record = snapshot.record(id)?;
            let entry = record.entry();
            etcd::key_as(&entry, etcd::role(&entry)?).map(str::to_owned)
        })
    }
}
