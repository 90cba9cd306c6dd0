//! How far each node's clock is from the others', by records that surely tell of one request.
//!
//! Each such pair votes for an offset between two clocks. The offsets that are agreed on join the
//! clocks into trees, so that two nodes that share no request are compared through a third.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;

use super::chain::{Chain, ClockOffset, Remark, kinds_of};
use super::error::{Destination, RequestError, RequestRef};
use super::index::MOST_NEAR;
use super::request::ServedRequest;
use super::servers::Servers;
use super::window::{RequestWindow, Span, Windows, around, subject};
use crate::analysis::etcd;
use crate::kube::{Kinds, SLOW_REQUEST};
use crate::model::{RecordId, Snapshot, SourceId};
use crate::time::{MILLI, Nanos, SECOND};

/// A larger offset is not looked for.
const LARGEST: Nanos = 15 * SECOND;
/// A smaller one cannot be told from the time that logging takes, and is not spoken of.
const SMALLEST: Nanos = 25 * MILLI;
/// etcd's is corrected down to this, since a link to it rests on when its request starts.
const SMALLEST_OF_ETCD: Nanos = 4 * MILLI;
/// How many stretches of time are sampled, and how many records of one kind vote in each.
const MOST_STRETCHES: usize = 8;
const MOST_VOTERS: usize = 1000;
const FEWEST_VOTERS: usize = 3;
/// A stretch with more records than this around it is passed over, which bounds the memory.
const MOST_READ: usize = 100_000;

/// A node, or a program whose node is unknown. It goes by the first of its sources.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Clock {
    /// That source's place in the snapshot, which unlike its id is the same on every run.
    number: usize,
    source: SourceId,
}

/// A clock, and that of an apiserver which it is measured against.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct ClockPair {
    clock: Clock,
    apiserver: Clock,
}

/// How far ahead a record's clock is if it is of one particular request.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Vote {
    ahead: Nanos,
    voter: RecordId,
    is_etcds: bool,
}

/// An offset, and how many records agree on it.
#[derive(Clone, Copy)]
struct Estimate {
    ahead: Nanos,
    voters: usize,
}

/// A clock's offset from the apiserver at the root of its tree.
#[derive(Clone, Copy)]
struct Placed {
    root: Clock,
    estimate: Estimate,
}

/// The offsets between a snapshot's clocks. Those that nothing relates are taken to agree.
#[derive(Default)]
pub struct ClockSkew {
    clocks: HashMap<SourceId, Clock>,
    placed: HashMap<Clock, Placed>,
}

impl ClockSkew {
    pub fn estimate(snapshot: &Arc<Snapshot>, servers: &Servers) -> Self {
        let clocks = clocks(snapshot, servers);
        if clocks.values().min() == clocks.values().max() {
            return Self::default();
        }
        let mut ballot = Ballot {
            clocks: &clocks,
            servers,
            votes: BTreeMap::new(),
        };
        let windows = Windows::new(snapshot.clone(), 0);
        for stretch in sampled_stretches(snapshot) {
            ballot.collect(&windows, &stretch);
        }
        let pairs = ballot.votes.into_iter();
        let estimates = pairs.filter_map(|(pair, votes)| Some((pair, agreed(votes)?)));
        Self {
            placed: place(estimates.collect()),
            clocks,
        }
    }

    /// How far one source's clock is ahead of another's.
    pub fn ahead(&self, source: SourceId, of: SourceId) -> Nanos {
        self.between(source, of).map_or(0, |offset| offset.ahead)
    }

    /// A moment of one source's clock by another's.
    pub fn convert(&self, time: Nanos, from: SourceId, to: SourceId) -> Nanos {
        time.saturating_add(self.ahead(to, from))
    }

    /// The most that two clocks differ by.
    pub fn widest(&self) -> Nanos {
        let offsets = || self.placed.values().map(|placed| placed.estimate.ahead);
        offsets().max().unwrap_or(0) - offsets().min().unwrap_or(0)
    }

    /// A source's offset from an apiserver, if that is enough to speak of.
    pub fn offset(&self, source: SourceId) -> Option<ClockOffset> {
        let offset = self.between(source, self.placement(source)?.root.source)?;
        (offset.ahead.abs() >= SMALLEST).then_some(offset)
    }

