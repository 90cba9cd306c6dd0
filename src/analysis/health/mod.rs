//! Each program's state over time, from its own log and from what others say of it.
//!
//! `evidence` gathers the milestones, the elections and the diagnosis by program, `life` lists a
//! program's runs, `walk` judges each, and `history` merges what that finds into phases.
//! `readiness` says what a control plane still lacks.

mod evidence;
mod history;
mod life;
mod readiness;
mod state;
#[cfg(test)]
mod tests;
mod walk;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use readiness::{Duty, Readiness};
pub use state::{Phase, Program, Reason, State};

use super::Scope;
use super::findings::{self, Report, Spell};
use super::noise::Noise;
use crate::kube::component::ETCD;
use crate::kube::knowledge::Role;
use crate::model::{Bits, Cancelled, SourceId};
use evidence::Evidence;

/// The programs up to the query's time bound, whatever else the query hides.
pub struct Health {
    /// Node by node, each after those that it needs.
    pub programs: Vec<Program>,
    /// The diagnosis that it rests on.
    pub report: Report,
    /// The records that this diagnosis found harmless.
    pub noise: Arc<Noise>,
}

pub fn health(scope: &Scope) -> Result<Health, Cancelled> {
    let known = everything_known(scope);
    let diagnosis = findings::diagnose_in_full(&known)?;
    Ok(Health {
        programs: judge(&known, diagnosis.spells)?,
        report: diagnosis.report,
        noise: Noise::new(&scope.snapshot, diagnosis.noise).into(),
    })
}

/// [`Health::programs`] alone.
pub fn programs(scope: &Scope) -> Result<Vec<Program>, Cancelled> {
    let known = everything_known(scope);
    judge(&known, findings::spells(&known)?)
}

fn everything_known(scope: &Scope) -> Scope {
    scope.analyst.elections.expect_use();
    scope.narrowed(|_, part, _| Bits::all(part.len()))
}

fn judge(scope: &Scope, spells: Vec<Spell>) -> Result<Vec<Program>, Cancelled> {
    // Only now, since the diagnosis reads them in the same scan as its own matches.
    scope.snapshot.read_facts(&scope.cancel)?;
    let evidence = Evidence::gather(scope, spells)?;
    let mut programs = Vec::new();
    for instance in scope.snapshot.instances().all() {
        scope.cancel.check()?;
        programs.extend(life::logged_program(&evidence, instance));
    }
    for member in evidence.members_without_logs() {
        programs.extend(life::absent_member(&evidence, member));
    }
    programs.sort_by_cached_key(|program| {
        let node = program.identity.node.clone();
        (node.is_none(), node, rank(program), program.name.clone())
    });
    mark_leaderless(&mut programs);
    Ok(programs)
}

/// The order in which a node's programs come up, more or less.
fn rank(program: &Program) -> impl Ord + use<> {
    let role = match program.identity.role() {
        Role::ControlPlane => 0,
        Role::Node | Role::Host => 1,
        Role::Workload => 2,
    };
    let service = program.service();
    (role, service.is_none(), service)
}

/// A standby is well only while a replica holds the lease, or may.
fn mark_leaderless(programs: &mut [Program]) {
    let may_lead = programs.iter().filter(|program| program.may_lead());
    let led: foldhash::HashSet<_> = may_lead
        .filter_map(|program| evidence::replica_set(&program.identity))
        .collect();
    for program in programs {
        let replicas = evidence::replica_set(&program.identity);
        program.lacks_a_leader =
            program.now().state == State::Standby && replicas.is_none_or(|set| !led.contains(&set));
    }
}

/// The sources that have selected records, unless the query hides nothing.
pub fn selected_sources(scope: &Scope) -> Option<BTreeSet<SourceId>> {
    let sources = scope.selected().map(|(part, _)| part.origin.id);
    scope.is_filtered().then(|| sources.collect())
}

impl Health {
    /// The programs that have selected records.
    pub fn selected(&self, scope: &Scope) -> Vec<&Program> {
        let places = self.shown(selected_sources(scope).as_ref()).into_iter();
        places.map(|place| &self.programs[place]).collect()
    }

    /// The places of the programs that logged in some sources, or of all. A member without a log
    /// goes with its peers.
    pub fn shown(&self, sources: Option<&BTreeSet<SourceId>>) -> Vec<usize> {
        let has_records = |program: &Program| {
            sources.is_none_or(|shown| program.sources.iter().any(|id| shown.contains(id)))
        };
        let mut members = self.programs.iter().filter(|one| one.identity.is(ETCD));
        let shows_etcd = members.any(has_records);
        let is_shown = |&place: &usize| {
            let program = &self.programs[place];
            let is_absent_member = program.sources.is_empty() && program.identity.is(ETCD);
            has_records(program) || (is_absent_member && shows_etcd)
        };
        (0..self.programs.len()).filter(is_shown).collect()
    }
}
