//! An etcd cluster's history: who led when, who was down, and which alarms were raised.
//!
//! When a member was down, and when a leader lost its lead, is what `health` says.

mod alarms;
mod terms;
#[cfg(test)]
mod tests;

pub(super) use alarms::Alarms;

use foldhash::HashMap;

use super::Scope;
use super::health::{Phase, Program, State};
use crate::kube::alias::MemberId;
use crate::kube::component::ETCD;
use crate::model::{Cancelled, Direction, Position, RecordId, Snapshot, SourceId, Walk};
use crate::time::Nanos;

/// A stretch of time during which one thing held.
#[derive(Clone, Debug)]
pub struct Period {
    pub kind: PeriodKind,
    pub start: Nanos,
    /// Nothing if the logs show no end to it.
    pub end: Option<Nanos>,
    /// Whom it is about. A time without a leader is about nobody.
    pub member: Option<Member>,
    /// The record that begins it, if one does.
    pub record: Option<RecordId>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum PeriodKind {
    Term {
        number: u32,
        /// The next election that is logged is for a term further on, and nothing shows when this
        /// one ended before that.
        may_end_sooner: bool,
    },
    NoLeader,
    /// With the phase that began it.
    Down(Phase),
    /// With etcd's name for it, such as `NOSPACE`.
    Alarm(Box<str>),
}

impl PeriodKind {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Term { .. } => "term",
            Self::NoLeader => "no-leader",
            Self::Down(_) => "down",
            Self::Alarm(_) => "alarm",
        }
    }
}

impl Period {
    pub fn length(&self) -> Option<Nanos> {
        Some(self.end? - self.start)
    }
}

/// An etcd member, whether or not its own log is at hand.
#[derive(Clone, Debug)]
pub struct Member {
    /// As in `etcd on cp-3`.
    pub name: String,
    pub node: Option<String>,
    pub sources: Vec<SourceId>,
}

impl Member {
    fn for_program(program: &Program) -> Self {
        Self {
            name: program.name.clone(),
            node: program.identity.node.clone(),
            sources: program.sources.clone(),
        }
    }
}

/// The programs that are etcd members.
struct Members<'a> {
    snapshot: &'a Snapshot,
    programs: Vec<&'a Program>,
    by_source: HashMap<SourceId, &'a Program>,
    by_name: HashMap<&'a str, &'a Program>,
}

impl<'a> Members<'a> {
    fn new(snapshot: &'a Snapshot, programs: &'a [Program]) -> Self {
        let programs = Vec::from_iter(programs.iter().filter(|one| one.identity.is(ETCD)));
        let mut by_source = HashMap::default();
        let mut by_name = HashMap::default();
        for &program in &programs {
            by_source.extend(program.sources.iter().map(|&source| (source, program)));
            by_name.entry(&*program.name).or_insert(program);
        }
        Self {
            snapshot,
            programs,
            by_source,
            by_name,
        }
    }

    fn logging_to(&self, source: SourceId) -> Option<&'a Program> {
        self.by_source.get(&source).copied()
    }

    fn with_id(&self, id: MemberId) -> Option<&'a Program> {
        let directory = self.snapshot.directory();
        let name = match directory.member(id).and_then(|member| member.instance) {
            Some(instance) => self.snapshot.instances()[instance].name.clone(),
            None => directory.member_name(id),
        };
        self.by_name.get(&*name).copied()
    }

    /// By its program if that is known, or else by what its peers say of it.
    fn member(&self, id: MemberId, program: Option<&Program>) -> Member {
        let directory = self.snapshot.directory();
        let by_id = || Member {
            name: directory.member_name(id),
            node: directory.member(id).and_then(|known| known.node.clone()),
            sources: Vec::new(),
        };
        program.map_or_else(by_id, Member::for_program)
    }
}

/// In order of their starts. A query leaves those during which it selects a record of etcd's.
pub fn history(scope: &Scope, programs: &[Program]) -> Result<Vec<Period>, Cancelled> {
    let members = Members::new(&scope.snapshot, programs);
    let mut periods = Vec::new();
    for program in &members.programs {
        add_downtime(program, &mut periods);
    }
    periods.extend(terms::terms(scope, &members)?);
    periods.extend(alarms::alarms(scope, &members)?);
    periods.sort_by_key(|period| period.start);
    if scope.is_filtered() {
        keep_selected(scope, &members, &mut periods);
    }
    Ok(periods)
}

fn add_downtime(program: &Program, periods: &mut Vec<Period>) {
    let is_down = |phase: &Phase| phase.state == State::Down;
    let mut stretches = program
        .phases
        .chunk_by(|one, next| is_down(one) == is_down(next))
        .map(|phases| &phases[0])
        .peekable();
    while let Some(first) = stretches.next() {
        if is_down(first) {
            periods.push(Period {
                kind: PeriodKind::Down(first.clone()),
                start: first.from,
                end: stretches.peek().map(|next| next.from),
                member: Some(Member::for_program(program)),
                record: None,
            });
        }
    }
}

fn keep_selected(scope: &Scope, members: &Members<'_>, periods: &mut Vec<Period>) {
    let of_etcd = scope.narrowed(
        |_, part, selected| match members.logging_to(part.origin.id) {
            Some(_) => selected.clone(),
            None => selected.emptied(),
        },
    );
    periods.retain(|period| {
        let from = Position::before(period.start);
        let selection = Some(&*of_etcd.selection);
        let next = Walk::new(&scope.snapshot, selection, from, Direction::Forward).next();
        next.is_some_and(|next| period.end.is_none_or(|end| next.time <= end))
    });
}
