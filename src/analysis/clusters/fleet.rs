//! Every cluster that the known records name, with its history.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;

use super::history::History;
use super::signals::{Share, Spelling, Spellings};
use super::tracker::{Placed, Tracker};
use super::unnamed;
use crate::analysis::Scope;
use crate::analysis::axis::joined;
use crate::analysis::scan::Collected;
use crate::kube::fleet::{About, Phase, fleets};
use crate::model::{Cancelled, SourceId};
use crate::time::Nanos;

/// What is kept from one snapshot to the next.
#[derive(Default)]
pub struct Index {
    pub(in crate::analysis) signals: Collected<Spellings>,
    /// The board and the findings share it, since it can be large.
    latest: Mutex<Option<Arc<Fleet>>>,
}

/// The clusters as they stood at a time bound, whatever else the query says.
#[derive(Default)]
pub struct Fleet {
    /// By name, and then by namespace.
    pub histories: Vec<Arc<History>>,
    /// The stretches of time in which records named a cluster.
    pub spans: Vec<(Nanos, Nanos)>,
    /// The end of the last of those.
    pub logs_end: Nanos,
    /// Each spelling's place in `histories`, if it has one.
    pub(super) clusters: Vec<Option<usize>>,
    /// What it was made from.
    parts: Vec<u64>,
    until: Nanos,
}

pub(super) fn shares(scope: &Scope) -> Result<Vec<Share<'_>>, Cancelled> {
    let mut shares = scope.collect(&scope.analyst.clusters.signals)?;
    shares.retain(|(_, signals)| !signals.spellings.is_empty());
    Ok(shares)
}

pub fn fleet(scope: &Scope) -> Result<Arc<Fleet>, Cancelled> {
    let shares = shares(scope)?;
    let parts = Vec::from_iter(shares.iter().map(|(part, _)| part.id));
    let latest = &scope.analyst.clusters.latest;
    let mut latest = latest.lock().unwrap_or_else(PoisonError::into_inner);
    latest.take_if(|fleet| fleet.parts != parts || fleet.until != scope.until);
    if let Some(fleet) = &*latest {
        return Ok(fleet.clone());
    }
    let mut fleet = Fleet {
        parts,
        until: scope.until,
        ..Fleet::default()
    };
    fleet.measure_time(&shares);
    let named = fleet.identify(&scope.analyst.clusters.signals.collector.all(), &shares);
    fleet.follow(named, &shares, scope)?;
    Ok(latest.insert(fleet.into()).clone())
}

