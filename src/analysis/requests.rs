//! API requests, each counted once however many records describe it.
//!
//! A request's fullest record stands for it: the query is asked of that one, and fields are read
//! from it. Were any record enough, `api.user!=x` would bring x's requests back by their traces.

use std::hash::BuildHasher;
use std::num::{NonZeroU16, NonZeroU64};
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::quality::RandomState;
use rayon::prelude::*;

use super::Scope;
use super::axis::widened;
use super::scan::{Collector, Visited};
use crate::kube::Kinds;
use crate::kube::request::{LoggedAs, Outcome};
use crate::model::{Bits, Cancelled, Part, Snapshot, SourceId};
use crate::parse::Format;
use crate::time::Nanos;

/// The fields that tell clients apart. Only audit events have the first.
pub const BY_USER: &str = "api.user";
pub const BY_AGENT: &str = "api.agent";
/// Audit ids are sorted in so many shares, one after another, which takes that much less memory.
const ROUNDS: u64 = 4;

/// The sorts of record that describe a request, the fullest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Fullness {
    LastStage,
    /// An earlier stage that has a status, as a watch has once it is running.
    Answered,
    Received,
    HttpLog,
    Trace,
}

impl Fullness {
    /// There is none for an error about a request, which the server may never have seen.
    fn new(outcome: &Outcome<'_>) -> Option<Self> {
        match outcome.logged_as {
            LoggedAs::Audit if outcome.is_final => Some(Self::LastStage),
            LoggedAs::Audit if outcome.code.is_some() => Some(Self::Answered),
            LoggedAs::Audit => Some(Self::Received),
            LoggedAs::HttpLog => Some(Self::HttpLog),
            LoggedAs::Trace => Some(Self::Trace),
            LoggedAs::ServerError | LoggedAs::Client => None,
        }
    }
}

/// What is kept of one record about a request.
#[derive(Clone, Copy)]
#[repr(Rust, packed(2))]
pub(super) struct RequestRecord {
    /// A hash of the audit id.
    id: Option<NonZeroU64>,
    index: u16,
    code: Option<NonZeroU16>,
    fullness: Fullness,
}

/// Collects each part's records about requests, in their order.
#[derive(Default)]
pub(super) struct RequestRecords {
    /// A client can choose its audit id, so the seed is one that it cannot know.
    hasher: RandomState,
}

impl Collector for RequestRecords {
    type Draft = Vec<RequestRecord>;
    type Output = Box<[RequestRecord]>;

    const VISITS: Option<Kinds> = Some(Kinds::REQUEST);

    fn visit(&self, records: &mut Self::Draft, record: &Visited<'_, '_>) {
        if let Some(outcome) = Outcome::read(record.entry)
            && let Some(fullness) = Fullness::new(&outcome)
        {
            let id = Some(outcome.audit_id).filter(|id| !id.is_empty());
            records.push(RequestRecord {
                id: id.and_then(|id| NonZeroU64::new(self.hasher.hash_one(id))),
                index: record.index as u16,
                code: outcome.code.and_then(NonZeroU16::new),
                fullness,
            });
        }
    }

    fn finish(&self, records: Self::Draft, _: &Part) -> Self::Output {
        records.as_slice().into()
    }
}

/// What keeps a count of requests from being that of all the traffic. Each is a number of them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Coverage {
    pub counted: usize,
    /// Counted from a trace alone, which only a slow request gets.
    pub traced_only: usize,
    /// Counted, but with no audit event to name a user.
    pub unaudited: usize,
    /// Not counted: the query matches some record of theirs, but not the fullest.
    pub matched_elsewhere: usize,
    /// Not counted: they have no audit id, and a fuller log covers their time.
    pub presumed_repeats: usize,
}

/// The requests that a query selects.
pub struct Requests {
    /// Selects one record for each.
    pub scope: Scope,
    pub coverage: Coverage,
    /// One list for each of the snapshot's parts.
    records: Vec<Arc<Box<[RequestRecord]>>>,
    logs: Logs,
}

impl Requests {
    /// The status in a record, which is given by its part's place and its index.
    pub fn code(&self, part: usize, index: usize) -> Option<u16> {
        let records = &self.records[part];
        // In an audit log every record is listed.
        let in_place = records
            .get(index)
            .filter(|own| index == usize::from(own.index));
        let sought = || {
            let at = records.binary_search_by_key(&index, |record| record.index.into());
            records.get(at.ok()?)
        };
        in_place.or_else(sought)?.code.map(u16::from)
    }

