//! Joining the bursts of all parts into episodes.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashSet;

use super::bursts::{Burst, Kind, Name, Section, SharedNames, Topic};
use super::cluster::Cluster;
use super::crowd::Crowds;
use super::episode::{Episode, Observation};
use super::matches::{Matches, UNKNOWN_ERROR_GAP};
use super::outcome::{self, Outcome};
use super::overlaps::Owners;
use super::tally::{Sample, Tally};
use crate::analysis::Scope;
use crate::analysis::signatures::{Case, Signature};
use crate::kube::error::is_saved_condition;
use crate::kube::event;
use crate::model::{Cancelled, Instance, InstanceId, Part, Text};
use crate::parse::{Entry, Format};
use crate::time::Nanos;

/// The signature of errors that no other knows.
pub const UNRECOGNISED: &str = "unrecognised";
/// That of what a program logs on its way out.
const EXIT_NOISE: &str = "errors-at-exit";
/// That of what an installer logs while it probes and polls.
const INSTALL_NOISE: &str = "errors-before-success";

/// What tells one episode of a kind from another at the same time.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    /// Nothing where programs share their episodes.
    instance: Option<InstanceId>,
    topic: Topic,
    endpoint: Option<Name>,
}

impl Key {
    fn new(signature: &Signature, instance: &Instance, topic: Topic) -> Self {
        let is_shared = !signature.derived && signature.is_shared() && topic != Topic::PROGRAM;
        Self {
            instance: (!is_shared).then_some(instance.id),
            topic,
            endpoint: None,
        }
    }
}

/// A section, and where it is.
struct Located<'a> {
    section: &'a Section,
    part: &'a Part,
    /// Its part's place among the matches, and its own in that part's.
    place: (usize, usize),
    program: &'a Instance,
}

impl<'a> Located<'a> {
    fn logger(&self, cluster: &Cluster<'a>, is_embedded: bool) -> &'a Instance {
        if !is_embedded {
            return self.program;
        }
        let instances = cluster.snapshot.instances();
        instances.of_source(self.part.origin.id, true)
    }
}

/// A burst, by its section's place among those of its kind, and its own in that.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(Rust, packed(2))]
struct Placed {
    section: u32,
    burst: u16,
}

/// A recovery, and the threads that it ends.
struct Recovered {
    instance: Option<InstanceId>,
    topic: Topic,
    time: Nanos,
    section: u32,
    index: u16,
}

/// Every signature's episodes, and those of unknown errors.
pub fn episodes<'a>(
    scope: &'a Scope,
    cluster: &Cluster<'a>,
    matches: &'a [(&'a Part, Arc<Matches>)],
) -> Result<Vec<Episode<'a>>, Cancelled> {
    let mut by_kind = BTreeMap::<Kind, Vec<Located<'a>>>::new();
    for (at, (part, found)) in matches.iter().enumerate() {
        let program = cluster
            .snapshot
            .instances()
            .of_source(part.origin.id, false);
        for (section, number) in found.sections.iter().zip(0..) {
            by_kind.entry(section.kind).or_default().push(Located {
                section,
                part,
                place: (at, number),
                program,
            });
        }
    }
    let mut joined = Joined {
        episodes: Vec::new(),
        crowds: Crowds::new(scope),
        owners: Owners::new(matches),
    };
    for (kind, sections) in by_kind {
        let signature = match kind {
            Kind::Signature(number) => Some(&cluster.signatures.all[number]),
            Kind::Unknown => cluster.signatures.derived(UNRECOGNISED),
        };
        let Some(signature) = signature else { continue };
        let threads = Threads {
            cluster,
            names: &scope.analyst.findings.collector.names,
            kind,
            signature,
            sections,
        };
        threads.add_episodes(scope, &mut joined)?;
    }
    joined.owners.note_overlaps(matches, &mut joined.episodes);
    Ok(joined.episodes)
}

/// The episodes so far.
struct Joined<'a> {
    episodes: Vec<Episode<'a>>,
    crowds: Crowds<'a>,
    owners: Owners,
}

