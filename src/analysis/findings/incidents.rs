//! Gathering episodes that share a root into incidents, and putting those in order.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::causes::{explains_itself, is_exit, subject};
use super::cluster::{Cluster, served_by};
use super::describe::{describe, program};
use super::episode::{Episode, lineage};
use super::lifecycle::STARTED;
use super::outcome::{Outcome, Status};
use super::report::{Basis, Gap, Incident, Report};
use super::threads::UNRECOGNISED;
use crate::analysis::Scope;
use crate::analysis::signatures::Severity;
use crate::kube::error::ErrorClass;
use crate::kube::knowledge::Role;
use crate::kube::service::Service;
use crate::model::Instance;
use crate::time::{MINUTE, Nanos, UNDATED};

/// More incidents or findings than this of one kind are folded together.
const MOST_ALIKE: usize = 3;
/// Like failures that lie closer together than this are one fault.
const ONE_FAULT: Nanos = 5 * MINUTE;
const HISTORY: Nanos = 30 * MINUTE;
const LASTING: Nanos = 5 * MINUTE;

pub fn report(scope: &Scope, cluster: &Cluster<'_>, episodes: &[Episode<'_>]) -> Report {
    let forest = Forest::of_shown(scope, cluster, episodes);
    let mut faults = forest.faults();
    faults.sort_by_cached_key(|roots| forest.importance(roots));
    let mut writer = Writer {
        cluster,
        forest: &forest,
        report: Report {
            logs_end: scope.snapshot.span().map(|(_, last)| last.min(scope.until)),
            ..Report::default()
        },
    };
    for roots in &faults {
        writer.add_incident(roots);
    }
    let mut noise = BTreeMap::<(usize, usize), Vec<usize>>::new();
    for &number in &forest.noise {
        let episode = &episodes[number];
        noise
            .entry((episode.signature.number, episode.verdict_number))
            .or_default()
            .push(number);
    }
    let records = |alike: &Vec<usize>| {
        alike
            .iter()
            .map(|&one| episodes[one].seen.all.count)
            .sum::<usize>()
    };
    let mut noise = Vec::from_iter(noise.into_values());
    noise.sort_by_cached_key(|alike| Reverse(records(alike)));
    for mut alike in noise {
        alike.sort_by_key(|&one| Reverse(episodes[one].seen.all.count));
        writer.add_finding(&alike, None, None);
    }
    writer.report
}

/// Most roots have few effects or none, and each is weighed alone.
type Members<T> = SmallVec<[T; 4]>;

/// The episodes that are shown, as trees of causes and effects.
struct Forest<'a, 'e> {
    cluster: &'e Cluster<'a>,
    episodes: &'e [Episode<'a>],
    /// In the order of their starts.
    roots: Vec<usize>,
    effects: Vec<Vec<usize>>,
    noise: Vec<usize>,
}

/// What is wrong now comes before a worse failure that is over. The most urgent first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Urgency {
    Critical,
    /// It goes on, and is no passing error that the logs happen to end in.
    Lasting,
    WasCritical,
    Recent,
    History,
}

/// What makes roots at one time one fault.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Fault<'a> {
    Unrecognised,
    /// Symptoms of one service's absence, on one node if the service is a node's own.
    Missing(Service, Option<&'a str>),
    /// Objects that were saved in one state, with the numbers of its signature and its verdict.
    Saved(usize, usize),
    /// With the name of the signature and of its subject.
    Failure(&'a str, Option<&'a str>),
}

