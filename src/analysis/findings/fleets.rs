//! Managed clusters that are in trouble or stuck. Those that fail for one reason make one episode.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::cluster::Cluster;
use super::episode::{Episode, Link, Observation};
use super::outcome::{Outcome, Status};
use super::report::Basis;
use super::tally::{Sample, Tally};
use crate::analysis::Scope;
use crate::analysis::clusters::{self, Cause, Evidence, Fleet, History, Phase, Spell, reason_in};
use crate::analysis::signatures::{Case, Placeholder};
use crate::kube::Kinds;
use crate::kube::error::ErrorClass;
use crate::kube::object::reconcile_key;
use crate::model::{Cancelled, RecordId, Snapshot};
use crate::text::{counted, listed};
use crate::time::{MINUTE, Nanos};

/// All that the import controller and the hub's lease check tell of.
const IMPORT_FAILED: &str = "cluster-import-failed";
const FAILED: &str = "cluster-failed";
const UNREACHABLE: &str = "cluster-unreachable";
const DEGRADED: &str = "cluster-degraded";
const STUCK: &str = "cluster-stuck";
const DELETION_STUCK: &str = "deletion-stuck";

/// Like troubles that are over were one, if they began no further apart than this.
const ONE_OUTAGE: Nanos = 10 * MINUTE;
/// A failure that was repeated, and then not for this long, may have ended unlogged.
const LONG_SILENCE: Nanos = 15 * MINUTE;

/// One cluster's spell of trouble.
struct Trouble<'f> {
    history: &'f History,
    spell: &'f Spell,
    outcome: Outcome,
    reason: String,
}

/// What troubles must share to be one.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Likeness {
    signature: &'static str,
    case: Option<Case>,
    status: Status,
    cause: Cause,
}

/// Every managed cluster's troubles, with like ones together.
pub struct Troubles<'f>(BTreeMap<Likeness, Vec<Trouble<'f>>>);

impl<'f> Troubles<'f> {
    pub fn find(fleet: &'f Fleet, scope: &Scope) -> Result<Self, Cancelled> {
        let cluster = Cluster::new(scope);
        let mut alike = BTreeMap::<Likeness, Vec<Trouble<'_>>>::new();
        for history in &fleet.histories {
            scope.cancel.check()?;
            let current = history.spell.iter().filter(|_| history.needs_attention());
            for spell in history.past_trouble.iter().chain(current) {
                let trouble = Trouble {
                    history,
                    spell,
                    outcome: outcome(history, spell, &cluster),
                    reason: reason_in(cluster.snapshot, spell.reason),
                };
                if let Some(likeness) = trouble.likeness() {
                    alike.entry(likeness).or_default().push(trouble);
                }
            }
        }
        Ok(Self(alike))
    }
}

pub fn add_episodes<'a>(
    cluster: &Cluster<'a>,
    Troubles(alike): Troubles<'_>,
    episodes: &mut Vec<Episode<'a>>,
) {
    if alike.is_empty() {
        return;
    }
    let symptoms = Symptoms::new(cluster.snapshot, episodes);
    for (likeness, mut troubles) in alike {
        troubles.sort_by_key(|trouble| trouble.spell.first);
        let is_one_outage = |one: &Trouble<'_>, next: &Trouble<'_>| {
            likeness.status != Status::Over
                || next.spell.first.time - one.spell.first.time <= ONE_OUTAGE
        };
        for group in troubles.chunk_by(is_one_outage) {
            let Some(episode) = episode(cluster, &likeness, group) else {
                continue;
            };
            for trouble in group.iter().filter(|_| episode.is_serious()) {
                symptoms.link(trouble, episodes.len(), episodes);
            }
            episodes.push(episode);
        }
    }
}