impl Fleet {
    fn measure_time(&mut self, shares: &[Share<'_>]) {
        let bursts = shares.iter().flat_map(|(part, _)| part.bursts());
        let begun = bursts.filter(|(from, _)| *from <= self.until);
        self.spans = joined(begun.map(|&(from, to)| (from, to.min(self.until))));
        self.logs_end = self.spans.iter().map(|&(_, to)| to).max().unwrap_or(0);
    }

    /// Tells which spellings mean one cluster, and returns an empty history for each cluster.
    fn identify(&mut self, spellings: &[Spelling], shares: &[Share<'_>]) -> Vec<History> {
        let mut is_used = vec![false; spellings.len()];
        for &number in shares.iter().flat_map(|(_, share)| &share.spellings) {
            is_used[number as usize] = number != 0;
        }
        let mut by_name = BTreeMap::<&str, Vec<usize>>::new();
        for number in (0..spellings.len()).filter(|&number| is_used[number]) {
            by_name
                .entry(&spellings[number].name)
                .or_default()
                .push(number);
        }
        self.clusters = vec![None; spellings.len()];
        let mut histories = Vec::new();
        for (name, numbers) in by_name {
            let namesakes = by_namespace(name, &numbers, spellings);
            let has_a_namesake = namesakes.len() > 1;
            for (namespace, numbers) in namesakes {
                if numbers
                    .iter()
                    .all(|&number| spellings[number].is_known_only)
                {
                    continue;
                }
                let managers = numbers
                    .iter()
                    .filter_map(|&number| spellings[number].manager);
                let mut managers = Vec::from_iter(BTreeSet::from_iter(managers));
                managers.sort_by_key(|&number| &fleets().manager(number).name);
                for number in numbers {
                    self.clusters[number] = Some(histories.len());
                }
                histories.push(History {
                    name: name.to_owned(),
                    namespace: (!namespace.is_empty()).then(|| namespace.to_owned()),
                    has_a_namesake,
                    managers,
                    ..History::default()
                });
            }
        }
        histories
    }

    /// An empty list for each cluster, which holds the signals that name it without growing.
    fn room_for_signals(&self, clusters: usize, shares: &[Share<'_>]) -> Vec<Vec<Placed>> {
        let mut counts = vec![0; clusters];
        for (_, share) in shares {
            for signal in &share.signals {
                let spelling = share.spellings[usize::from(signal.index)];
                if let Some(cluster) = self.clusters[spelling as usize] {
                    counts[cluster] += 1;
                }
            }
        }
        counts.into_iter().map(Vec::with_capacity).collect()
    }

    fn follow(
        &mut self,
        named: Vec<History>,
        shares: &[Share<'_>],
        scope: &Scope,
    ) -> Result<(), Cancelled> {
        let mut signals = self.room_for_signals(named.len(), shares);
        let mut unnamed = Vec::new();
        let owners = Owners::new(self, shares);
        for ((part, share), share_number) in shares.iter().zip(0..) {
            scope.cancel.check()?;
            for (signal, signal_number) in share.signals.iter().zip(0..) {
                let placed = Placed {
                    time: part.time(signal.index.into()),
                    share: share_number,
                    signal: signal_number,
                };
                let spelling = share.spellings[usize::from(signal.index)] as usize;
                let cluster = match signal.rule().and_then(|rule| rule.about) {
                    _ if spelling != 0 => self.clusters[spelling],
                    Some(About::Log) => owners.logs.get(&part.origin.id).copied().flatten(),
                    Some(About::Object) => owners.objects.get(&signal.topic).copied().flatten(),
                    _ => {
                        unnamed.push(placed);
                        None
                    }
                };
                if let Some(cluster) = cluster {
                    signals[cluster].push(placed);
                }
            }
        }
        let start = |(history, signals)| Tracker::new(history, signals, shares);
        let mut trackers = Vec::from_iter(named.into_iter().zip(signals).map(start));
        let doubts = unnamed::place(unnamed, &mut trackers, shares);
        scope.cancel.check()?;
        // On one thread, each history can reuse the memory of the signals before it.
        let mut histories = Vec::from_iter(trackers.into_iter().map(Tracker::finish));
        for history in &mut histories {
            let spell = history.spell.as_ref();
            history.is_stuck = spell.is_some_and(|spell| spell.is_stuck(self.logs_end));
        }
        for doubt in doubts {
            let history = &mut histories[doubt.cluster];
            let spell = history.spell.as_ref();
            history.may_have_recovered = history.phase != Phase::Ready
                && spell.is_some_and(|spell| spell.last.time <= doubt.time);
        }
        self.histories = histories.into_iter().map(Arc::new).collect();
        Ok(())
    }
}

/// Parts the spellings of one name into clusters. One without a namespace goes with the only
/// namespace that there is, or with that which is named after the cluster.
fn by_namespace<'a>(
    name: &'a str,
    numbers: &[usize],
    spellings: &'a [Spelling],
) -> BTreeMap<&'a str, Vec<usize>> {
    let mut groups = BTreeMap::<&str, Vec<usize>>::new();
    for &number in numbers {
        groups
            .entry(&spellings[number].namespace)
            .or_default()
            .push(number);
    }
    let Some(bare) = groups.remove("") else {
        return groups;
    };
    let home = match groups.keys().next() {
        Some(&only) if groups.len() == 1 => only,
        _ if groups.contains_key(name) => name,
        _ => "",
    };
    groups.entry(home).or_default().extend(bare);
    groups
}

/// The cluster of each log and each reconciled object, or nothing where there are several.
#[derive(Default)]
struct Owners {
    logs: HashMap<SourceId, Option<usize>>,
    objects: HashMap<u32, Option<usize>>,
}

impl Owners {
    fn new(fleet: &Fleet, shares: &[Share<'_>]) -> Self {
        let add = |owner: &mut Option<usize>, cluster: usize| {
            owner.take_if(|known| *known != cluster);
        };
        let cluster = |spelling: u32| fleet.clusters[spelling as usize];
        let mut owners = Self::default();
        for (part, share) in shares {
            let mut named = share.spellings.iter().filter_map(|&one| cluster(one));
            if let Some(first) = named.next() {
                let owner = owners.logs.entry(part.origin.id).or_insert(Some(first));
                add(owner, named.find(|&other| other != first).unwrap_or(first));
                add(owner, first);
            }
            for object in share.objects.iter().filter(|object| object.topic != 0) {
                if let Some(cluster) = cluster(object.spelling) {
                    add(
                        owners.objects.entry(object.topic).or_insert(Some(cluster)),
                        cluster,
                    );
                }
            }
        }
        owners
    }
}
