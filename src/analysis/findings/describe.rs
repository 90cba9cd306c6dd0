//! Making one finding of some like episodes, so that what it says is true of each that it names.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::hash::Hash;

use foldhash::HashSet;

use super::cluster::Cluster;
use super::crowd::{unnamed_endpoints, unnamed_subjects};
use super::episode::{Crowd, Episode};
use super::report::{Blanks, Finding, Program, Remark};
use super::tally::Sample;
use crate::analysis::signatures::Placeholder;
use crate::kube::alias::MemberId;
use crate::kube::error::{Endpoint, error_text};
use crate::kube::knowledge::Role;
use crate::model::{Instance, RecordId, RecordList};
use crate::text::{head, squeeze};
use crate::time::{Nanos, SECOND};

/// A replica that had the same trouble this long before or after was not unaffected.
const AROUND: Nanos = 30 * SECOND;

/// `alike` holds the numbers of episodes with one verdict, the most telling first.
pub fn describe<'a>(cluster: &Cluster<'a>, episodes: &[Episode<'a>], alike: &[usize]) -> Finding {
    let group: Vec<&Episode<'a>> = alike.iter().map(|&number| &episodes[number]).collect();
    let lead = group[0];
    let signature = lead.signature;
    let verdict = lead.verdict();
    let subjects = distinct(group.iter().map(|episode| subject(cluster, episode)));
    let more_subjects = unnamed_subjects(&group);
    let mut remarks = lead.remarks.clone();
    let told = told_of(&group);
    let blanks = blanks(cluster, &told);
    let has_a_crowd = lead.crowd.is_some() && verdict.severity.is_serious();
    if told.len() < group.len() || has_a_crowd {
        let mut programs = programs(&group);
        let told_programs = BTreeSet::from_iter(&blanks.programs);
        programs.retain(|program| !told_programs.contains(program));
        let named = group
            .iter()
            .filter(|episode| episode.seen.subject.is_some());
        let mut others = distinct(named.map(|episode| subject(cluster, episode)));
        let told_subjects = HashSet::from_iter(blanks.subjects.iter().map(String::as_str));
        others.retain(|other| !told_subjects.contains(&**other));
        let called = |episode: &Episode<'_>| episode.seen.called.only().map(Endpoint::to_string);
        let apart = group.iter().filter(|_| signature.per_endpoint);
        let mut endpoints = distinct(apart.filter_map(|episode| called(episode)));
        let told_endpoint = called(lead);
        endpoints.retain(|endpoint| Some(endpoint) != told_endpoint.as_ref());
        remarks.push(Remark::Alike {
            episodes: group.len() + crowds(&group).map(|crowd| crowd.episodes).sum::<usize>(),
            programs,
            subjects: owned(others),
            endpoints,
            more_subjects: more_subjects.saturating_sub(blanks.more_subjects),
            more_endpoints: unnamed_endpoints(&group),
        });
    }
    remarks.extend(unaffected(cluster, episodes, lead));
    let records = RecordList::union(group.iter().map(|one| &one.seen.records));
    let nodes: BTreeSet<&str> = group
        .iter()
        .flat_map(|one| &one.seen.nodes)
        .copied()
        .collect();
    let titles = [
        verdict.title.as_ref(),
        Some(&signature.title),
        Some(&signature.name),
    ];
    let own_next = lead.is_serious().then_some(&signature.next);
    let latest = group
        .iter()
        .max_by_key(|one| (one.seen.closed(cluster), one.seen.all.last));
    Finding {
        is_in_baseline: false,
        id: 0,
        incident: None,
        signature: signature.name.clone(),
        severity: lead.severity,
        title: titles
            .into_iter()
            .flatten()
            .find(|title| !title.is_empty())
            .cloned()
            .unwrap_or_default(),
        subject: subjects[0].to_string(),
        other_subjects: subjects.len() - 1 + more_subjects,
        summary: verdict.summary.clone(),
        blanks,
        meaning: signature.meaning.clone(),
        next: verdict
            .next
            .as_ref()
            .or(own_next)
            .cloned()
            .unwrap_or_default(),
        nodes: nodes.into_iter().map(str::to_owned).collect(),
        start: group
            .iter()
            .map(|one| one.seen.all.start)
            .chain(crowds(&group).map(|crowd| crowd.start))
            .min()
            .unwrap_or_default(),
        end: group
            .iter()
            .map(|one| one.seen.all.last.time)
            .chain(crowds(&group).map(|crowd| crowd.end))
            .max()
            .unwrap_or_default(),
        outcome: latest.unwrap_or(&lead).seen.outcome,
        cause: None,
        depth: 0,
        remarks,
        evidence: evidence(lead),
        records: records.into(),
    }
}

/// The episodes that the sentence is about. A serious verdict tells of one, a harmless one sums up
/// one program's, and that of a planned change is worded for any number of programs.
fn told_of<'a, 'e>(group: &[&'e Episode<'a>]) -> Vec<&'e Episode<'a>> {
    let lead = group[0];
    let is_told = |episode: &&Episode<'_>| {
        lead.is_planned || episode.seen.instance().id == lead.seen.instance().id
    };
    if lead.verdict().severity.is_serious() {
        return vec![lead];
    }
    group.iter().copied().filter(is_told).collect()
}

fn crowds<'e>(group: &[&'e Episode<'_>]) -> impl Iterator<Item = &'e Crowd> {
    group.iter().filter_map(|episode| episode.crowd.as_deref())
}

pub fn program(instance: &Instance) -> Program {
    Program {
        name: instance.name.clone(),
        component: instance.identity.program().map(str::to_owned),
        node: instance.identity.short_node().map(str::to_owned),
    }
}

