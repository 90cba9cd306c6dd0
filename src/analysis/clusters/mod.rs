//! The board of managed clusters: each one's phase and import state, and how it got there.
//!
//! Each part's records are reduced to signals (`signals`), which are handed to their clusters
//! (`fleet`, `unnamed`) and followed into histories (`tracker`, `history`). The query then picks
//! the rows, which are summed up (`summary`).

mod fleet;
mod history;
mod signals;
mod summary;
#[cfg(test)]
mod tests;
mod tracker;
mod unnamed;

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::Arc;

pub(super) use fleet::{Fleet, Index, fleet};
use foldhash::HashMap;
pub use history::{Evidence, History, Spell, Step, reason_in};
use rayon::prelude::*;
pub use summary::{Cause, Census, Group, Progress, ReadyTimes, common_part};

use super::Scope;
pub use crate::kube::cluster::State;
use crate::kube::error::error_text;
pub use crate::kube::fleet::Phase;
use crate::model::{Cancelled, RecordId};
use crate::parse::Level;
use crate::time::Nanos;

/// A managed cluster that some selected record names. Its history comes from all known records,
/// and its errors from the selected ones.
#[derive(Clone, Debug)]
pub struct Cluster {
    history: Arc<History>,
    /// Why it is in its phase, in the words of a record.
    pub reason: Option<String>,
    pub errors: u32,
    pub last_error: Option<String>,
    pub last_error_record: Option<RecordId>,
}

impl Deref for Cluster {
    type Target = History;

    fn deref(&self) -> &History {
        &self.history
    }
}

/// The clusters as they stood at the query's upper time bound.
#[derive(Clone, Debug, Default)]
pub struct Board {
    /// Those that need attention first, with those that fail alike together.
    pub clusters: Vec<Cluster>,
    /// How many are in each phase, and in each import state.
    pub phases: BTreeMap<Phase, usize>,
    pub states: BTreeMap<State, usize>,
    pub stuck: usize,
    pub groups: Vec<Group>,
    pub ready_times: Option<ReadyTimes>,
    pub progress: Progress,
    /// The stretches of time in which records named a cluster, and the end of the last.
    pub spans: Vec<(Nanos, Nanos)>,
    pub logs_end: Nanos,
}

impl Board {
    /// Whether the import controller gives any cluster a state.
    pub fn has_imports(&self) -> bool {
        self.states.keys().any(|&state| state != State::Unknown)
    }
}

/// What the selected records hold of one cluster.
#[derive(Clone, Copy, Default)]
struct Selected {
    errors: u32,
    last_error: Option<Evidence>,
}

pub fn board(scope: &Scope) -> Result<Board, Cancelled> {
    let fleet = fleet(scope)?;
    let rows = fleet.histories.par_iter().zip(selected(scope, &fleet)?);
    let mut clusters: Vec<Cluster> = rows
        .filter_map(|(history, selected)| Some(cluster(history, selected?, scope)))
        .collect();
    let mut board = Board {
        groups: summary::sort_into_groups(&mut clusters),
        ready_times: summary::ready_times(&clusters),
        progress: Progress::new(&clusters, &fleet.spans),
        spans: fleet.spans.clone(),
        logs_end: fleet.logs_end,
        ..Board::default()
    };
    for cluster in &clusters {
        *board.phases.entry(cluster.phase).or_default() += 1;
        *board.states.entry(cluster.state).or_default() += 1;
        board.stuck += usize::from(cluster.is_stuck);
    }
    board.clusters = clusters;
    Ok(board)
}

/// One for each of the fleet's clusters, or nothing where no selected record names it.
fn selected(scope: &Scope, fleet: &fleet::Fleet) -> Result<Vec<Option<Selected>>, Cancelled> {
    let shares = fleet::shares(scope)?;
    let by_part = HashMap::from_iter(shares.iter().map(|(part, share)| (part.id, share)));
    let mut all = vec![None::<Selected>; fleet.histories.len()];
    for (part, records) in scope.selected() {
        scope.cancel.check()?;
        let Some(share) = by_part.get(&part.id) else {
            continue;
        };
        for index in records.iter() {
            let Some(cluster) = fleet.clusters[share.spellings[index] as usize] else {
                continue;
            };
            let selected = all[cluster].get_or_insert_default();
            if part.tags()[index].level() >= Some(Level::Error) {
                selected.errors += 1;
                selected.last_error = selected.last_error.max(Some(Evidence {
                    time: part.time(index),
                    record: part.record_id(index),
                }));
            }
        }
    }
    Ok(all)
}

fn cluster(history: &Arc<History>, selected: Selected, scope: &Scope) -> Cluster {
    let last_error_record = selected.last_error.map(|error| error.record);
    let last_error = last_error_record.and_then(|id| scope.snapshot.record(id));
    let spell = history.spell.as_ref();
    Cluster {
        history: history.clone(),
        reason: spell.map(|spell| reason_in(&scope.snapshot, spell.reason)),
        errors: selected.errors,
        last_error: last_error.map(|record| error_text(&record.entry())),
        last_error_record,
    }
}