/// The bursts of one kind in all parts.
struct Threads<'a, 'c> {
    cluster: &'c Cluster<'a>,
    names: &'a SharedNames,
    kind: Kind,
    signature: &'a Signature,
    sections: Vec<Located<'a>>,
}

impl<'a> Threads<'a, '_> {
    fn add_episodes(&self, scope: &Scope, joined: &mut Joined<'a>) -> Result<(), Cancelled> {
        let mut bursts = self.bursts_by_thread();
        let threads = self.threads_by_name(&bursts);

        let recoveries = self.recoveries();
        let ending = |instance: Option<InstanceId>, topic: Topic| {
            let order = |one: &Recovered| (one.instance, one.topic).cmp(&(instance, topic));
            let later = &recoveries[recoveries.partition_point(|one| order(one).is_lt())..];
            &later[..later.partition_point(|one| order(one).is_eq())]
        };
        for start in threads {
            scope.cancel.check()?;
            let later = &mut bursts[start as usize..];
            let key = self.key(later[0]);
            let length = later
                .iter()
                .take_while(|&&one| self.key(one) == key)
                .count();
            let thread = &mut later[..length];
            thread.sort_by_cached_key(|&placed| (self.start(placed), placed));
            // A recovery that names no subject is the whole program's.
            let lists = [key.topic, Topic::PROGRAM].map(|topic| ending(key.instance, topic));
            self.add_thread(joined, thread, &lists);
        }
        Ok(())
    }

    /// All the bursts, with each thread's together.
    fn bursts_by_thread(&self) -> Vec<Placed> {
        let counts = self.sections.iter().map(|one| one.section.len());
        let mut bursts = Vec::with_capacity(counts.sum());
        for (located, section) in self.sections.iter().zip(0..) {
            let numbers = 0..located.section.len() as u16;
            bursts.extend(numbers.map(|burst| Placed { section, burst }));
        }
        sort_by_costly_key(&mut bursts, |&placed| self.key(placed));
        bursts
    }

    /// Where each thread starts among those bursts. They go by name, since the numbers of names
    /// depend on which part was read first.
    fn threads_by_name(&self, bursts: &[Placed]) -> Vec<u32> {
        let mut threads = Vec::with_capacity(bursts.len());
        let mut start = 0;
        for thread in bursts.chunk_by(|&one, &next| self.key(one) == self.key(next)) {
            threads.push(start);
            start += thread.len() as u32;
        }
        if self.kind != Kind::Unknown {
            let names = self.names.lock();
            sort_by_costly_key(&mut threads, |&start| {
                let key = self.key(bursts[start as usize]);
                let subject = names.subject(key.topic);
                (key.instance, subject, names.address(key.endpoint))
            });
        }
        threads
    }

    fn recoveries(&self) -> Vec<Recovered> {
        let mut all = Vec::new();
        for (located, section) in self.sections.iter().zip(0..) {
            for recovery in &located.section.recoveries {
                let logger = located.logger(self.cluster, recovery.is_embedded);
                all.push(Recovered {
                    instance: Key::new(self.signature, logger, recovery.topic).instance,
                    topic: recovery.topic,
                    time: located.part.time(recovery.index.into()),
                    section,
                    index: recovery.index,
                });
            }
        }
        let order = |one: &Recovered| (one.instance, one.topic, one.time);
        all.sort_unstable_by(|one, other| {
            let by_record = || self.sample(one).cmp(&self.sample(other));
            order(one).cmp(&order(other)).then_with(by_record)
        });
        all
    }

    fn sample(&self, recovery: &Recovered) -> Sample {
        let part = self.sections[recovery.section as usize].part;
        Sample {
            time: recovery.time,
            record: Some(part.record_id(recovery.index.into())),
        }
    }

    fn located(&self, placed: Placed) -> (&Located<'a>, Burst) {
        let located = &self.sections[placed.section as usize];
        (located, located.section.burst(placed.burst as usize))
    }

    fn key(&self, placed: Placed) -> Key {
        let (located, burst) = self.located(placed);
        let logger = located.logger(self.cluster, burst.is_embedded);
        Key {
            endpoint: burst.endpoint.filter(|_| self.signature.per_endpoint),
            ..Key::new(self.signature, logger, burst.topic)
        }
    }

    fn start(&self, placed: Placed) -> Nanos {
        let (located, _) = self.located(placed);
        located.section.start(located.part, placed.burst as usize)
    }

    fn tally(&self, placed: Placed) -> Tally {
        let (located, _) = self.located(placed);
        located.section.tally(located.part, placed.burst as usize)
    }

    fn add_thread(&self, joined: &mut Joined<'a>, thread: &[Placed], recoveries: &[&[Recovered]]) {
        let Self {
            cluster, signature, ..
        } = *self;
        let gap = if signature.derived {
            UNKNOWN_ERROR_GAP
        } else {
            signature.gap.0
        };
        let recovery_after = |tally: &Tally| {
            let next = |list: &&[Recovered]| {
                let earlier = list.partition_point(|one| self.sample(one) < tally.last);
                Some(self.sample(list.get(earlier)?))
            };
            recoveries.iter().filter_map(next).min().map(|at| at.time)
        };
        // What is reported just after a recovery is old news.
        let is_stale = |placed: Placed| {
            let Some(stale) = signature.stale else {
                return false;
            };
            let Tally { first, last, .. } = self.tally(placed);
            let recovery_before = |list: &&[Recovered]| {
                let earlier = list.partition_point(|one| self.sample(one) < first);
                Some(self.sample(list[..earlier].last()?))
            };
            let recovery = recoveries.iter().filter_map(recovery_before).max();
            recovery.is_some_and(|recovery| last.time <= recovery.time + stale.0)
        };
        let mut thread = thread.to_vec();
        thread.retain(|&placed| !is_stale(placed));
        let mut rest = &thread[..];
        let mut tallies = thread.iter().map(|&placed| self.tally(placed)).peekable();
        while let Some(mut all) = tallies.next() {
            let mut length = 1;
            while let Some(next) = tallies.next_if(|next| {
                next.start - all.last.time <= gap
                    && recovery_after(&all).is_none_or(|time| time > next.first.time)
            }) {
                all = all.with(next);
                length += 1;
            }
            let next_failure = tallies.peek().map(|next| next.first.time);
            let recovery =
                recovery_after(&all).filter(|&time| next_failure.is_none_or(|next| time <= next));
            let own;
            (own, rest) = rest.split_at(length);
            let mut seen = self.observe(own, all);
            seen.outcome = match recovery {
                Some(time) => Outcome::Recovered(time),
                None if own
                    .iter()
                    .any(|&placed| self.is_saved(placed, is_saved_condition)) =>
                {
                    Outcome::Saved
                }
                // A kubelet reports a repeat of an Event only every five minutes.
                None if cluster.horizon(all.last.time) - all.last.time
                    < outcome::LONGEST_BACK_OFF
                    && self.is_saved(own[length - 1], event::is_series) =>
                {
                    Outcome::UpToTheEnd
                }
                None if let Some(lasting) = signature.planned => {
                    let has_passed = cluster.horizon(all.last.time) - all.last.time > lasting.0;
                    if has_passed {
                        Outcome::Stopped
                    } else {
                        Outcome::TooSoon
                    }
                }
                None if signature.fatal => outcome::by_comeback(cluster, seen.instance(), &all),
                None if signature.awaits_recovery() => Outcome::Unrecovered,
                None => outcome::by_silence(cluster, &seen.loggers, &all, gap),
            };
            if let Some(episode) = judge(cluster, signature, seen) {
                let owner = joined.crowds.add(cluster, &mut joined.episodes, episode);
                for &placed in own {
                    let (part, section) = self.located(placed).0.place;
                    joined.owners.set(part, section, placed.burst, owner);
                }
            }
        }
    }

    /// Whether a burst's last record comes from a saved object, and passes a test.
    fn is_saved(&self, placed: Placed, test: fn(&Entry<'_>) -> bool) -> bool {
        let (Located { section, part, .. }, _) = self.located(placed);
        let last = section.records(placed.burst as usize).last();
        let last = last.map(|&index| usize::from(index));
        let Some(last) = last.filter(|&last| part.tags()[last].format() == Format::Status) else {
            return false;
        };
        let is_saved = |text: &Text<'_>| test(&text.entry(last, &text.raw(last)));
        part.with_text(last..last + 1, is_saved) == Some(true)
    }

    /// There is at least one burst.
    fn observe(&self, bursts: &[Placed], all: Tally) -> Observation<'a> {
        let (located, first) = self.located(bursts[0]);
        let instance = located.logger(self.cluster, first.is_embedded);
        let mut seen = Observation::new(instance, all, Outcome::UpToTheEnd);
        let names = self.names.lock();
        match self.kind {
            Kind::Signature(_) => {
                seen.subject = names.subject(first.topic).map(Arc::from);
                seen.name = first.topic.name();
            }
            Kind::Unknown => seen.shape = Some(first.topic.0),
        }
        let mut other_loggers = HashSet::default();
        for &placed in bursts {
            let (located, burst) = self.located(placed);
            let Located { section, part, .. } = located;
            let logger = located.logger(self.cluster, burst.is_embedded);
            if logger.id != instance.id && other_loggers.insert(logger.id) {
                seen.loggers.push(logger);
            }
            let number = placed.burst as usize;
            for &index in section.records(number) {
                seen.records.push(part.record_id(index.into()));
            }
            seen.classes.extend(burst.classes);
            seen.called.extend(&burst.called(&names));
            let shares = section.shares(part, number);
            seen.shares
                .resize(seen.shares.len().max(shares.len()), None);
            for (sum, share) in seen.shares.iter_mut().zip(shares) {
                share.inspect(|share| share.add_to(sum));
            }
        }
        seen.records.shrink_to_fit();
        if seen.loggers.len() > 1 {
            let mut known = HashSet::default();
            let nodes = seen
                .loggers
                .iter()
                .filter_map(|one| one.identity.node.as_deref());
            seen.nodes = nodes.filter(|&node| known.insert(node)).collect();
        }
        seen
    }
}