    /// Since when the apiserver that logged a part is known to have logged all its requests.
    pub fn logged_since(&self, part: &Part) -> Option<Nanos> {
        let by_node = part
            .origin
            .node()
            .and_then(|node| self.logs.node_starts.get(node));
        by_node
            .or(self.logs.source_starts.get(&part.origin.id))
            .copied()
    }
}

/// Whether any record is an audit event, as only those name a user.
pub fn has_audit_events(snapshot: &Snapshot) -> bool {
    let mut tags = snapshot.parts.iter().flat_map(|part| part.tags());
    tags.any(|tag| tag.format() == Format::Audit)
}

/// The time that one source's audit events, or its httplog lines, cover.
struct Log {
    source: SourceId,
    node: Option<String>,
    fullness: Fullness,
    from: Nanos,
    to: Nanos,
}

/// Where a log has to be, to have a record of a request.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Location {
    Anywhere,
    /// On this node, or on one that is not known.
    Node(Option<String>),
}

/// The times that all logs cover, so that a question about them costs the same for any number.
#[derive(Default)]
struct Logs {
    /// In order, and apart.
    spans: HashMap<(Location, Fullness), Vec<(Nanos, Nanos)>>,
    source_starts: HashMap<SourceId, Nanos>,
    node_starts: HashMap<String, Nanos>,
}

impl Logs {
    fn new(mut logs: Vec<Log>) -> Self {
        logs.sort_unstable_by_key(|log| log.from);
        let mut all = Self::default();
        for log in logs {
            all.source_starts.entry(log.source).or_insert(log.from);
            if let Some(node) = &log.node {
                all.node_starts.entry(node.clone()).or_insert(log.from);
            }
            for location in [Location::Anywhere, Location::Node(log.node)] {
                let spans = all.spans.entry((location, log.fullness)).or_default();
                match spans.last_mut() {
                    Some((_, to)) if log.from <= *to => *to = log.to.max(*to),
                    _ => spans.push((log.from, log.to)),
                }
            }
        }
        all
    }

    /// A test of whether some log has probably got a fuller record of the same request.
    fn covering<'a>(&'a self, part: &'a Part) -> impl Fn(&RequestRecord) -> bool + 'a {
        let locations = match part.origin.node() {
            Some(node) => vec![Location::Node(Some(node.to_owned())), Location::Node(None)],
            None => vec![Location::Anywhere],
        };
        let mut lists = Vec::new();
        for location in locations {
            for fullness in [Fullness::LastStage, Fullness::HttpLog] {
                let spans = self.spans.get(&(location.clone(), fullness));
                lists.extend(spans.map(|spans| (fullness, spans)));
            }
        }
        move |record| {
            let time = part.time(record.index.into());
            lists.iter().any(|(fullness, spans)| {
                let begun = &spans[..spans.partition_point(|&(from, _)| from <= time)];
                *fullness < record.fullness && begun.last().is_some_and(|&(_, to)| time <= to)
            })
        }
    }
}

fn logs(snapshot: &Snapshot, records: &[Arc<Box<[RequestRecord]>>]) -> Vec<Log> {
    let mut logs = HashMap::<(SourceId, Fullness), Log>::default();
    for (part, records) in snapshot.parts.iter().zip(records) {
        for fullness in [Fullness::LastStage, Fullness::HttpLog] {
            let own = records.iter().filter(|record| record.fullness == fullness);
            let times = own.map(|record| part.time(record.index.into()));
            let Some((from, to)) = times.fold(None, |span, time| Some(widened(span, (time, time))))
            else {
                continue;
            };
            let log = logs
                .entry((part.origin.id, fullness))
                .or_insert_with(|| Log {
                    source: part.origin.id,
                    node: part.origin.node().map(str::to_owned),
                    fullness,
                    from,
                    to,
                });
            log.from = log.from.min(from);
            log.to = log.to.max(to);
        }
    }
    logs.into_values().collect()
}

/// A record's place, in an order that puts each request's fullest record first among its own.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    id: Option<NonZeroU64>,
    fullness: Fullness,
    part: u32,
    index: u16,
}