fn outcome(history: &History, spell: &Spell, cluster: &Cluster<'_>) -> Outcome {
    let Some(end) = spell.end else {
        let silence = cluster.horizon(spell.last.time) - spell.last.time;
        let had_a_rhythm = spell.last.time - spell.first.time > spell.longest_pause
            && (spell.phase == Phase::Unreachable || spell.phase.is_passing())
            && !spell.is_of_an_import
            && !spell.is_awaited;
        let has_fallen_silent = had_a_rhythm && silence > LONG_SILENCE.max(3 * spell.longest_pause);
        return match history.may_have_recovered || has_fallen_silent {
            true => Outcome::RecoveryNotLogged,
            false => Outcome::Unrecovered,
        };
    };
    let has_gone_for_good = matches!(end.phase, Phase::Deleting | Phase::Gone);
    let later = &history.steps[history.steps.partition_point(|step| step.time < end.time)..];
    let mut settled = later.iter().map(|step| (step.phase, step.time));
    match settled.find(|(phase, _)| matches!(phase, Phase::Ready | Phase::Deleting | Phase::Gone)) {
        Some((Phase::Ready, time)) if !has_gone_for_good => Outcome::Recovered(time),
        Some((_, time)) => Outcome::Lost(time),
        None if end.phase == Phase::Hibernating => Outcome::Stopped,
        // It is being tried again, or has gone from one trouble to another.
        None if history.needs_attention() => Outcome::Unrecovered,
        None => Outcome::TooSoon,
    }
}

impl Trouble<'_> {
    /// Nothing for a detach, whose records a signature matches.
    fn likeness(&self) -> Option<Likeness> {
        let is_of_an_import = self.spell.is_of_an_import;
        let (signature, case) = match self.spell.phase {
            Phase::Deleting if is_of_an_import => return None,
            Phase::Deleting => (DELETION_STUCK, None),
            Phase::Failed if is_of_an_import => {
                let is_deleted = matches!(self.outcome, Outcome::Lost(_));
                (IMPORT_FAILED, is_deleted.then_some(Case::Deleted))
            }
            Phase::Failed => (FAILED, None),
            Phase::Unreachable | Phase::Degraded if is_of_an_import => {
                (IMPORT_FAILED, Some(Case::Silent))
            }
            Phase::Unreachable => (UNREACHABLE, None),
            Phase::Degraded => (DEGRADED, None),
            Phase::Joining if is_of_an_import => (IMPORT_FAILED, Some(Case::Overdue)),
            // A cluster may wait to be imported for as long as its owner likes.
            _ if is_of_an_import => return None,
            _ => (STUCK, None),
        };
        Some(Likeness {
            signature,
            case,
            status: self.outcome.status(),
            cause: Cause::new(&self.reason, &self.history.name),
        })
    }

    fn tally(&self) -> Tally {
        let sample = |evidence: Evidence| Sample {
            time: evidence.time,
            record: Some(evidence.record),
        };
        Tally {
            count: self.spell.records.len(),
            last: sample(self.spell.last),
            ..Tally::of_sample(sample(self.spell.first))
        }
    }
}

/// `group` is in time order, and not empty.
fn episode<'a>(
    cluster: &Cluster<'a>,
    likeness: &Likeness,
    group: &[Trouble<'_>],
) -> Option<Episode<'a>> {
    let lead = &group[0];
    let instances = cluster.snapshot.instances();
    let logger = instances.of_source(lead.spell.first.record.source, false);
    let mut seen = Observation::new(logger, lead.tally(), lead.outcome);
    for trouble in &group[1..] {
        seen.all = seen.all.with(trouble.tally());
        seen.outcome = seen.outcome.max(trouble.outcome);
    }
    seen.records = group
        .iter()
        .flat_map(|one| one.spell.records.iter())
        .collect();
    let mut distinct = HashSet::default();
    let histories = group.iter().map(|one| one.history);
    let histories = histories.filter(|one| distinct.insert((&one.name, &one.namespace)));
    let names = Vec::from_iter(histories.map(|one| &*one.name));
    let (subject, in_words) = match names[..] {
        [name] => (name.to_owned(), format!("Cluster {name}")),
        _ => (
            format!("{} +{}", names[0], names.len() - 1),
            format!("{} ({})", counted(names.len(), "cluster"), listed(&names)),
        ),
    };
    seen.subject = Some(subject.into());
    // The trouble is not on the node where the manager happens to run.
    seen.nodes.clear();
    seen.case = likeness.case;
    seen.values.push((Placeholder::Subject, in_words));
    let reason = match names.len() {
        1 => lead.reason.clone(),
        _ => clusters::common_part(&lead.reason),
    };
    seen.values.push((Placeholder::Error, reason));
    let mut wordings = cluster.signatures.named(likeness.signature);
    let signature = wordings.find(|signature| {
        let mut verdicts = signature.verdicts.iter();
        signature.derived && verdicts.any(|verdict| verdict.case == likeness.case)
    })?;
    seen.judge(cluster, signature)
}

