//! An episode: one failure of one program, from its first record to its last, and what it means.

use std::sync::Arc;

use super::bursts::Name;
use super::cluster::{Cluster, served_by};
use super::outcome::Outcome;
use super::report::{Basis, Remark};
use super::tally::{Called, Classes, Tally};
use crate::analysis::signatures::{Case, Placeholder, Severity, Signature, Span, Verdict};

use crate::kube::service::Service;
use crate::model::{Instance, RecordList};
use crate::time::Nanos;

/// What was seen, before a signature's verdicts are put to it.
#[derive(Clone)]
pub struct Observation<'a> {
    /// The programs that logged it, the first one first. There is at least one.
    pub loggers: Vec<&'a Instance>,
    /// Nothing where the subject is the program itself.
    pub subject: Option<Arc<str>>,
    /// The subject's number, if a signature's match gave it.
    pub name: Option<Name>,
    /// Where it failed, which is not where it was logged if a peer tells of it.
    pub nodes: Vec<&'a str>,
    pub all: Tally,
    /// Of the records that match each verdict's `records`, then each cause's `if`.
    pub shares: Vec<Option<Tally>>,
    pub records: RecordList,
    pub classes: Classes,
    pub called: Called,
    pub outcome: Outcome,
    pub case: Option<Case>,
    /// Of an exit: the program had no say in it, and left no word.
    pub is_cut_off: bool,
    /// Of an error that no signature knows: the key of its shape.
    pub shape: Option<u64>,
    /// What only a derived signature can name.
    pub values: Vec<(Placeholder, String)>,
}

impl<'a> Observation<'a> {
    pub fn new(instance: &'a Instance, all: Tally, outcome: Outcome) -> Self {
        Self {
            loggers: vec![instance],
            subject: None,
            name: None,
            nodes: Vec::from_iter(instance.identity.node.as_deref()),
            all,
            shares: Vec::new(),
            records: RecordList::default(),
            classes: Classes::default(),
            called: Called::default(),
            outcome,
            case: None,
            is_cut_off: false,
            shape: None,
            values: Vec::new(),
        }
    }

    pub fn instance(&self) -> &'a Instance {
        self.loggers[0]
    }

    pub fn share(&self, number: usize) -> Option<Tally> {
        *self.shares.get(number)?
    }

    /// Adds another's records. The outcome is the more pressing of the two.
    pub fn absorb(&mut self, other: &Self) {
        self.all = self.all.with(other.all);
        self.records.extend(other.records.iter());
        self.classes.extend(other.classes);
        for logger in &other.loggers {
            self.add_logger(logger);
        }
        self.outcome = match (self.outcome, other.outcome) {
            (Outcome::Recovered(one), Outcome::Recovered(other)) => {
                Outcome::Recovered(one.max(other))
            }
            (one, other) => one.min(other),
        };
    }

    pub fn add_logger(&mut self, instance: &'a Instance) {
        if self.loggers.iter().all(|known| known.id != instance.id) {
            self.loggers.push(instance);
        }
    }

    /// When it ended, or else when its logs do.
    pub fn closed(&self, cluster: &Cluster<'_>) -> Nanos {
        match self.outcome {
            Outcome::Recovered(time) | Outcome::Lost(time) => time.max(self.all.last.time),
            Outcome::Saved | Outcome::Unrecovered | Outcome::UpToTheEnd => {
                cluster.horizon(self.all.last.time)
            }
            _ => self.all.last.time,
        }
    }

    /// For how long its programs are known to have gone on after it.
    fn calm(&self, cluster: &Cluster<'_>) -> Nanos {
        let last = self.all.last.time;
        let alive = self
            .loggers
            .iter()
            .map(|logger| cluster.alive_until(logger, last));
        alive.max().unwrap_or(last) - last
    }

    /// Nothing if no verdict of the signature holds.
    pub fn judge(mut self, cluster: &Cluster<'a>, signature: &'a Signature) -> Option<Episode<'a>> {
        let (number, judged) =
            signature
                .verdicts
                .iter()
                .enumerate()
                .find_map(|(number, verdict)| {
                    let judged = if verdict.records.is_some() {
                        self.share(number)?
                    } else {
                        self.all
                    };
                    self.meets(cluster, verdict, &judged)
                        .then_some((number, judged))
                })?;
        let verdict = &signature.verdicts[number];
        if let Outcome::Recovered(time) = self.outcome
            && verdict.lost
        {
            self.outcome = Outcome::Lost(time);
        }
        let own_service = served_by(self.instance()).filter(|_| signature.fatal);
        let is_a_sign = verdict.needs.as_ref().is_some_and(Vec::is_empty);
        Some(Episode {
            signature,
            verdict_number: number,
            severity: verdict.severity,
            judged,
            breaks: verdict.breaks.or(signature.breaks).or(own_service),
            needs: verdict
                .needs
                .clone()
                .unwrap_or_else(|| signature.needs.clone()),
            is_down: signature.fatal || signature.planned.is_some(),
            is_planned: signature.planned.is_some() && !verdict.severity.is_serious(),
            // A cause is as old as its own sign, not as the symptoms that it shares records with.
            from: if is_a_sign {
                judged.start
            } else {
                self.all.start
            },
            to: self.closed(cluster) + signature.planned.map_or(0, |lasting| lasting.0),
            overlaps: Vec::new(),
            crowd: None,
            cause: None,
            remarks: Vec::new(),
            seen: self,
        })
    }

    fn meets(&self, cluster: &Cluster<'_>, verdict: &Verdict, judged: &Tally) -> bool {
        let is_within = |least: Option<Span>, most: Option<Span>, value: Nanos| {
            least.is_none_or(|least| value >= least.0) && most.is_none_or(|most| value <= most.0)
        };
        let counts = verdict.min_count.unwrap_or(1)..=verdict.max_count.unwrap_or(usize::MAX);
        let longest = judged.slowest.map_or(0, |slowest| slowest.took);
        let first = self.all.first;
        verdict.case.is_none_or(|case| self.case == Some(case))
            && (!verdict.only || judged.count == self.all.count)
            && counts.contains(&judged.count)
            && is_within(verdict.min_span, verdict.max_span, judged.span())
            && is_within(verdict.min_duration, None, longest)
            && is_within(
                verdict.min_open,
                verdict.max_open,
                self.closed(cluster) - judged.start,
            )
            && is_within(verdict.min_calm, None, self.calm(cluster))
            && verdict
                .recovered
                .is_none_or(|wanted| wanted == self.outcome.is_over())
            && verdict
                .at_start
                .is_none_or(|wanted| wanted == cluster.is_near_a_start(first))
            && verdict
                .starting
                .is_none_or(|wanted| wanted == cluster.is_starting(first))
            && verdict
                .running
                .is_none_or(|wanted| wanted == self.instance().is_running())
    }
}