impl<'a, 'e> Forest<'a, 'e> {
    /// The cause of what is shown is shown, whatever the query.
    fn of_shown(scope: &Scope, cluster: &'e Cluster<'a>, episodes: &'e [Episode<'a>]) -> Self {
        let mut is_shown = vec![false; episodes.len()];
        for (number, episode) in episodes.iter().enumerate() {
            let records = &episode.seen.records;
            let is_unlogged = records.is_empty() && !scope.is_filtered();
            if is_unlogged || records.iter().any(|id| scope.shows(id)) {
                for one in lineage(episodes, number) {
                    is_shown[one] = true;
                }
            }
        }
        let mut order: Vec<usize> = (0..episodes.len())
            .filter(|&number| is_shown[number])
            .collect();
        order.sort_by_key(|&number| {
            (
                episodes[number].seen.all.start,
                episodes[number].signature.number,
            )
        });
        let mut forest = Self {
            cluster,
            episodes,
            roots: Vec::new(),
            effects: vec![Vec::new(); episodes.len()],
            noise: Vec::new(),
        };
        for number in order {
            let episode = &episodes[number];
            match episode.cause {
                Some(link) => forest.effects[link.episode].push(number),
                None if episode.is_serious() || episode.is_planned => forest.roots.push(number),
                None => forest.noise.push(number),
            }
        }
        forest
    }

    /// Some roots and all that they led to.
    fn members(&self, roots: &[usize]) -> Members<&'e Episode<'a>> {
        let mut numbers = Members::from_slice(roots);
        let mut done = 0;
        while let Some(&number) = numbers.get(done) {
            numbers.extend_from_slice(&self.effects[number]);
            done += 1;
        }
        numbers
            .into_iter()
            .map(|number| &self.episodes[number])
            .collect()
    }

    /// The roots of each incident, the most telling first.
    fn faults(&self) -> Vec<Vec<usize>> {
        let mut by_fault = BTreeMap::<Fault<'_>, Vec<Vec<usize>>>::new();
        let mut ends = BTreeMap::<Fault<'_>, Nanos>::new();
        for &number in &self.roots {
            let episode = &self.episodes[number];
            let end = ends.entry(fault(episode)).or_insert(Nanos::MIN);
            let is_near =
                episode.seen.all.start - ONE_FAULT <= *end || fault(episode) == Fault::Unrecognised;
            *end = episode.to.max(*end);
            let earlier = by_fault.entry(fault(episode)).or_default();
            match earlier.last_mut().filter(|_| is_near) {
                Some(roots) => roots.push(number),
                None => earlier.push(vec![number]),
            }
        }
        let mut by_kind = BTreeMap::<(&str, Status), Vec<Vec<usize>>>::new();
        for mut roots in by_fault.into_values().flatten() {
            // Of the symptoms of one outage, those that go on say most of how things stand.
            let is_past = |root: usize| {
                let episode = &self.episodes[root];
                is_symptom(episode) && episode.seen.outcome.status() != Status::Ongoing
            };
            roots.sort_by_cached_key(|&root| (is_past(root), self.importance(&[root])));
            let lead = &self.episodes[roots[0]];
            // One program's start is no news.
            if lead.signature.name != STARTED || self.members(&roots).len() > 1 {
                by_kind
                    .entry((&lead.signature.name, self.status(&roots)))
                    .or_default()
                    .push(roots);
            }
        }
        let mut faults = Vec::new();
        for mut alike in by_kind.into_values() {
            if alike.len() > MOST_ALIKE {
                alike.sort_by_cached_key(|roots| self.importance(roots));
                faults.push(alike.concat());
            } else {
                faults.extend(alike);
            }
        }
        faults
    }

    fn severity(&self, roots: &[usize]) -> Severity {
        let severities = self
            .members(roots)
            .into_iter()
            .map(|episode| episode.severity);
        severities.min().unwrap_or(Severity::Harmless)
    }

    fn status(&self, roots: &[usize]) -> Status {
        let statuses = self
            .members(roots)
            .into_iter()
            .map(|episode| episode.seen.outcome.status());
        statuses.min().unwrap_or(Status::Over)
    }

    /// Whether it ended long before the logs do, or cannot be placed in time at all.
    fn is_history(&self, roots: &[usize]) -> bool {
        self.members(roots).iter().all(|episode| {
            let is_old = self.cluster.horizon(episode.to) - episode.to > HISTORY;
            episode.seen.outcome == Outcome::Undated || (episode.seen.outcome.is_over() && is_old)
        })
    }

    fn urgency(&self, roots: &[usize]) -> Urgency {
        let is_critical = self.severity(roots) == Severity::Critical;
        let is_lasting = |episode: &&Episode<'_>| match episode.seen.outcome {
            Outcome::Saved => true,
            outcome => outcome.status() == Status::Ongoing && episode.seen.all.span() >= LASTING,
        };
        if self.is_history(roots) {
            Urgency::History
        } else if is_critical && self.status(roots) != Status::Over {
            Urgency::Critical
        } else if self.members(roots).iter().any(is_lasting) {
            Urgency::Lasting
        } else if is_critical {
            Urgency::WasCritical
        } else {
            Urgency::Recent
        }
    }

    /// The lower, the more important. Being first or loudest counts for little.
    fn importance(&self, roots: &[usize]) -> impl Ord + use<> {
        let lead = &self.episodes[roots[0]];
        let severity = self.severity(roots);
        let is_vague = lead.signature.generic;
        (
            !severity.is_serious(),
            lead.signature.name == UNRECOGNISED,
            self.urgency(roots),
            is_vague,
            self.status(roots),
            severity,
            is_symptom(lead),
            Reverse(self.members(roots).len() > roots.len()),
            lead.severity,
            if is_vague { 0 } else { lead.signature.number },
            Reverse((
                lead.judged.slowest.map(|slowest| slowest.took),
                lead.seen.all.count,
            )),
            lead.seen.all.start,
        )
    }

    /// Groups some episodes that have one cause into findings, keeping their order.
    fn fold(&self, numbers: &[usize]) -> Vec<Vec<usize>> {
        let kind = |episode: &Episode<'_>| {
            (
                episode.signature.number,
                episode.verdict_number,
                episode.severity,
                episode.seen.outcome.status(),
            )
        };
        let mut by_kind = BTreeMap::<_, BTreeMap<_, Vec<(usize, usize)>>>::new();
        for (place, &number) in numbers.iter().enumerate() {
            let seen = &self.episodes[number].seen;
            let of_kind = by_kind.entry(kind(&self.episodes[number])).or_default();
            of_kind
                .entry((&seen.subject, seen.shape, self.own_words(number)))
                .or_default()
                .push((place, number));
        }
        let mut groups: Vec<Vec<(usize, usize)>> = Vec::new();
        for ((_, _, severity, _), by_subject) in by_kind {
            let mut alike: Vec<_> = by_subject.into_values().collect();
            alike.sort_by_key(|group| group[0].0);
            let first = &self.episodes[alike[0][0].1];
            let is_unknown = first.seen.shape.is_some();
            let has_a_cause = first.cause.is_some();
            let apart = match alike.len() {
                _ if !severity.is_serious() || (is_unknown && has_a_cause) => 0,
                few @ ..=MOST_ALIKE => few,
                // Each unknown error is worth quoting.
                _ if is_unknown => MOST_ALIKE,
                _ => 0,
            };
            let rest = alike.split_off(apart).concat();
            groups.extend(alike);
            groups.extend((!rest.is_empty()).then_some(rest));
        }
        groups.sort_by_key(|group| group[0].0);
        let without_places =
            |group: Vec<(usize, usize)>| group.into_iter().map(|(_, number)| number).collect();
        groups.into_iter().map(without_places).collect()
    }

    /// Programs that exit each have their own last words.
    fn own_words(&self, number: usize) -> Option<&'e str> {
        let episode = &self.episodes[number];
        episode
            .seen
            .instance()
            .identity
            .program()
            .filter(|_| is_exit(episode))
    }
}