/// Finds the episodes of matched records that are symptoms of a cluster's trouble.
struct Symptoms<'s> {
    /// By the last of their records, and by the cluster that it names.
    by_record: HashMap<RecordId, Vec<usize>>,
    by_cluster: HashMap<&'s str, Vec<usize>>,
    /// Where it tells of a cluster that it does not name: by the object that it reconciled.
    by_object: BTreeMap<String, Vec<usize>>,
    snapshot: &'s Snapshot,
}

impl<'s> Symptoms<'s> {
    fn new(snapshot: &'s Snapshot, episodes: &[Episode<'_>]) -> Self {
        let mut symptoms = Self {
            by_record: HashMap::default(),
            by_cluster: HashMap::default(),
            by_object: BTreeMap::new(),
            snapshot,
        };
        for (number, episode) in episodes.iter().enumerate() {
            // A run's last record marks where it ended, whatever it happens to be about.
            let is_matched =
                episode.is_serious() && !episode.is_down && !episode.seen.records.is_empty();
            if let Some(record) = episode.seen.all.last.record.filter(|_| is_matched) {
                symptoms.add(number, record);
            }
        }
        symptoms
    }

    fn add(&mut self, episode: usize, id: RecordId) {
        self.by_record.entry(id).or_default().push(episode);
        let Some(position) = self.snapshot.locate(id) else {
            return;
        };
        let facts = self.snapshot.parts[position.part].facts();
        if let Some(name) = facts.clusters.get(position.index) {
            self.by_cluster.entry(name).or_default().push(episode);
        } else if facts.kinds[position.index].contains(Kinds::CLUSTER_STATE) {
            let object = reconcile_key(&self.snapshot.record_at(position).entry());
            self.by_object.entry(object).or_default().push(episode);
        }
    }

    /// A symptom ends in a record of the trouble. Or it comes at the same time, with the same error
    /// for the same cluster, or with the trouble of an object that is named after the cluster.
    fn link(&self, trouble: &Trouble<'_>, cause: usize, episodes: &mut [Episode<'_>]) {
        let Trouble { history, spell, .. } = trouble;
        // Only a lost cluster is known by its error. A failed import is listed by its symptoms.
        let is_lost = spell.phase == Phase::Unreachable;
        let class = is_lost
            .then(|| ErrorClass::classify(&trouble.reason))
            .flatten();
        let end = spell.end.map_or(Nanos::MAX, |end| end.time);
        let is_meanwhile = |seen: &Observation<'_>| {
            seen.all.start <= end && seen.all.last.time + MINUTE >= spell.first.time
        };
        let link = |effect: &mut Episode<'_>, basis| {
            effect.cause.get_or_insert(Link {
                episode: cause,
                basis,
            });
        };
        for &number in spell
            .records
            .iter()
            .filter_map(|id| self.by_record.get(&id))
            .flatten()
        {
            link(&mut episodes[number], Basis::Records);
        }
        for &number in self.by_cluster.get(&*history.name).into_iter().flatten() {
            let seen = &episodes[number].seen;
            if is_meanwhile(seen) && class.is_some_and(|class| seen.classes.has(class)) {
                link(&mut episodes[number], Basis::Records);
            }
        }
        let namespace = history.namespace.as_deref().unwrap_or_default();
        let prefix = format!("{namespace}/{}-", history.name);
        let objects = self.by_object.range(prefix.clone()..);
        let objects = objects.take_while(|(key, _)| key.starts_with(&prefix));
        for &number in objects.flat_map(|(_, numbers)| numbers) {
            if is_meanwhile(&episodes[number].seen) {
                link(&mut episodes[number], Basis::Time);
            }
        }
    }
}