/// An observation with its verdict, and its place among causes and effects.
pub struct Episode<'a> {
    pub seen: Observation<'a>,
    pub signature: &'a Signature,
    pub verdict_number: usize,
    /// The verdict's, unless a planned change explains it.
    pub severity: Severity,
    /// Of the records that the verdict is about.
    pub judged: Tally,
    pub breaks: Option<Service>,
    pub needs: Vec<Service>,
    /// Nothing answered at its port, as opposed to something that answered badly.
    pub is_down: bool,
    pub is_planned: bool,
    /// When what it breaks may have been missing. This can be wider than its records.
    pub from: Nanos,
    pub to: Nanos,
    /// The episodes that hold at least a third of its records too.
    pub overlaps: Vec<usize>,
    /// The like episodes that it stands for. Their records are among its own.
    pub crowd: Option<Box<Crowd>>,
    pub cause: Option<Link>,
    pub remarks: Vec<Remark>,
}

/// Brief episodes that are too many to keep, summed up.
#[derive(Default)]
pub struct Crowd {
    pub episodes: usize,
    /// How many of their records the verdict is about.
    pub judged: usize,
    pub start: Nanos,
    pub end: Nanos,
    pub longest_span: Nanos,
    pub longest_open: Nanos,
    pub subjects: Vec<Name>,
    /// Hashes of their endpoints, if the signature keeps those apart.
    pub endpoints: Vec<u64>,
}

/// An episode's cause, by its number.
#[derive(Clone, Copy)]
pub struct Link {
    pub episode: usize,
    pub basis: Basis,
}

impl<'a> Episode<'a> {
    pub fn verdict(&self) -> &'a Verdict {
        &self.signature.verdicts[self.verdict_number]
    }

    pub fn is_serious(&self) -> bool {
        self.severity.is_serious()
    }

    /// Whether both may have been on one node.
    pub fn may_be_on(&self, node: Option<&str>) -> bool {
        self.seen.nodes.is_empty() || node.is_none_or(|node| self.seen.nodes.contains(&node))
    }

    pub fn overlaps_in_time(&self, other: &Self, margin: Nanos) -> bool {
        self.from <= other.to + margin && other.from <= self.to + margin
    }
}

/// An episode and its causes, nearest first.
pub fn lineage<'a>(episodes: &'a [Episode<'_>], number: usize) -> impl Iterator<Item = usize> + 'a {
    std::iter::successors(Some(number), |&one| Some(episodes[one].cause?.episode))
}