    /// Puts a chain on the clock of its first apiserver, and remarks on the clocks that differ.
    pub fn align(&self, chain: &mut Chain) {
        let request = chain
            .records()
            .find(|record| kinds_of(record).contains(Kinds::REQUEST));
        let base = request.unwrap_or(&chain.record).id().source;
        chain.clock_ahead = self.ahead(chain.record.id().source, base);
        for link in &mut chain.links {
            link.clock_ahead = self.ahead(link.record.id().source, base);
        }
        let used = chain
            .records()
            .filter_map(|record| self.clocks.get(&record.id().source));
        for &clock in BTreeSet::from_iter(used) {
            let offset = self.between(clock.source, base);
            let notable = offset.filter(|offset| offset.ahead.abs() >= SMALLEST);
            chain.remarks.extend(notable.map(Remark::Clock));
        }
    }

    fn placement(&self, source: SourceId) -> Option<&Placed> {
        self.placed.get(self.clocks.get(&source)?)
    }

    fn between(&self, source: SourceId, against: SourceId) -> Option<ClockOffset> {
        let own = self.placement(source)?;
        let other = self.placement(against)?;
        (own.root == other.root).then_some(ClockOffset {
            source,
            against,
            ahead: own.estimate.ahead - other.estimate.ahead,
            matches: own.estimate.voters.min(other.estimate.voters),
        })
    }
}

fn clocks(snapshot: &Snapshot, servers: &Servers) -> HashMap<SourceId, Clock> {
    let mut by_node = HashMap::default();
    let mut by_instance = HashMap::default();
    let mut clocks = HashMap::default();
    for (number, source) in snapshot.sources.iter().enumerate() {
        let id = source.origin.id;
        let own = Clock { number, source: id };
        let clock = match source.origin.node() {
            Some(node) => by_node.entry(node).or_insert(own),
            None => by_instance.entry(servers.instance(id).id).or_insert(own),
        };
        clocks.insert(id, *clock);
    }
    clocks
}

/// The votes so far for each pair of clocks.
struct Ballot<'a> {
    clocks: &'a HashMap<SourceId, Clock>,
    servers: &'a Servers,
    votes: BTreeMap<ClockPair, Vec<Vote>>,
}

impl Ballot<'_> {
    fn collect(&mut self, windows: &Windows, stretch: &Span) {
        let wider = around(*stretch.start(), *stretch.end(), LARGEST);
        let slow = windows.read_requests(stretch, SLOW_REQUEST);
        for request in sample(&slow.requests.all) {
            // An audit log and its apiserver's own may have nothing else to show that they agree.
            for record in request.records().filter(|record| !record.path.is_empty()) {
                self.cast(
                    record.id,
                    request,
                    record.start - request.lead().start,
                    false,
                );
            }
        }
        let mut stored = windows.read_etcd(&wider).requests.all;
        stored.retain(|request| request.key.is_some() && !request.is_bare_apply());
        for request in sample(&stored) {
            self.cast_for_etcd(request, &slow);
        }
        let mut errors = windows.read_errors(&wider, |_| true);
        errors.retain(|error| {
            let is_named = matches!(error.request, RequestRef::Path(_) | RequestRef::Object(_));
            is_named && error.is_from_waiting() && error.destination != Destination::Itself
        });
        for error in sample(&errors) {
            self.cast_for_error(error, &slow);
        }
    }

    fn cast_for_etcd(&mut self, stored: &etcd::Request, slow: &RequestWindow) {
        let key = stored.key.as_deref().unwrap_or_default();
        for request in slow.using(Some(key), |_| stored.start) {
            let in_storage = request.end - request.storage_start();
            if request.uses_key(key)
                && (stored.operation.is_read() || request.may_write())
                && (in_storage - stored.duration()).abs() <= 2 * SMALLEST
            {
                // Their ends would say less: after a stall, the answers queue up.
                self.cast(
                    stored.lead(),
                    request,
                    stored.start - request.storage_start(),
                    true,
                );
            }
        }
    }

    fn cast_for_error(&mut self, error: &RequestError, slow: &RequestWindow) {
        let Some(subject) = subject(error) else {
            return;
        };
        let called = error.called(self.servers);
        let mut named: Vec<_> = slow.requests.near(subject, |_| error.time).collect();
        named.retain(|request| {
            !request.has_succeeded()
                && error.describes(request)
                && self.servers.could_be(called, request.source(), request.end)
        });
        // Among so many, the true one may be beyond those that were looked at.
        if named.len() < MOST_NEAR {
            for request in named {
                self.cast(error.id, request, error.time - request.end, false);
            }
        }
    }

    fn cast(&mut self, voter: RecordId, request: &ServedRequest, ahead: Nanos, is_etcds: bool) {
        let pair = ClockPair {
            clock: self.clocks[&voter.source],
            apiserver: self.clocks[&request.source()],
        };
        if pair.clock != pair.apiserver && ahead.abs() <= LARGEST {
            self.votes.entry(pair).or_default().push(Vote {
                ahead,
                voter,
                is_etcds,
            });
        }
    }
}

