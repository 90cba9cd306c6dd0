//! The sum of what etcd's members logged: percentiles, the slowest requests and key prefixes.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::events::{self, Event};
use super::slow::{SlowRequest, SlowRequests};
use super::stored;
use crate::analysis::axis::joined;
use crate::analysis::{Scope, findings, least};
use crate::kube::etcd::EventKind;
use crate::model::{Cancelled, RecordId, Snapshot, SourceId};
use crate::time::Nanos;

/// How many of the slowest requests, and of the key prefixes, are listed.
const LISTED: usize = 500;

/// Of logged slow requests, not of all traffic. All is zero where there are none.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Spread {
    pub count: usize,
    pub p50: Nanos,
    pub p99: Nanos,
    pub longest: Nanos,
    pub total: Nanos,
}

impl Spread {
    pub fn new(mut durations: Vec<Nanos>) -> Self {
        let count = durations.len();
        let total = durations.iter().copied().fold(0, Nanos::saturating_add);
        let mut percentile = |percent: usize| match (count * percent).div_ceil(100) {
            0 => 0,
            rank => *durations.select_nth_unstable(rank - 1).1,
        };
        Self {
            count,
            p50: percentile(50),
            p99: percentile(99),
            longest: percentile(100),
            total,
        }
    }

    fn among(requests: &[SlowRequest], is_counted: impl Fn(&SlowRequest) -> bool) -> Self {
        let counted = requests.iter().filter(|request| is_counted(request));
        Self::new(counted.map(SlowRequest::duration).collect())
    }
}

/// An etcd member that logged something shown, in one log or several.
#[derive(Clone, Debug)]
pub struct Member {
    /// As in `etcd on cp-3`.
    pub name: String,
    pub node: Option<String>,
}

/// The requests whose keys start alike.
#[derive(Clone, Debug)]
pub struct Prefix {
    /// Nothing for the requests that logged no key.
    pub text: Option<String>,
    pub spread: Spread,
    /// As [`SlowRequest::prefix`] gives it.
    pub digest: Option<u64>,
}

/// What the etcd view and command show. Each record in it is of one of its members.
#[derive(Clone, Default)]
pub struct Latency {
    snapshot: Arc<Snapshot>,
    pub requests: SlowRequests,
    pub events: Vec<Event>,
    pub members: Vec<Member>,
    /// Each log's place in `members`.
    places: HashMap<SourceId, usize>,
    pub all: Spread,
    pub reads: Spread,
    pub writes: Spread,
    /// Places in `requests`.
    pub slowest: Vec<usize>,
    /// The one that took the most time first.
    pub prefixes: Vec<Prefix>,
    /// The stretches of time that the members' logs cover.
    pub spans: Vec<(Nanos, Nanos)>,
}

impl Latency {
    /// The place in `members` of the one that logged a record.
    pub fn member_place(&self, record: RecordId) -> usize {
        self.places.get(&record.source).copied().unwrap_or(0)
    }

    /// The place in `members` of the one that has any of some logs.
    pub fn place_of_logs(&self, logs: &[SourceId]) -> Option<usize> {
        logs.iter().find_map(|log| self.places.get(log).copied())
    }

    pub fn member(&self, record: RecordId) -> &Member {
        &self.members[self.member_place(record)]
    }

    /// This reads it from the request's records.
    pub fn key(&self, request: &SlowRequest) -> Option<String> {
        self.requests.key(&self.snapshot, request)
    }

    /// Of each member's requests, in the order of `members`.
    pub fn member_spreads(&self) -> Vec<Spread> {
        let mut durations = vec![Vec::new(); self.members.len()];
        for request in &self.requests.all {
            durations[self.member_place(request.lead)].push(request.duration());
        }
        durations.into_iter().map(Spread::new).collect()
    }

    pub fn event_counts(&self) -> BTreeMap<EventKind, usize> {
        let mut counts = BTreeMap::new();
        for event in &self.events {
            *counts.entry(event.kind).or_default() += 1;
        }
        counts
    }

    fn find_members(&mut self, snapshot: &Snapshot) {
        let in_requests = self.requests.leads_and_other_members();
        let in_events = self.events.iter().flat_map(|event| &event.records);
        let mut seen = HashSet::default();
        let mut previous = None;
        let mut logs = Vec::new();
        for record in in_requests.chain(in_events.copied()) {
            if previous.replace(record.source) != Some(record.source)
                && seen.insert(record.source)
                && let Some(position) = snapshot.locate(record)
            {
                let part = &snapshot.parts[position.part];
                logs.push((
                    snapshot.instances().of_record(part, position.index),
                    record.source,
                ));
            }
        }
        // Events name members through the directory, which must not be built while drawing.
        snapshot.directory();
        logs.sort_by_key(|(instance, _)| (&instance.identity.node, &instance.name, instance.id));
        let members = || logs.chunk_by(|(one, _), (next, _)| one.id == next.id);
        let mut on_node = HashMap::<Option<&str>, usize>::default();
        for same in members() {
            *on_node.entry(same[0].0.identity.short_node()).or_default() += 1;
        }
        for same in members() {
            for (_, source) in same {
                self.places.insert(*source, self.members.len());
            }
            let (instance, _) = same[0];
            // Its name among all programs may have to tell it from a helper on the same node.
            let node = instance.identity.short_node();
            let is_alone = on_node[&node] == 1;
            let by_node = node
                .filter(|_| is_alone)
                .map(|node| format!("etcd on {node}"));
            self.members.push(Member {
                name: by_node.unwrap_or_else(|| instance.name.clone()),
                node: instance.identity.node.clone(),
            });
        }
    }

