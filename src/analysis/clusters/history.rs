//! One cluster's past, whatever the query.

use crate::kube::cluster::{Availability, State};
use crate::kube::fleet::{Manager, Phase, fleets};
use crate::kube::object::ObjectRef;
use crate::model::{RecordId, RecordList, Snapshot, UNDATED};
use crate::time::{Nanos, SECOND};

/// A cluster that is imported again this soon after it began importing was only refreshed.
pub(super) const LONGEST_REFRESH: Nanos = SECOND;

/// A record that changes a cluster's phase, import state or availability. There can be millions,
/// so its words stay on disk.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub time: Nanos,
    pub record: RecordId,
    /// That which holds from here on.
    pub phase: Phase,
    pub is_inferred: bool,
    /// These two are given only where they change.
    pub state: Option<State>,
    pub availability: Option<Availability>,
}

/// A record, and its time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Evidence {
    pub time: Nanos,
    pub record: RecordId,
}

/// An unbroken stay in one phase, or in the phases of coming up.
#[derive(Clone, Debug)]
pub struct Spell {
    /// The last, if it went through several.
    pub phase: Phase,
    pub manager: Option<u8>,
    /// The import controller or the hub's lease check began it.
    pub is_of_an_import: bool,
    /// Its end would have been logged.
    pub is_awaited: bool,
    pub first: Evidence,
    pub last: Evidence,
    /// The record that says why.
    pub reason: RecordId,
    /// All that show it, unless it is no trouble and cannot be stuck.
    pub records: RecordList,
    pub longest_pause: Nanos,
    /// Nothing while it lasts.
    pub end: Option<Step>,
}

impl Spell {
    /// Whether a phase that should pass is known to have outlasted its manager's patience.
    pub fn is_stuck(&self, logs_end: Nanos) -> bool {
        let known_until = match self.end {
            Some(end) if self.is_awaited => end.time,
            None if self.is_awaited => logs_end,
            _ => self.last.time,
        };
        let manager = self.manager.map(|number| fleets().manager(number));
        self.phase.is_passing()
            && self.first.time != UNDATED
            && manager.is_some_and(|manager| known_until - self.first.time >= manager.patience)
    }
}

/// What all known records say of one cluster.
#[derive(Clone, Debug, Default)]
pub struct History {
    pub name: String,
    pub namespace: Option<String>,
    /// A cluster in another namespace has the same name.
    pub has_a_namesake: bool,
    /// Those whose records name it, in the order of their names.
    pub managers: Vec<u8>,
    /// In time order.
    pub steps: Vec<Step>,
    pub phase: Phase,
    pub is_inferred: bool,
    /// When it entered its phase.
    pub phase_since: Option<Nanos>,
    /// Nothing in the unknown phase.
    pub spell: Option<Spell>,
    /// The latest few spells of trouble that are over, oldest first.
    pub past_trouble: Vec<Spell>,
    pub is_stuck: bool,
    /// A recovery was logged that names no cluster, and that may be its own.
    pub may_have_recovered: bool,
    /// From first coming up to first being ready.
    pub ready_time: Option<Nanos>,
    pub state: State,
    /// When it entered its import state. A refresh does not count.
    pub since: Option<Nanos>,
    /// From the first `Importing` to the first `Imported`.
    pub import_time: Option<Nanos>,
    pub imports: usize,
    pub failed_imports: usize,
    pub last_failed_import: Option<RecordId>,
}

impl History {
    /// The one that gave its phase, or else the first that names it.
    pub fn manager(&self) -> Option<&'static Manager> {
        let of_phase = self.spell.as_ref().and_then(|spell| spell.manager);
        let number = of_phase.or(self.managers.first().copied())?;
        Some(fleets().manager(number))
    }

    pub fn manager_names(&self) -> impl Iterator<Item = &'static str> {
        self.managers
            .iter()
            .map(|&number| &*fleets().manager(number).name)
    }

    /// The time of the last record that shows its phase.
    pub fn last_evidence(&self) -> Option<Nanos> {
        Some(self.spell.as_ref()?.last.time)
    }

    /// The API object that stands for it.
    pub fn object(&self) -> Option<ObjectRef> {
        let manager = self.manager();
        let kind = manager.map_or(Manager::USUAL_KIND, |manager| &manager.kind);
        ObjectRef::new(
            kind,
            self.namespace.as_deref().unwrap_or_default(),
            &self.name,
        )
    }

    pub fn needs_attention(&self) -> bool {
        self.phase.is_trouble() || self.is_stuck
    }

    /// Each change of its import state.
    pub fn transitions(&self) -> impl DoubleEndedIterator<Item = (State, &Step)> {
        self.steps
            .iter()
            .filter_map(|step| Some((step.state?, step)))
    }

    pub fn availability(&self) -> impl DoubleEndedIterator<Item = (Availability, &Step)> {
        self.steps
            .iter()
            .filter_map(|step| Some((step.availability?, step)))
    }

    /// Each change of its phase.
    pub fn phases(&self) -> impl Iterator<Item = &Step> {
        let mut last = Phase::Unknown;
        let steps = self.steps.iter();
        steps.filter(move |step| std::mem::replace(&mut last, step.phase) != step.phase)
    }

    /// Works out what follows from its steps.
    pub(super) fn sum_up(&mut self) {
        self.phase_since = self.phases().last().map(|step| step.time);
        self.ready_time = self.time_to_ready();
        let states = Vec::from_iter(self.transitions().map(|(_, step)| *step));
        let in_state = |state| states.iter().filter(move |step| step.state == Some(state));
        self.imports = in_state(State::Imported).count();
        self.failed_imports = in_state(State::ImportFailed).count();
        self.last_failed_import = in_state(State::ImportFailed)
            .next_back()
            .map(|step| step.record);
        self.since = since(&states);
        self.import_time = import_time(&states);
    }

    /// Only a cluster that was first seen coming up has one.
    fn time_to_ready(&self) -> Option<Nanos> {
        let began = self
            .phases()
            .next()
            .filter(|step| step.phase.is_coming_up())?;
        let ready = self.steps.iter().find(|step| step.phase == Phase::Ready)?;
        Some(ready.time - began.time)
    }
}

/// What a record says of its cluster, read from its text.
pub fn reason_in(snapshot: &Snapshot, record: RecordId) -> String {
    let record = snapshot.record(record);
    record.map_or_else(String::new, |record| fleets().reason(&record.entry()))
}

/// The time of the last change of state that is not part of a refresh.
fn since(mut states: &[Step]) -> Option<Nanos> {
    while let [.., before, during, after] = states
        && before.state == Some(State::Imported)
        && during.state == Some(State::Importing)
        && after.state == Some(State::Imported)
        && after.time - during.time <= LONGEST_REFRESH
    {
        states = &states[..states.len() - 2];
    }
    Some(states.last()?.time)
}

fn import_time(states: &[Step]) -> Option<Nanos> {
    let first = |state| states.iter().position(|step| step.state == Some(state));
    let began = first(State::Importing)?;
    let ended = first(State::Imported)?;
    // A log that starts after the first import shows only refreshes, which say nothing of how long
    // that took.
    (began < ended).then(|| states[ended].time - states[began].time)
}