fn sample<T>(all: &[T]) -> impl Iterator<Item = &T> {
    all.iter().step_by(all.len().div_ceil(MOST_VOTERS).max(1))
}

/// A few stretches of time in which slow requests end.
fn sampled_stretches(snapshot: &Snapshot) -> Vec<Span> {
    const LENGTH: Nanos = 2 * LARGEST;
    let mut numbers = BTreeSet::new();
    let parts = snapshot.parts.iter();
    for part in parts.filter(|part| part.facts().any.contains(Kinds::REQUEST | Kinds::SLOW)) {
        for (index, took) in part.facts().durations() {
            if took >= SLOW_REQUEST && part.facts().kinds[index].contains(Kinds::REQUEST) {
                numbers.insert(part.time(index) / LENGTH);
            }
        }
    }
    let mut counts = HashMap::<Nanos, usize>::default();
    for part in snapshot.parts.iter().filter(|_| !numbers.is_empty()) {
        let read = part
            .facts()
            .having(Kinds::SLOW | Kinds::PROBLEM | Kinds::ETCD);
        for index in read.iter() {
            *counts.entry(part.time(index) / LENGTH).or_default() += 1;
        }
    }
    numbers.retain(|&number| {
        let around = (number - 1..=number + 1).filter_map(|near| counts.get(&near));
        around.sum::<usize>() <= MOST_READ
    });
    let sampled = numbers
        .iter()
        .step_by(numbers.len().div_ceil(MOST_STRETCHES).max(1));
    sampled
        .map(|number| number * LENGTH..=number * LENGTH + LENGTH)
        .collect()
}

/// The offset that enough records agree on, if fewer agree on any other. Periodic requests give
/// lesser peaks, a period apart.
fn agreed(mut votes: Vec<Vote>) -> Option<Estimate> {
    votes.sort_unstable();
    votes.dedup();
    let mut peaks = Vec::new();
    let mut voters = HashMap::<RecordId, usize>::default();
    let mut first = 0;
    for (last, vote) in votes.iter().enumerate() {
        *voters.entry(vote.voter).or_default() += 1;
        while vote.ahead - votes[first].ahead > SMALLEST {
            let leaving = votes[first].voter;
            match voters.get_mut(&leaving) {
                Some(count) if *count > 1 => *count -= 1,
                _ => _ = voters.remove(&leaving),
            }
            first += 1;
        }
        let ahead = votes[first.midpoint(last + 1)].ahead;
        peaks.push(Estimate {
            ahead,
            voters: voters.len(),
        });
    }
    let best = *peaks
        .iter()
        .max_by_key(|peak| (peak.voters, Reverse(peak.ahead.abs())))?;
    let is_rival = |peak: &Estimate| {
        (peak.ahead - best.ahead).abs() > 2 * SMALLEST && peak.voters == best.voters
    };
    if best.voters < FEWEST_VOTERS || peaks.iter().any(is_rival) {
        return None;
    }
    let is_etcds = votes.iter().any(|vote| vote.is_etcds);
    let smallest = if is_etcds { SMALLEST_OF_ETCD } else { SMALLEST };
    let ahead = if best.ahead.abs() < smallest {
        0
    } else {
        best.ahead
    };
    Some(Estimate { ahead, ..best })
}

/// Grows trees of clocks from the best supported estimates.
fn place(mut estimates: Vec<(ClockPair, Estimate)>) -> HashMap<Clock, Placed> {
    estimates.sort_by_key(|(_, estimate)| Reverse(estimate.voters));
    let mut placed = HashMap::<Clock, Placed>::default();
    loop {
        let is_placed = |clock| placed.contains_key(clock);
        let mut all = estimates.iter();
        let reaching = all.find(|(pair, _)| is_placed(&pair.clock) != is_placed(&pair.apiserver));
        if let Some(&(pair, estimate)) = reaching {
            let (known, new, ahead) = match is_placed(&pair.apiserver) {
                true => (placed[&pair.apiserver], pair.clock, estimate.ahead),
                false => (placed[&pair.clock], pair.apiserver, -estimate.ahead),
            };
            let estimate = Estimate {
                ahead: known.estimate.ahead + ahead,
                voters: known.estimate.voters.min(estimate.voters),
            };
            placed.insert(new, Placed { estimate, ..known });
        } else if let Some((pair, _)) = estimates.iter().find(|(pair, _)| !is_placed(&pair.clock)) {
            let estimate = Estimate {
                ahead: 0,
                voters: usize::MAX,
            };
            placed.insert(
                pair.apiserver,
                Placed {
                    root: pair.apiserver,
                    estimate,
                },
            );
        } else {
            return placed;
        }
    }
}