    fn find_spans(&mut self, scope: &Scope) {
        let parts = scope.snapshot.parts.iter();
        for part in parts.filter(|part| self.places.contains_key(&part.origin.id)) {
            for &(from, to) in part
                .bursts()
                .iter()
                .filter(|(from, _)| *from <= scope.until)
            {
                self.spans.push((from, to.min(scope.until)));
            }
        }
        // Work is logged as it ends, so it can begin well before the records that tell of it.
        let requests = self.requests.all.iter().map(|one| (one.start, one.end));
        let events = self.events.iter().map(|one| (one.start, one.start));
        self.spans.extend(joined(requests.chain(events)));
    }
}

/// Reads in one scan what the latency needs, and the cluster's history, which is shown with it.
pub fn scan(scope: &Scope) -> Result<(), Cancelled> {
    findings::expect_diagnosis(scope);
    scope.analyst.alarms.expect_use();
    scope.analyst.elections.expect_use();
    scope.collect_all(&scope.analyst.etcd).map(drop)
}

pub fn latency(scope: &Scope) -> Result<Latency, Cancelled> {
    let mut latency = summarise(scope, SlowRequests::sort)?;
    latency.find_spans(scope);
    Ok(latency)
}

/// The figures alone: it has no spans, and its requests are not in time order.
pub fn summary(scope: &Scope) -> Result<Latency, Cancelled> {
    summarise(scope, |_| ())
}

fn summarise(scope: &Scope, arrange: fn(&mut SlowRequests)) -> Result<Latency, Cancelled> {
    scan(scope)?;
    let known = scope.collect(&scope.analyst.etcd)?;
    let mut requests = SlowRequests::merge(scope, &known)?;
    arrange(&mut requests);
    let of_events = known.iter().flat_map(|(_, records)| &records.events);
    let mut events = events::merge(&scope.snapshot, of_events);
    events.retain(|event| event.records.iter().any(|&id| scope.shows(id)));
    let all = &requests.all;
    let sum_up = || Latency {
        snapshot: scope.snapshot.clone(),
        all: Spread::among(all, |_| true),
        reads: Spread::among(all, |request| request.operation.is_read()),
        writes: Spread::among(all, |request| !request.operation.is_read()),
        slowest: slowest(all),
        ..Latency::default()
    };
    let (summary, prefixes) = rayon::join(sum_up, || prefixes(&scope.snapshot, &requests));
    let mut latency = Latency {
        prefixes,
        requests,
        events,
        ..summary
    };
    latency.find_members(&scope.snapshot);
    Ok(latency)
}

fn slowest(requests: &[SlowRequest]) -> Vec<usize> {
    let rank = |one: &SlowRequest| {
        (
            Reverse(one.duration()),
            one.lead.source,
            one.start,
            one.lead,
        )
    };
    let slowest = least(requests.iter().map(rank).zip(0..), LISTED);
    slowest.into_iter().map(|(_, place)| place).collect()
}

fn prefixes(snapshot: &Snapshot, requests: &SlowRequests) -> Vec<Prefix> {
    let mut totals = HashMap::<Option<u64>, Nanos>::default();
    for request in &requests.all {
        let total = totals.entry(request.prefix()).or_default();
        *total = total.saturating_add(request.duration());
    }
    let ranked = totals
        .into_iter()
        .map(|(digest, sum)| (Reverse(sum), digest));
    let listed = least(ranked, LISTED).into_iter();
    let mut groups = HashMap::from_iter(listed.map(|(_, digest)| (digest, (None, Vec::new()))));
    for request in &requests.all {
        if let Some((first, durations)) = groups.get_mut(&request.prefix()) {
            first.get_or_insert(request);
            durations.push(request.duration());
        }
    }
    let mut prefixes = Vec::new();
    for (digest, (first, durations)) in groups {
        let key = first.and_then(|request| requests.key(snapshot, request));
        prefixes.push(Prefix {
            text: key.map(|key| stored::prefix(&key).to_owned()),
            spread: Spread::new(durations),
            digest,
        });
    }
    prefixes.sort_by_cached_key(|one| (Reverse(one.spread.total), one.text.clone(), one.digest));
    prefixes
}
