//! What went wrong: findings, and the incidents that they make up.
//!
//! Signatures' matches are joined into episodes (`matches`, `threads`). Others are worked out from
//! runs, etcd members and requests (`lifecycle`, `reboots`, `members`, `clients`). Each is linked to
//! its cause (`causes`), and those that share a root become an incident (`incidents`), in which like
//! episodes are folded into one finding (`describe`).

mod bursts;
mod causes;
mod changes;
mod clients;
mod cluster;
mod crowd;
mod describe;
mod episode;
mod fleets;
mod incidents;
mod lifecycle;
mod matches;
mod members;
mod outcome;
mod overlaps;
mod readings;
mod reboots;
mod report;
mod spells;
mod tally;
#[cfg(test)]
mod tests;
mod threads;
mod usual;

use std::sync::OnceLock;

pub use changes::{Change, Tracker, Update};
use cluster::Cluster;
use episode::Episode;
use fleets::Troubles;
pub(super) use matches::Matcher;
use matches::Matches;
pub use outcome::{Outcome, Status};
pub use report::{Basis, Blanks, Finding, Gap, Incident, Program, Remark, Report};
pub(super) use spells::{Harm, Impairment, ProgramId, Spell};

use super::scope::PerPart;
use super::{Scope, clusters, side_by_side};
use crate::model::{Cancelled, Selection};

pub fn diagnose(scope: &Scope) -> Result<Report, Cancelled> {
    with_episodes(scope, |cluster, episodes| report(scope, cluster, episodes))
}

fn report(scope: &Scope, cluster: &Cluster<'_>, episodes: &[Episode<'_>]) -> Report {
    let report = incidents::report(scope, cluster, episodes);
    match scope.baseline() {
        Some(baseline) => usual::compare(report, &scope.snapshot, baseline),
        None => report,
    }
}

/// Everything that comes of one set of episodes.
pub(super) struct Diagnosis {
    pub report: Report,
    /// What it means for each program.
    pub spells: Vec<Spell>,
    pub noise: Selection,
}

pub(super) fn diagnose_in_full(scope: &Scope) -> Result<Diagnosis, Cancelled> {
    with_episodes(scope, |cluster, episodes| Diagnosis {
        report: report(scope, cluster, episodes),
        spells: spells::spells(cluster, episodes),
        noise: noise_among(scope, episodes),
    })
}

/// What a diagnosis means for each program, without the cost of its report.
pub(super) fn spells(scope: &Scope) -> Result<Vec<Spell>, Cancelled> {
    with_episodes(scope, spells::spells)
}

/// The records of harmless findings, except those that are evidence of something worse too.
pub(super) fn noise(scope: &Scope) -> Result<Selection, Cancelled> {
    with_episodes(scope, |_, episodes| noise_among(scope, episodes))
}

fn noise_among(scope: &Scope, episodes: &[Episode<'_>]) -> Selection {
    let records = |is_wanted: fn(&&Episode<'_>) -> bool| {
        let wanted = episodes.iter().filter(is_wanted);
        let ids = wanted.flat_map(|one| one.seen.records.iter());
        Selection::of_records(&scope.snapshot, ids)
    };
    // A planned change is harmless, but no noise.
    let harmless = records(|one| !one.is_serious() && one.signature.planned.is_none());
    let serious = records(|one| one.is_serious());
    Selection::from_fn(&scope.snapshot, |at, _| {
        let bits = harmless.parts[at].bits.clone();
        bits.without(&serious.parts[at].bits)
    })
}

/// From now on every scan collects what a diagnosis needs.
pub(super) fn expect_diagnosis(scope: &Scope) {
    scope.analyst.findings.expect_use();
    scope.analyst.clusters.signals.expect_use();
}

fn with_episodes<T>(
    scope: &Scope,
    read: impl for<'a> FnOnce(&Cluster<'a>, &[Episode<'a>]) -> T,
) -> Result<T, Cancelled> {
    expect_diagnosis(scope);
    let matches = scope.collect(&scope.analyst.findings)?;
    let cluster = Cluster::new(scope);
    let fleet = OnceLock::new();
    let find_troubles = || {
        let found = clusters::fleet(scope)?;
        Troubles::find(fleet.get_or_init(|| found), scope)
    };
    let (episodes, troubles) =
        side_by_side(|| of_programs(scope, &cluster, &matches), find_troubles);
    let mut episodes = episodes?;
    fleets::add_episodes(&cluster, troubles?, &mut episodes);
    causes::link(&cluster, &mut episodes, &scope.cancel)?;
    Ok(read(&cluster, &episodes))
}

fn of_programs<'a>(
    scope: &'a Scope,
    cluster: &Cluster<'a>,
    matches: &'a PerPart<'a, Matches>,
) -> Result<Vec<Episode<'a>>, Cancelled> {
    let mut episodes = threads::episodes(scope, cluster, matches)?;
    lifecycle::add_episodes(scope, cluster, &mut episodes);
    reboots::add_episodes(cluster, &mut episodes);
    members::add_episodes(cluster, &mut episodes);
    clients::add_episodes(cluster, &mut episodes);
    Ok(episodes)
}
