//! The requests, errors and etcd work of a stretch of time, read and indexed once for all the
//! chains that pass through it.

use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;

use super::error::{RequestError, RequestRef};
use super::index::{Subject, TimeIndex};
use super::request::{self, RequestRecord, ServedRequest};
use super::servers::on_different_nodes;
use crate::analysis::etcd::{self, EtcdRecord, Event};
use crate::kube::Kinds;
use crate::model::{Bits, Part, RecordId, Snapshot, SourceId};
use crate::parse::Entry;
use crate::time::{MINUTE, Nanos, SECOND};

/// Work is logged when it ends, which for a request is at most this long after any moment of it.
pub const LONGEST_WORK: Nanos = 2 * MINUTE;
/// How far from an error its request is looked for, in case the clocks differ.
pub const FARTHEST: Nanos = 2 * SECOND;
/// One window serves the moments of so long a slice of time.
const SLICE: Nanos = 4 * SECOND;
/// A cache is emptied once it holds more things than this.
const MOST_KEPT: usize = 100_000;

/// A stretch of time, both ends included.
pub type Span = RangeInclusive<Nanos>;

pub fn around(from: Nanos, to: Nanos, margin: Nanos) -> Span {
    from.saturating_sub(margin)..=to.saturating_add(margin)
}

/// Some things, and an index of them.
pub struct Indexed<T> {
    pub all: Vec<T>,
    index: TimeIndex,
}

impl<T> Indexed<T> {
    /// Candidates for a subject near a moment, which `time_in` gives by each log's clock.
    pub fn near(
        &self,
        subject: Subject<'_>,
        time_in: impl Fn(SourceId) -> Nanos,
    ) -> impl Iterator<Item = &T> {
        let places = self.index.near(subject, time_in);
        places.into_iter().map(|place| &self.all[place])
    }
}

/// The apiserver requests that ran during a span, indexed by their ends.
pub struct RequestWindow {
    pub requests: Indexed<ServedRequest>,
    /// By storage key, at the time that each turned to storage.
    by_key: TimeIndex,
    by_record: HashMap<RecordId, usize>,
}

impl RequestWindow {
    fn new(all: Vec<ServedRequest>) -> Self {
        let mut by_end = TimeIndex::default();
        let mut by_key = TimeIndex::default();
        let mut by_record = HashMap::default();
        for (place, request) in all.iter().enumerate() {
            let source = request.source();
            for record in request.records() {
                by_record.insert(record.id, place);
                for subject in subjects(request) {
                    by_end.add(subject, source, record.end, place);
                }
            }
            let keys = request.keys.iter().map(|key| Subject::for_key(key));
            for subject in keys.chain(request.may_write().then_some(Subject::Unnamed)) {
                by_key.add(subject, source, request.storage_start(), place);
                by_key.add(subject, source, request.end, place);
            }
        }
        Self {
            requests: Indexed {
                all,
                index: by_end.sorted(),
            },
            by_key: by_key.sorted(),
            by_record,
        }
    }

    pub fn holding(&self, record: RecordId) -> Option<&ServedRequest> {
        Some(&self.requests.all[*self.by_record.get(&record)?])
    }

    /// Candidates for the users of an etcd key, or for any write, near a moment.
    pub fn using(
        &self,
        key: Option<&str>,
        time_in: impl Fn(SourceId) -> Nanos,
    ) -> impl Iterator<Item = &ServedRequest> {
        let places = self
            .by_key
            .near(key.map_or(Subject::Unnamed, Subject::for_key), time_in);
        places.into_iter().map(|place| &self.requests.all[place])
    }
}

/// All that an error could have in common with a request.
pub fn subjects(request: &ServedRequest) -> Vec<Subject<'_>> {
    let mut subjects = Vec::new();
    let lead = request.lead();
    if !lead.audit_id.is_empty() {
        subjects.push(Subject::AuditId(&lead.audit_id));
    }
    let webhooks = request.records().flat_map(|record| &record.webhooks);
    subjects.extend(webhooks.map(|name| Subject::Webhook(name)));
    if request.is_slow() || !request.has_succeeded() {
        subjects.push(Subject::Path(&lead.path));
        subjects.extend(request.target().map(|target| Subject::Name(target.name)));
    }
    if request.is_slow() && !request.has_succeeded() {
        subjects.push(Subject::Unnamed);
    }
    subjects
}

/// What an error has in common with its request, its audit id aside.
pub fn subject(error: &RequestError) -> Option<Subject<'_>> {
    match &error.request {
        RequestRef::Path(path) => Some(Subject::Path(path)),
        RequestRef::Object(object) | RequestRef::Topic(object) => Some(Subject::Name(&object.name)),
        RequestRef::Webhook(name) => Some(Subject::Webhook(name)),
        RequestRef::Words(_) => Some(Subject::Unnamed),
        RequestRef::None => None,
    }
}