fn fault<'e>(episode: &'e Episode<'_>) -> Fault<'e> {
    let seen = &episode.seen;
    match episode.needs.first() {
        _ if episode.signature.name == UNRECOGNISED => Fault::Unrecognised,
        _ if seen.outcome == Outcome::Saved => {
            Fault::Saved(episode.signature.number, episode.verdict_number)
        }
        Some(&service) if is_symptom(episode) => Fault::Missing(
            service,
            seen.nodes.first().copied().filter(|_| service.is_local()),
        ),
        _ if is_exit(episode) => {
            Fault::Failure(&episode.signature.name, seen.instance().identity.program())
        }
        _ => Fault::Failure(
            &episode.signature.name,
            subject(episode).filter(|_| !episode.is_planned),
        ),
    }
}

/// It says only that something else could not be used.
fn is_symptom(episode: &Episode<'_>) -> bool {
    let signature = episode.signature;
    !episode.needs.is_empty()
        && !signature.derived
        && !signature.generic
        && !explains_itself(episode)
}

/// Adds incidents and findings to a report, in the order in which they are to be read.
struct Writer<'a, 'e> {
    cluster: &'e Cluster<'a>,
    forest: &'e Forest<'a, 'e>,
    report: Report,
}

impl<'a> Writer<'a, '_> {
    fn add_incident(&mut self, roots: &[usize]) {
        let id = self.report.incidents.len() + 1;
        let first_finding = self.report.findings.len() + 1;
        for alike in self.forest.fold(roots) {
            self.add_finding(&alike, Some(id), None);
        }
        let episodes = self.forest.episodes;
        let lead = &episodes[roots[0]];
        let status = self.forest.status(roots);
        let mut nodes: Vec<String> = Vec::new();
        for finding in self.report.findings[first_finding - 1..]
            .iter()
            .filter(|one| one.depth == 0)
        {
            nodes.extend_from_slice(&finding.nodes);
        }
        nodes.sort_unstable();
        nodes.dedup();
        let members = self.forest.members(roots);
        let end = members
            .iter()
            .map(|episode| episode.seen.closed(self.cluster))
            .max();
        self.report.incidents.push(Incident {
            id,
            severity: self.forest.severity(roots),
            status,
            is_planned: lead.is_planned,
            is_unrecognised: lead.signature.name == UNRECOGNISED,
            findings: first_finding..self.report.findings.len() + 1,
            gap: self.gap(lead),
            nodes,
            // An undated log does not take the date from the others.
            start: roots
                .iter()
                .map(|&root| episodes[root].seen.all.start.max(episodes[root].from))
                .min_by_key(|&start| (start == UNDATED, start))
                .unwrap_or_default(),
            end: end.filter(|_| status != Status::Ongoing),
        });
    }

    /// Adds one finding for some like episodes, and then those of their effects.
    fn add_finding(&mut self, alike: &[usize], incident: Option<usize>, cause: Option<usize>) {
        let episodes = self.forest.episodes;
        let mut finding = describe(self.cluster, episodes, alike);
        let id = self.report.findings.len() + 1;
        let is_sure = |&number: &usize| {
            episodes[number]
                .cause
                .is_some_and(|link| link.basis == Basis::Records)
        };
        let basis = if alike.iter().all(is_sure) {
            Basis::Records
        } else {
            Basis::Time
        };
        finding.id = id;
        finding.incident = incident;
        finding.cause = cause.map(|cause| (cause, basis));
        finding.depth = cause.map_or(0, |cause| self.report.finding(cause).depth + 1);
        self.report.findings.push(finding);

        let mut effects: Vec<usize> = alike
            .iter()
            .flat_map(|&one| &self.forest.effects[one])
            .copied()
            .collect();
        effects.sort_by_cached_key(|&effect| self.forest.importance(&[effect]));
        for alike in self.forest.fold(&effects) {
            self.add_finding(&alike, incident, Some(id));
        }
    }

    fn gap(&self, lead: &Episode<'a>) -> Option<Gap> {
        let mut service = *lead.needs.first().filter(|_| is_symptom(lead))?;
        let seen = &lead.seen;
        let called = seen
            .called
            .only()
            .and_then(|to| self.cluster.node_called(to, seen.instance()));
        // The control plane calls every node's kubelet.
        let is_central = seen.instance().identity.role() == Role::ControlPlane;
        let node = if service.is_local() && !(is_central && service == Service::Kubelet) {
            seen.nodes.first().copied()
        } else {
            called
        };
        let mut silent = self.cluster.providers(service, node);
        silent.retain(|one| {
            one.id != seen.instance().id && self.cluster.has_log_at(one, seen.all.first.time)
        });
        // A service's own log is here, so what is missing is that of the machine under it.
        let is_its_own = served_by(seen.instance()).is_some_and(|own| service.includes(own));
        if is_its_own && silent.is_empty() && service != Service::EtcdMember {
            service = Service::Host;
        }
        let last = seen.all.last.time;
        let has_gone = |one: &&Instance| self.cluster.alive_until(one, seen.all.first.time) < last;
        let is_refused = seen.classes.has(ErrorClass::Refused);
        Some(Gap {
            has_gone: is_refused && silent.iter().all(has_gone),
            service,
            node: node.map(str::to_owned),
            is_undated: self.cluster.is_out_of_time(seen.all.first.time),
            silent: silent.into_iter().map(program).collect(),
        })
    }
}