fn programs(group: &[&Episode<'_>]) -> Vec<Program> {
    let mut seen = HashSet::default();
    let loggers = group.iter().flat_map(|one| &one.seen.loggers);
    let loggers = loggers.filter(|instance| seen.insert(instance.id));
    let mut programs = distinct(loggers.map(|instance| program(instance)));
    // Some messages come from one program only.
    if let ([lone], Some(name)) = (&mut programs[..], &group[0].signature.program)
        && lone.component.is_none()
    {
        lone.name = lone
            .node
            .as_ref()
            .map_or(name.clone(), |node| format!("{name} on {node}"));
        lone.component = Some(name.clone());
    }
    programs
}

/// Each once, in the order given.
fn distinct<T: Hash + Eq + Clone>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut seen = HashSet::default();
    items.filter(|item| seen.insert(item.clone())).collect()
}

/// A member's id is shown as its name. Without a subject, the component stands for one.
fn subject<'e>(cluster: &Cluster<'_>, episode: &'e Episode<'_>) -> Cow<'e, str> {
    let instance = episode.seen.instance();
    let Some(subject) = episode.seen.subject.as_deref() else {
        let file = instance.sources.first().map(|log| &*log.origin.name);
        return instance
            .identity
            .program()
            .or(file)
            .unwrap_or(&instance.name)
            .into();
    };
    let member =
        MemberId::parse(subject).filter(|_| episode.verdict().summary.has(Placeholder::Member));
    let name = member.map(|id| cluster.snapshot.directory().member_name(id));
    name.map_or(subject.into(), Cow::Owned)
}

fn owned(texts: Vec<Cow<'_, str>>) -> Vec<String> {
    texts.into_iter().map(Cow::into_owned).collect()
}

fn blanks<'a>(cluster: &Cluster<'a>, group: &[&Episode<'a>]) -> Blanks {
    let lead = group[0];
    let seen = &lead.seen;
    let record_at = |sample: Sample| cluster.snapshot.record(sample.record?);
    let error_at = |sample| Some(error_text(&record_at(sample)?.entry()));
    let message_at = |sample| Some(squeeze(head(&record_at(sample)?.entry().message, 200)));
    let called_node = seen
        .called
        .only()
        .and_then(|to| cluster.node_called(to, seen.instance()));
    let slowest = group.iter().filter_map(|one| one.judged.slowest).max();
    // A serious verdict tells of one episode, and not of its crowd.
    let summed = if lead.verdict().severity.is_serious() {
        &[]
    } else {
        group
    };
    let counts = group.iter().map(|one| one.judged.count);
    let spans = group.iter().map(|one| one.judged.span());
    Blanks {
        programs: programs(group),
        subjects: owned(distinct(
            group.iter().map(|episode| subject(cluster, episode)),
        )),
        more_subjects: unnamed_subjects(summed),
        count: counts.chain(crowds(summed).map(|crowd| crowd.judged)).sum(),
        span: spans
            .chain(crowds(summed).map(|crowd| crowd.longest_span))
            .max()
            .unwrap_or(0),
        open: group
            .iter()
            .map(|one| one.seen.closed(cluster) - one.judged.start)
            .chain(crowds(summed).map(|crowd| crowd.longest_open))
            .max()
            .unwrap_or(0),
        longest: slowest.map(|slowest| slowest.took),
        last_error: error_at(lead.judged.last).unwrap_or_default(),
        first_error: error_at(seen.all.first).unwrap_or_default(),
        last_message: message_at(lead.judged.last).unwrap_or_default(),
        called: seen.called.only().cloned(),
        called_service: seen
            .called
            .first
            .as_ref()
            .and_then(Endpoint::service)
            .or(lead.needs.first().copied()),
        called_node: called_node.map(str::to_owned),
        derived: seen.values.clone(),
    }
}

/// What the other nodes did not log narrows a fault down: one slow member among three is a disk.
fn unaffected(
    cluster: &Cluster<'_>,
    episodes: &[Episode<'_>],
    root: &Episode<'_>,
) -> Option<Remark> {
    let identity = &root.seen.instance().identity;
    let is_telling = root.cause.is_none()
        && root.is_serious()
        && root.breaks.is_some()
        && !root.signature.derived
        && identity.role() == Role::ControlPlane;
    let component = identity.component.as_deref().filter(|_| is_telling)?;
    let is_alike = |other: &&Episode<'_>| {
        other.signature.name == root.signature.name
            && other.breaks == root.breaks
            && other.needs == root.needs
            && other.overlaps_in_time(root, AROUND)
    };
    let affected: BTreeSet<_> = episodes
        .iter()
        .filter(is_alike)
        .flat_map(|one| &one.seen.loggers)
        .map(|one| one.id)
        .collect();
    let replicas = cluster
        .snapshot
        .instances()
        .running(component)
        .filter(|replica| {
            !affected.contains(&replica.id) && cluster.has_log_at(replica, root.seen.all.first.time)
        });
    let programs: Vec<Program> = replicas.map(program).collect();
    (!programs.is_empty()).then_some(Remark::Unaffected(programs))
}

/// The record that the summary quotes comes first.
fn evidence(episode: &Episode<'_>) -> Vec<RecordId> {
    let all = &episode.seen.all;
    let judged = &episode.judged;
    let quotes = [
        (Placeholder::FirstError, all.first),
        (Placeholder::Error, judged.last),
        (Placeholder::Quote, judged.last),
    ];
    let quoted = quotes
        .into_iter()
        .find(|(blank, _)| episode.verdict().summary.has(*blank));
    let slowest = judged.slowest.map(|slowest| slowest.record);
    let ends = [judged.first, all.first, judged.last, all.last].map(|sample| sample.record);
    distinct(
        [quoted.and_then(|(_, at)| at.record), slowest]
            .into_iter()
            .chain(ends)
            .flatten(),
    )
}