/// What etcd did during a span. Requests are indexed by their keys, at both their ends.
pub struct EtcdWindow {
    pub requests: Indexed<etcd::Request>,
    pub events: Vec<Event>,
    by_record: HashMap<RecordId, usize>,
}

impl EtcdWindow {
    pub fn holding(&self, record: RecordId) -> Option<&etcd::Request> {
        Some(&self.requests.all[*self.by_record.get(&record)?])
    }
}

/// Values by a key, all dropped together once they hold too much.
struct Cache<K, V> {
    values: HashMap<K, V>,
    weight: usize,
}

impl<K, V> Default for Cache<K, V> {
    fn default() -> Self {
        Self {
            values: HashMap::default(),
            weight: 0,
        }
    }
}

impl<K, V> Cache<K, V> {
    fn make_room(&mut self) {
        if self.weight > MOST_KEPT {
            self.values.clear();
            self.weight = 0;
        }
    }
}

/// What was read from records lately, since windows overlap.
type RecordCache<T> = Mutex<Cache<RecordId, Option<Arc<T>>>>;
/// Windows by the number of their slice.
type WindowCache<T> = Mutex<Cache<Nanos, Arc<T>>>;

/// Reads the windows of one snapshot. The index's columns pick the records, so few are read.
pub struct Windows {
    snapshot: Arc<Snapshot>,
    /// How far beyond its slice a window reaches.
    margin: Nanos,
    request_records: RecordCache<RequestRecord>,
    error_records: RecordCache<RequestError>,
    etcd_records: RecordCache<EtcdRecord>,
    request_windows: WindowCache<RequestWindow>,
    error_windows: WindowCache<Indexed<Arc<RequestError>>>,
    etcd_windows: WindowCache<EtcdWindow>,
}

impl Windows {
    /// `skew` is the most that two clocks differ by.
    pub fn new(snapshot: Arc<Snapshot>, skew: Nanos) -> Self {
        Self {
            snapshot,
            margin: FARTHEST + skew,
            request_records: Mutex::default(),
            error_records: Mutex::default(),
            etcd_records: Mutex::default(),
            request_windows: Mutex::default(),
            error_windows: Mutex::default(),
            etcd_windows: Mutex::default(),
        }
    }

    /// The requests that ran within [`FARTHEST`] of a moment by any clock, and some more.
    pub fn requests_at(&self, time: Nanos) -> Arc<RequestWindow> {
        let weigh = |window: &RequestWindow| window.requests.all.len();
        self.window(&self.request_windows, time, weigh, |span| {
            self.read_requests(span, 0)
        })
    }

    /// The same of the errors that name a request.
    pub fn errors_at(&self, time: Nanos) -> Arc<Indexed<Arc<RequestError>>> {
        let read = |span: &Span| {
            let all = self.read_errors(span, |_| true);
            let mut index = TimeIndex::default();
            for (place, error) in all.iter().enumerate() {
                let id = (!error.audit_id.is_empty()).then_some(Subject::AuditId(&error.audit_id));
                for subject in subject(error).into_iter().chain(id) {
                    index.add(subject, error.id.source, error.time, place);
                }
            }
            Indexed {
                all,
                index: index.sorted(),
            }
        };
        self.window(&self.error_windows, time, |window| window.all.len(), read)
    }

    /// The same of etcd's work.
    pub fn etcd_at(&self, time: Nanos) -> Arc<EtcdWindow> {
        let weigh = |window: &EtcdWindow| window.requests.all.len();
        self.window(&self.etcd_windows, time, weigh, |span| self.read_etcd(span))
    }

    /// Windows that together hold etcd's work of an interval, or of its end if it is very long.
    pub fn etcd_during(&self, from: Nanos, to: Nanos) -> Vec<Arc<EtcdWindow>> {
        let from = from.max(to.saturating_sub(LONGEST_WORK));
        let slices = from.div_euclid(SLICE)..=to.div_euclid(SLICE);
        slices
            .map(|slice| self.etcd_at(slice.saturating_mul(SLICE)))
            .collect()
    }

    fn window<T>(
        &self,
        cache: &WindowCache<T>,
        time: Nanos,
        weigh: impl Fn(&T) -> usize,
        read: impl FnOnce(&Span) -> T,
    ) -> Arc<T> {
        let slice = time.div_euclid(SLICE);
        let mut cache = cache.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(window) = cache.values.get(&slice) {
            return window.clone();
        }
        let start = slice.saturating_mul(SLICE);
        let window = Arc::new(read(&around(
            start,
            start.saturating_add(SLICE),
            self.margin,
        )));
        cache.make_room();
        // However large it is, one chain's windows must fit together.
        cache.weight += weigh(&window).clamp(1, MOST_KEPT / 32);
        cache.values.insert(slice, window.clone());
        window
    }