/// In a storm there is an item for every record, and then their keys are not kept.
fn sort_by_costly_key<T, K: Ord>(items: &mut [T], key: impl Fn(&T) -> K) {
    const MOST_KEYS_KEPT: usize = 1 << 16;
    match items.len() {
        ..=MOST_KEYS_KEPT => items.sort_by_cached_key(key),
        _ => items.sort_unstable_by_key(key),
    }
}

/// What a program logs only on its way out says nothing of why it went.
fn judge<'a>(
    cluster: &Cluster<'a>,
    signature: &'a Signature,
    mut seen: Observation<'a>,
) -> Option<Episode<'a>> {
    // Among many programs' logs there is always some error, while a paste was cut for its error.
    const MANY_PROGRAMS: usize = 4;
    if seen.all.count <= 2 && cluster.snapshot.instances().all().len() >= MANY_PROGRAMS {
        seen.case = signature.generic.then_some(Case::Isolated);
    }
    // A node's own condition is about that node, though no program there logged it.
    if seen.outcome == Outcome::Saved && seen.nodes.is_empty() {
        let nodes = &cluster.snapshot.inventory.nodes;
        let own = seen
            .subject
            .as_deref()
            .and_then(|name| nodes.get_key_value(name));
        seen.nodes.extend(own.map(|(name, _)| name.as_str()));
    }
    let is_at_exit = || {
        !signature.fatal
            && seen.all.span() < outcome::LONGEST_BACK_OFF
            && cluster.is_exiting(seen.all.first)
            && cluster.is_exiting(seen.all.last)
    };
    let noise = if signature.is_always_harmless() {
        None
    } else if is_at_exit() {
        Some(EXIT_NOISE)
    } else {
        cluster
            .is_before_success(seen.all.last)
            .then_some(INSTALL_NOISE)
    };
    match noise.and_then(|name| cluster.signatures.derived(name)) {
        Some(noise) => {
            seen.subject = None;
            seen.name = None;
            seen.shape = None;
            seen.outcome = Outcome::Stopped;
            seen.judge(cluster, noise)
        }
        None => seen.judge(cluster, signature),
    }
}