impl Place {
    fn new(record: &RequestRecord, part: usize) -> Self {
        Self {
            id: record.id,
            fullness: record.fullness,
            part: part as u32,
            index: record.index,
        }
    }
}

/// The requests in the making.
struct Counter<'a> {
    scope: &'a Scope,
    /// One for each of the snapshot's parts.
    counted: Vec<Bits>,
    coverage: Coverage,
}

impl Counter<'_> {
    fn is_selected(&self, place: &Place) -> bool {
        let selected = &self.scope.selection.parts[place.part as usize].bits;
        selected.has(place.index.into())
    }

    fn count_if_selected(&mut self, place: &Place) -> bool {
        let is_selected = self.is_selected(place);
        if is_selected {
            self.counted[place.part as usize].insert(place.index.into());
            self.coverage.counted += 1;
            self.coverage.traced_only += usize::from(place.fullness == Fullness::Trace);
            self.coverage.unaudited += usize::from(place.fullness >= Fullness::HttpLog);
        }
        is_selected
    }

    /// Takes the records with one audit id, the fullest first.
    fn add(&mut self, places: &[Place]) {
        let parts = &self.scope.snapshot.parts;
        let source = |place: &Place| parts[place.part as usize].origin.id;
        let time = |place: &Place| parts[place.part as usize].time(place.index.into());
        let first = &places[0];
        let mut is_counted = self.count_if_selected(first);
        // A server ends each request once, so further ends in its log are further requests, from
        // a client that sends the same id with all.
        if places.len() > 1 && matches!(first.fullness, Fullness::LastStage | Fullness::HttpLog) {
            let mut times = foldhash::HashSet::default();
            for other in &places[1..] {
                let is_an_end = other.fullness == first.fullness && source(other) == source(first);
                if is_an_end && time(other) != time(first) && times.insert(time(other)) {
                    is_counted |= self.count_if_selected(other);
                }
            }
        }
        let is_matched = !is_counted && places.iter().any(|place| self.is_selected(place));
        self.coverage.matched_elsewhere += usize::from(is_matched);
    }
}

/// Those of a part's records that lie before the time bound.
fn known<'a>(
    scope: &'a Scope,
    at: usize,
    records: &'a [RequestRecord],
) -> impl Iterator<Item = &'a RequestRecord> {
    let part = &scope.snapshot.parts[at];
    let is_all = part.latest <= scope.until;
    let is_known = move |one: &&RequestRecord| is_all || part.time(one.index.into()) <= scope.until;
    records.iter().filter(is_known)
}

pub fn requests(scope: &Scope) -> Result<Requests, Cancelled> {
    let snapshot = &scope.snapshot;
    let records = scope.collect_all(&scope.analyst.requests)?;
    let logs = Logs::new(logs(snapshot, &records));
    let mut counter = Counter {
        scope,
        counted: Vec::from_iter(snapshot.parts.iter().map(|part| Bits::none(part.len()))),
        coverage: Coverage::default(),
    };

    for (at, part) in snapshot.parts.iter().enumerate() {
        scope.cancel.check()?;
        let is_covered = logs.covering(part);
        // The braces copy the id, since a packed field cannot be borrowed.
        for record in known(scope, at, &records[at]).filter(|record| { record.id }.is_none()) {
            let place = Place::new(record, at);
            if is_covered(record) {
                counter.coverage.presumed_repeats += usize::from(counter.is_selected(&place));
            } else {
                counter.count_if_selected(&place);
            }
        }
    }
    let mut identified = Vec::new();
    for round in 0..ROUNDS {
        identified.clear();
        for (at, records) in records.iter().enumerate() {
            scope.cancel.check()?;
            let is_due = |one: &&RequestRecord| one.id.is_some_and(|id| id.get() % ROUNDS == round);
            let due = known(scope, at, records).filter(is_due);
            identified.extend(due.map(|record| Place::new(record, at)));
        }
        identified.par_sort_unstable_by_key(|place| place.id.map_or(0, NonZeroU64::get));
        for places in identified.chunk_by_mut(|one, other| one.id == other.id) {
            places.sort_unstable();
            counter.add(places);
        }
    }

    Ok(Requests {
        scope: scope.narrowed(|at, _, _| counter.counted[at].clone()),
        coverage: counter.coverage,
        records,
        logs,
    })
}
