//! What the logs say of each program, sorted by program.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::state::Step;
use crate::analysis::findings::{ProgramId, Spell};
use crate::analysis::{Scope, etcd};
use crate::kube::alias::MemberId;
use crate::kube::instance::Identity;
use crate::kube::milestone::Milestone;
use crate::kube::run::Run;
use crate::model::{Cancelled, Instance, InstanceId, Snapshot, SourceId};
use crate::time::{MINUTE, Nanos};

/// Logs that lie further apart than this were not taken together.
const LONGEST_LULL: Nanos = 60 * MINUTE;

/// One run of one program. An embedded etcd shares its source and its runs with its host.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct RunId {
    pub instance: InstanceId,
    pub source: SourceId,
    pub number: u32,
}

/// What the replicas that contend for one lease have in common.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ReplicaSet {
    program: String,
    namespace: Option<String>,
    container: Option<String>,
}

pub fn replica_set(identity: &Identity) -> Option<ReplicaSet> {
    Some(ReplicaSet {
        program: identity.program()?.to_owned(),
        namespace: identity.namespace.clone(),
        container: identity.container.clone(),
    })
}

/// A replica's taking of its lease.
#[derive(Clone, Copy)]
pub struct Acquisition {
    pub time: Nanos,
    pub by: InstanceId,
    /// For how long it had stood by.
    pub waited: Nanos,
}

/// A member's word that one leads, or no longer does.
#[derive(Clone, Copy)]
pub struct Lead {
    pub time: Nanos,
    pub leads: bool,
}

/// All of it is from before the query's time bound, and each list is in time order.
pub struct Evidence<'a> {
    pub snapshot: &'a Snapshot,
    pub until: Nanos,
    steps: HashMap<RunId, Vec<Step>>,
    acquisitions: HashMap<ReplicaSet, Vec<Acquisition>>,
    leads: BTreeMap<ProgramId, Vec<Lead>>,
    spells: BTreeMap<ProgramId, Vec<Spell>>,
    /// The times after which no log has a record for long, though some log does later.
    lulls: Vec<Nanos>,
    /// The time of the last record.
    pub end: Nanos,
}

impl<'a> Evidence<'a> {
    pub fn gather(scope: &'a Scope, spells: Vec<Spell>) -> Result<Self, Cancelled> {
        let mut evidence = Self {
            snapshot: &scope.snapshot,
            until: scope.until,
            steps: HashMap::default(),
            acquisitions: HashMap::default(),
            leads: BTreeMap::new(),
            spells: BTreeMap::new(),
            lulls: Vec::new(),
            end: 0,
        };
        evidence.add_steps();
        evidence.add_acquisitions();
        evidence.add_elections(scope)?;
        evidence.add_lulls();
        for spell in spells {
            let own = evidence.spells.entry(spell.program).or_default();
            own.push(spell);
        }
        Ok(evidence)
    }

    fn add_steps(&mut self) {
        for source in &self.snapshot.sources {
            let mut latest: Option<&Run> = None;
            for part in &source.parts {
                for (index, milestone) in part.facts().milestones() {
                    let time = part.time(index);
                    let ordinal = part.ordinal(index);
                    // A run's steps follow each other, which saves most searches for it.
                    latest = latest
                        .filter(|run| run.last.is_some_and(|last| ordinal <= last.ordinal))
                        .or_else(|| source.run_at(ordinal));
                    if time <= self.until
                        && let Some(run) = latest
                    {
                        let id = RunId {
                            instance: self.snapshot.instances().of_record(part, index).id,
                            source: source.origin.id,
                            number: run.number,
                        };
                        let steps = self.steps.entry(id).or_default();
                        steps.push(Step { time, milestone });
                    }
                }
            }
        }
    }

    fn add_acquisitions(&mut self) {
        for (run, steps) in &self.steps {
            let identity = &self.snapshot.instances()[run.instance].identity;
            let mut waiting_since = None;
            for step in steps {
                if step.milestone == Milestone::WaitingForLease {
                    waiting_since = Some(step.time);
                } else if step.milestone == Milestone::AcquiredLease
                    && let Some(replicas) = replica_set(identity)
                {
                    let taken = self.acquisitions.entry(replicas).or_default();
                    taken.push(Acquisition {
                        time: step.time,
                        by: run.instance,
                        waited: step.time - waiting_since.take().unwrap_or(step.time),
                    });
                }
            }
        }
        for taken in self.acquisitions.values_mut() {
            taken.sort_by_key(|one| (one.time, one.by));
        }
    }

    /// A member's word counts only for itself and the leaders that it names, so that the members
    /// of two clusters do not unseat each other.
    fn add_elections(&mut self, scope: &Scope) -> Result<(), Cancelled> {
        let mut last_named = HashMap::<ProgramId, ProgramId>::default();
        for result in etcd::results(scope)? {
            let logger = ProgramId::Instance(result.logger);
            let leader = if result.election.is_by_winner {
                logger
            } else {
                ProgramId::for_member(self.snapshot, result.election.leader)
            };
            let former = last_named.insert(logger, leader);
            let others = former.into_iter().chain([logger]);
            for program in others.filter(|&other| other != leader).chain([leader]) {
                self.leads.entry(program).or_default().push(Lead {
                    time: result.time,
                    leads: program == leader,
                });
            }
        }
        Ok(())
    }

    fn add_lulls(&mut self) {
        let sources = self.snapshot.sources.iter();
        let mut spans: Vec<_> = sources.filter_map(|source| source.span).collect();
        spans.retain(|&(first, _)| first <= self.until);
        spans.sort_unstable();
        self.end = spans.first().map_or(0, |&(first, _)| first);
        for (first, last) in spans {
            if first - self.end > LONGEST_LULL {
                self.lulls.push(self.end);
            }
            self.end = self.end.max(last.min(self.until));
        }
    }

    pub fn steps(&self, run: RunId) -> &[Step] {
        self.steps.get(&run).map_or(&[], Vec::as_slice)
    }

    pub fn leads(&self, program: ProgramId) -> &[Lead] {
        self.leads.get(&program).map_or(&[], Vec::as_slice)
    }

    pub fn spells(&self, program: ProgramId) -> &[Spell] {
        self.spells.get(&program).map_or(&[], Vec::as_slice)
    }

    /// The next taking of a program's lease after a time, if that was by another.
    pub fn takeover(&self, instance: &Instance, after: Nanos) -> Option<Acquisition> {
        let taken = self.acquisitions.get(&replica_set(&instance.identity)?)?;
        let next = taken.get(taken.partition_point(|one| one.time <= after))?;
        (next.by != instance.id).then_some(*next)
    }

    /// Where the logs that were taken with a record end, if others were taken later.
    pub fn lull_after(&self, time: Nanos) -> Option<Nanos> {
        let next = self.lulls.partition_point(|&lull| lull < time);
        self.lulls.get(next).copied()
    }

    /// The etcd members that their peers have missed, and whose own logs are not here.
    pub fn members_without_logs(&self) -> impl Iterator<Item = MemberId> {
        self.spells.keys().filter_map(|program| match program {
            ProgramId::Member(id) => Some(*id),
            ProgramId::Instance(_) => None,
        })
    }
}
