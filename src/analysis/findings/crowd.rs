//! A bound on the number of episodes. Past it, one brief episode stands for a crowd of like ones.
//!
//! A crowd has one verdict, status and program, and lies close together in time. Its records and
//! subjects are all counted, but its cause is sought only for the episode that stands for it.

use std::hash::{BuildHasher, Hash};

use foldhash::HashMap;
use foldhash::fast::FixedState;

use super::cluster::Cluster;
use super::episode::{Crowd, Episode};
use super::outcome::Status;
use super::tally::Classes;
use crate::analysis::Scope;
use crate::model::{InstanceId, RecordList};
use crate::time::{MINUTE, Nanos};

/// An episode with fewer records than this takes far more room than they do.
const BRIEF: usize = 32;
/// So many brief episodes of one signature are kept apart.
const MOST_APART: usize = 5000;
/// After each so many crowds, the next are gathered from a longer time.
const MOST_CROWDS: usize = 1000;
/// A crowd of no more records than this keeps them as they came.
const MOST_UNORDERED: usize = 1024;
/// Noise meets the limits on episodes and crowds this many times as soon.
const NOISE_WEIGHT: usize = 10;

/// What the episodes of a crowd have in common.
#[derive(PartialEq, Eq, Hash)]
struct Likeness<'a> {
    signature: usize,
    verdict: usize,
    status: Status,
    classes: Classes,
    loggers: Vec<InstanceId>,
    node_called: Option<&'a str>,
    /// The query has some of their records, so that none is named in place of one that it picks.
    is_shown: bool,
    /// The length of the period in which they began, and its number.
    period: (Nanos, Nanos),
}

/// Adds episodes to a list.
pub struct Crowds<'a> {
    scope: &'a Scope,
    /// How many brief episodes are in the list, by their signature and whether they are shown.
    brief: HashMap<(usize, bool), usize>,
    places: HashMap<Likeness<'a>, usize>,
}

impl<'a> Crowds<'a> {
    pub fn new(scope: &'a Scope) -> Self {
        Self {
            scope,
            brief: HashMap::default(),
            places: HashMap::default(),
        }
    }

    /// Returns the place of the episode, or of the one that stands for it.
    pub fn add(
        &mut self,
        cluster: &Cluster<'a>,
        episodes: &mut Vec<Episode<'a>>,
        episode: Episode<'a>,
    ) -> usize {
        let records = &episode.seen.records;
        if records.len() < BRIEF {
            let is_shown = records.iter().any(|id| self.scope.shows(id));
            let brief = self.brief.entry((episode.signature.number, is_shown));
            let brief = brief.or_default();
            let weight = if is_noise(&episode) { NOISE_WEIGHT } else { 1 };
            if let Some(crowds) = (*brief * weight).checked_sub(MOST_APART) {
                let period = MINUTE << (crowds / MOST_CROWDS * 4).min(24);
                let likeness = likeness(cluster, &episode, is_shown, period);
                let place = *self.places.entry(likeness).or_insert(episodes.len());
                if let Some(lead) = episodes.get_mut(place) {
                    join(cluster, lead, episode);
                    return place;
                }
            }
            *brief += 1;
        }
        episodes.push(episode);
        episodes.len() - 1
    }
}

/// Whether it is only ever counted, and explains no other episode.
fn is_noise(episode: &Episode<'_>) -> bool {
    let signature = episode.signature;
    signature.is_always_harmless() && signature.planned.is_none() && episode.breaks.is_none()
}

fn likeness<'a>(
    cluster: &Cluster<'a>,
    episode: &Episode<'a>,
    is_shown: bool,
    period: Nanos,
) -> Likeness<'a> {
    let seen = &episode.seen;
    let called = seen.called.only();
    Likeness {
        signature: episode.signature.number,
        verdict: episode.verdict_number,
        status: seen.outcome.status(),
        classes: seen.classes,
        loggers: seen.loggers.iter().map(|logger| logger.id).collect(),
        node_called: called.and_then(|to| cluster.node_called(to, seen.instance())),
        is_shown,
        period: (period, seen.all.start / period),
    }
}

/// The worse of the two stands for both.
fn join<'a>(cluster: &Cluster<'a>, lead: &mut Episode<'a>, mut other: Episode<'a>) {
    let weight = |one: &Episode<'_>| (one.judged.slowest.map(|slow| slow.took), one.judged.count);
    let mut crowd = lead.crowd.take();
    let mut records = std::mem::take(&mut lead.seen.records);
    let before = records.len();
    records.extend(other.seen.records.iter());
    // Episodes come by name, and a record out of its file's order takes nine times the room. So
    // they are put in order whenever they have grown by an eighth or so.
    let step = (before.next_power_of_two() / 16).max(MOST_UNORDERED);
    if records.len() / step > before / step {
        records = RecordList::union([&records].into_iter());
    }
    if weight(&other) > weight(lead) {
        std::mem::swap(lead, &mut other);
    }
    let seen = &other.seen;
    let sums = crowd.get_or_insert_with(|| {
        Box::new(Crowd {
            start: seen.all.start,
            ..Crowd::default()
        })
    });
    sums.episodes += 1;
    sums.judged += other.judged.count;
    sums.start = sums.start.min(seen.all.start);
    sums.end = sums.end.max(seen.all.last.time);
    sums.longest_span = sums.longest_span.max(other.judged.span());
    let open = seen.closed(cluster) - other.judged.start;
    sums.longest_open = sums.longest_open.max(open);
    sums.subjects.extend(seen.name);
    if other.signature.per_endpoint {
        sums.endpoints.extend(seen.called.only().map(digest));
    }
    lead.seen.records = records;
    lead.crowd = crowd;
}

fn digest(name: impl Hash) -> u64 {
    FixedState::default().hash_one(name)
}

/// How many subjects only the crowds of some episodes have.
pub fn unnamed_subjects(group: &[&Episode<'_>]) -> usize {
    let named = group.iter().filter_map(|one| one.seen.name);
    let crowds = group.iter().filter_map(|one| one.crowd.as_ref());
    only_in(crowds.map(|crowd| &crowd.subjects[..]), named)
}

/// The same of endpoints, where the signature keeps them apart.
pub fn unnamed_endpoints(group: &[&Episode<'_>]) -> usize {
    let named = group.iter().filter_map(|one| one.seen.called.only());
    let crowds = group.iter().filter_map(|one| one.crowd.as_ref());
    only_in(crowds.map(|crowd| &crowd.endpoints[..]), named.map(digest))
}

fn only_in<'a, T: Copy + Ord + Hash + 'a>(
    lists: impl Iterator<Item = &'a [T]>,
    named: impl Iterator<Item = T>,
) -> usize {
    let mut all = Vec::from_iter(lists).concat();
    all.sort_unstable();
    all.dedup();
    let named: foldhash::HashSet<T> = named.collect();
    all.iter().filter(|name| !named.contains(name)).count()
}