    /// The requests that ran during a span and took at least so long.
    pub fn read_requests(&self, span: &Span, shortest: Nanos) -> RequestWindow {
        let picked = self.overlapping(Kinds::REQUEST, span, shortest);
        let records = read_each(&self.request_records, picked, RequestRecord::read);
        let are_apart = |one, other| on_different_nodes(&self.snapshot, one, other);
        RequestWindow::new(request::merge(records, are_apart))
    }

    pub fn read_etcd(&self, span: &Span) -> EtcdWindow {
        let read = |span: &Span| {
            let picked = self.overlapping(Kinds::ETCD, span, 0);
            read_each(&self.etcd_records, picked, |part, index, entry| {
                let facets = part.facts().facets(index);
                EtcdRecord::read(
                    part,
                    index,
                    entry,
                    &facets,
                    &mut Default::default(),
                    |key| key.into(),
                )
            })
        };
        // A write's warning covers only the end of its request, which may lie past the span.
        let last = read(span)
            .iter()
            .map(|record| record.end)
            .fold(*span.end(), Nanos::max);
        let records = read(&(*span.start()..=last));
        let records: Vec<&EtcdRecord> = records.iter().map(Arc::as_ref).collect();
        let logs = records.chunk_by(|one, next| one.id.source == next.id.source);
        let mut all: Vec<_> = logs.flat_map(etcd::requests::merge).collect();
        etcd::requests::join_across_members(&mut all);
        all.retain(|request| request.start <= *span.end());
        let mut index = TimeIndex::default();
        let mut by_record = HashMap::default();
        for (place, request) in all.iter().enumerate() {
            by_record.extend(request.records.iter().map(|&record| (record, place)));
            let subject = request
                .key
                .as_deref()
                .map_or(Subject::Unnamed, Subject::for_key);
            index.add(subject, request.source(), request.start, place);
            index.add(subject, request.source(), request.end, place);
        }
        let begun = records
            .into_iter()
            .filter(|record| record.start <= *span.end());
        EtcdWindow {
            requests: Indexed {
                all,
                index: index.sorted(),
            },
            events: etcd::events::merge(&self.snapshot, begun),
            by_record,
        }
    }

    /// The problems that name a request, log by log and in the order logged.
    pub fn read_errors(
        &self,
        span: &Span,
        is_wanted: impl Fn(&Part) -> bool,
    ) -> Vec<Arc<RequestError>> {
        let mut picked = Vec::new();
        for part in self.parts_in(span).filter(|part| is_wanted(part)) {
            let facts = part.facts();
            let of_servers = facts.having(Kinds::REQUEST | Kinds::ETCD);
            let problems = facts.having(Kinds::PROBLEM).without(&of_servers);
            picked.push((
                part,
                problems.filtered(|index| span.contains(&part.time(index))),
            ));
        }
        read_each(&self.error_records, picked, |part, index, entry| {
            Some(RequestError::read(part, index, entry)).filter(RequestError::names_a_request)
        })
    }

    fn parts_in(&self, span: &Span) -> impl Iterator<Item = &Part> {
        let parts = self.snapshot.parts.iter().map(Arc::as_ref);
        parts.filter(|part| part.latest >= *span.start() && part.earliest <= *span.end())
    }

    /// The records of a kind whose work overlaps a span and took at least so long.
    fn overlapping(&self, kind: Kinds, span: &Span, shortest: Nanos) -> Vec<(&Part, Bits)> {
        let ends = *span.start()..=span.end().saturating_add(LONGEST_WORK);
        let mut picked = Vec::new();
        for part in self
            .parts_in(&ends)
            .filter(|part| part.facts().any.contains(kind))
        {
            let records = part.facts().having(kind).filtered(|index| {
                let end = part.time(index);
                let took = || part.facts().duration(index).unwrap_or(0);
                ends.contains(&end) && took() >= shortest.max(end.saturating_sub(*span.end()))
            });
            picked.push((part, records));
        }
        picked
    }
}

fn read_each<T>(
    cache: &RecordCache<T>,
    picked: Vec<(&Part, Bits)>,
    read: impl Fn(&Part, usize, &Entry<'_>) -> Option<T>,
) -> Vec<Arc<T>> {
    let mut cache = cache.lock().unwrap_or_else(PoisonError::into_inner);
    cache.make_room();
    let known = &mut cache.values;
    let mut all = Vec::new();
    for (part, records) in picked {
        let unread = records.filtered(|index| !known.contains_key(&part.record_id(index)));
        part.each_entry(&unread, |index, entry| {
            known.insert(
                part.record_id(index),
                read(part, index, entry).map(Arc::new),
            );
        });
        all.extend(
            records
                .iter()
                .filter_map(|index| known.get(&part.record_id(index))?.clone()),
        );
    }
    cache.weight = cache.values.len();
    all
}
