//! The sum of what etcd's members logged: percentiles, the slowest requests and key prefixes.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::events::{self, Event};
use super::pack::SlowRequest;
use super::slow::SlowRequests;
use super::stored;
use crate::analysis::axis::joined;
use crate::analysis::{Scope, findings, least, side_by_side};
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
    /// This reorders them.
    pub fn new(durations: &mut [Nanos]) -> Self {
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
    pub digest: Option<NonZeroU64>,
}

/// What the etcd view and command show. Each record in it is of one of its members.
#[derive(Default)]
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
        self.place_of_log(record.source)
    }

    pub fn place_of_log(&self, log: SourceId) -> usize {
        self.places.get(&log).copied().unwrap_or(0)
    }

    /// The place in `members` of the one that has any of some logs.
    pub fn place_of_logs(&self, logs: &[SourceId]) -> Option<usize> {
        logs.iter().find_map(|log| self.places.get(log).copied())
    }

    pub fn member(&self, record: RecordId) -> &Member {
        &self.members[self.member_place(record)]
    }

    /// This reads it from the request's records.
    pub fn key(&self, request: SlowRequest<'_>) -> Option<String> {
        self.requests.key(&self.snapshot, request)
    }

    /// Of each member's requests, in the order of `members`.
    pub fn member_spreads(&self) -> Vec<Spread> {
        let mut durations = vec![Vec::new(); self.members.len()];
        for request in self.requests.iter() {
            durations[self.place_of_log(request.source())].push(request.duration());
        }
        durations.iter_mut().map(|own| Spread::new(own)).collect()
    }

    pub fn event_counts(&self) -> BTreeMap<EventKind, usize> {
        let mut counts = BTreeMap::new();
        for event in &self.events {
            *counts.entry(event.kind).or_default() += 1;
        }
        counts
    }

    fn find_members(&mut self, snapshot: &Snapshot) {
        let in_requests = self.requests.records_of_each_log();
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
        let requests = self.requests.iter();
        let requests = requests.map(|one| (one.start(), one.start() + one.duration()));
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
    let mut latency = summary(scope)?;
    latency.find_spans(scope);
    Ok(latency)
}

/// The figures alone: it has no spans.
pub fn summary(scope: &Scope) -> Result<Latency, Cancelled> {
    scan(scope)?;
    let known = scope.collect(&scope.analyst.etcd)?;
    let find_events = || {
        let of_events = known.iter().flat_map(|(_, records)| &records.events);
        let mut events = events::merge(&scope.snapshot, of_events);
        events.retain(|event| event.records.iter().any(|&id| scope.shows(id)));
        events
    };
    let (requests, events) = side_by_side(|| SlowRequests::merge(scope, &known), find_events);
    let requests = requests?;
    let (summary, prefixes) = rayon::join(
        || sum_up(&requests),
        || prefixes(&scope.snapshot, &requests),
    );
    let mut latency = Latency {
        snapshot: scope.snapshot.clone(),
        prefixes,
        requests,
        events,
        ..summary
    };
    latency.find_members(&scope.snapshot);
    Ok(latency)
}

/// The spreads and the slowest requests.
fn sum_up(requests: &SlowRequests) -> Latency {
    let mut durations = vec![0; requests.len()];
    // Reads fill it from the front, and writes from the back.
    let mut unfilled = 0..durations.len();
    requests.iter().for_each(|request| {
        let place = match request.operation().is_read() {
            true => unfilled.next(),
            false => unfilled.next_back(),
        };
        durations[place.unwrap_or(0)] = request.duration();
    });
    let (reads, writes) = durations.split_at_mut(unfilled.start);
    Latency {
        reads: Spread::new(reads),
        writes: Spread::new(writes),
        all: Spread::new(&mut durations),
        slowest: slowest(requests, &mut durations),
        ..Latency::default()
    }
}

fn slowest(requests: &SlowRequests, durations: &mut [Nanos]) -> Vec<usize> {
    let shortest = match durations.len().checked_sub(LISTED) {
        Some(unlisted) => *durations.select_nth_unstable(unlisted).1,
        None => 0,
    };
    let rank = |one: SlowRequest<'_>| {
        let order = (one.source(), one.start(), one.lead());
        (Reverse(one.duration()), order, one.place())
    };
    let slow = requests.iter().filter(|one| one.duration() >= shortest);
    let slowest = least(slow.map(rank), LISTED);
    slowest.into_iter().map(|(.., place)| place).collect()
}

/// The requests under one prefix.
#[derive(Default)]
struct PrefixSum {
    total: Nanos,
    count: u32,
    /// The place of one of them.
    example: u32,
}

fn prefixes(snapshot: &Snapshot, requests: &SlowRequests) -> Vec<Prefix> {
    let mut sums = HashMap::<Option<NonZeroU64>, PrefixSum>::default();
    requests.iter().for_each(|request| {
        let sum = sums.entry(request.prefix()).or_default();
        sum.total = sum.total.saturating_add(request.duration());
        sum.count += 1;
        sum.example = request.place() as u32;
    });
    let ranked = sums
        .iter()
        .map(|(&digest, sum)| (Reverse(sum.total), digest));
    let mut listed = HashMap::default();
    for (_, digest) in least(ranked, LISTED) {
        listed.insert(digest, Vec::with_capacity(sums[&digest].count as usize));
    }
    requests.iter().for_each(|request| {
        if let Some(durations) = listed.get_mut(&request.prefix()) {
            durations.push(request.duration());
        }
    });
    let mut prefixes = Vec::new();
    for (digest, mut durations) in listed {
        let key = requests.key(snapshot, requests.at(sums[&digest].example as usize));
        prefixes.push(Prefix {
            text: key.map(|key| stored::prefix(&key).to_owned()),
            spread: Spread::new(&mut durations),
            digest,
        });
    }
    prefixes.sort_by_cached_key(|one| (Reverse(one.spread.total), one.text.clone(), one.digest));
    prefixes
}
