//! What an analysis is given: the records, the query's pick of them, and work kept from earlier
//! snapshots.

use std::sync::{Arc, Mutex, PoisonError};

use super::axis::joined;
use super::baseline::Baseline;
use super::findings;
use super::links::Linker;
use super::scan::{Collected, Collector, Fed, Visited, scan};
use super::signatures::Signatures;
use super::{clusters, etcd, folds, objects, raft, shapes};
use crate::model::{Bits, Cancel, Cancelled, Part, RecordId, Selection, Snapshot, SourceId};
use crate::query::{Judged, Query, Selector, hint};
use crate::text::counted;
use crate::time::Nanos;

/// Parts, each with what a collector took from it.
pub(super) type PerPart<'a, T> = Vec<(&'a Part, Arc<T>)>;

/// Keeps each part's share of each analysis, so that a growing log costs only what is new in it.
pub struct Analyst {
    pub(super) signatures: Arc<Signatures>,
    baseline: Option<Baseline>,
    pub(super) alarms: Collected<raft::Alarms>,
    pub(super) clusters: clusters::Index,
    pub(super) elections: Collected<etcd::Elections>,
    pub(super) etcd: Collected<etcd::EtcdRecords>,
    pub(super) findings: Collected<findings::Matcher>,
    pub(super) outcomes: Collected<folds::Outcomes>,
    pub(super) shapes: Collected<shapes::Shapes>,
    pub(super) requests: Collected<super::requests::RequestRecords>,
    pub(super) objects: Collected<objects::Counter>,
    pub(super) story: super::story::Index,
    /// Held while a collector scans, and never by a thread of the pool. A second analysis would
    /// otherwise run just behind the first, miss each part's outputs, and read it again.
    scanning: Mutex<()>,
    /// That of the latest snapshot, with the clock offsets that it has worked out.
    linker: Mutex<Option<Arc<Linker>>>,
}

impl Analyst {
    pub fn new(signatures: Arc<Signatures>) -> Arc<Self> {
        Self::with_baseline(signatures, None)
    }

    /// With a baseline, `is:new` has matches and findings are compared with that run's.
    pub fn with_baseline(signatures: Arc<Signatures>, baseline: Option<Baseline>) -> Arc<Self> {
        Arc::new(Self {
            baseline,
            findings: Collected::new(findings::Matcher::new(signatures.clone())),
            signatures,
            alarms: Collected::new(raft::Alarms),
            clusters: clusters::Index::default(),
            elections: Collected::new(etcd::Elections),
            etcd: Collected::new(etcd::EtcdRecords),
            outcomes: Collected::new(folds::Outcomes),
            shapes: Collected::new(shapes::Shapes),
            objects: Collected::default(),
            story: Default::default(),
            requests: Collected::default(),
            scanning: Mutex::default(),
            linker: Mutex::default(),
        })
    }

    /// Every collector, for the scan to feed.
    fn collectors(&self) -> Vec<&dyn Fed> {
        vec![
            &self.alarms,
            &self.clusters.signals,
            &self.elections,
            &self.etcd,
            &self.findings,
            &self.objects,
            &self.outcomes,
            &self.shapes,
            &self.requests,
        ]
    }

    fn outputs<C: Collector>(
        &self,
        collected: &Collected<C>,
        snapshot: &Snapshot,
        cancel: &Cancel,
    ) -> Result<Vec<Arc<C::Output>>, Cancelled> {
        // Before the wait, so that a scan which is under way feeds it.
        collected.expect_use();
        let has_unscanned = || {
            snapshot
                .parts
                .iter()
                .any(|part| part.ready_facts().is_none())
        };
        let wait = || self.scanning.lock().unwrap_or_else(PoisonError::into_inner);
        // If the scan that it waited for has left nothing, the next in line need not wait.
        let _scanning = has_unscanned().then(wait).filter(|_| has_unscanned());
        collected.outputs(snapshot, &self.collectors(), cancel)
    }

    pub fn scope(
        self: &Arc<Self>,
        snapshot: &Arc<Snapshot>,
        selector: &Selector,
        cancel: &Cancel,
    ) -> Result<Scope, Cancelled> {
        let mut noise = None;
        if selector.query.asks_for_noise() {
            let whole = self.scope(snapshot, &Selector::new(Query::default()), cancel)?;
            noise = Some(findings::noise(&whole)?);
        }
        let mut new = None;
        if let Some(baseline) = &self.baseline
            && selector.query.asks_for_new()
        {
            let shapes = self.outputs(&self.shapes, snapshot, cancel)?;
            new = Some(baseline.new_records(snapshot, &shapes, cancel)?);
        }
        let judged = Judged { noise, new };
        let selection = selector.select(snapshot, Some(&judged), cancel)?;
        let until = selector
            .query
            .upper_bound(snapshot.span().map_or(0, |(_, last)| last))
            .unwrap_or(Nanos::MAX);
        Ok(Scope {
            analyst: self.clone(),
            snapshot: snapshot.clone(),
            selection: selection.into(),
            until,
            cancel: cancel.clone(),
        })
    }
}

/// A query filters what is shown, not what is known: an analysis reads every record up to `until`,
/// and the selection picks which rows show and which records are counted.
#[derive(Clone)]
pub struct Scope {
    pub(super) analyst: Arc<Analyst>,
    pub snapshot: Arc<Snapshot>,
    pub selection: Arc<Selection>,
    pub until: Nanos,
    pub cancel: Cancel,
}

impl Scope {
    pub fn with_cancel(&self, cancel: &Cancel) -> Self {
        Self {
            cancel: cancel.clone(),
            ..self.clone()
        }
    }

    /// The run that worked, if the user named one.
    pub fn baseline(&self) -> Option<&Baseline> {
        self.analyst.baseline.as_ref()
    }

    /// Links are sought in every record, whatever the query.
    pub fn linker(&self) -> Result<Arc<Linker>, Cancelled> {
        self.snapshot.read_facts(&self.cancel)?;
        let mut kept = self
            .analyst
            .linker
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        kept.take_if(|linker| !linker.is_of(&self.snapshot));
        Ok(kept
            .get_or_insert_with(|| Linker::new(self.snapshot.clone()).into())
            .clone())
    }

    /// The same with only those selected records that `keep` returns.
    pub fn narrowed(&self, keep: impl Fn(usize, &Part, &Bits) -> Bits) -> Self {
        let selection = Selection::from_fn(&self.snapshot, |at, part| {
            keep(at, part, &self.selection.parts[at].bits)
        });
        Self {
            selection: selection.into(),
            ..self.clone()
        }
    }

    pub fn of_controller(&self, name: &str) -> Self {
        self.narrowed(|_, part, selected| {
            part.facts()
                .controllers
                .matching(selected, |own| own == name)
        })
    }

    pub fn of_cluster(&self, name: &str) -> Self {
        self.narrowed(|_, part, selected| {
            part.facts().clusters.matching(selected, |own| own == name)
        })
    }

    pub fn of_source(&self, source: SourceId) -> Self {
        self.narrowed(|_, part, selected| {
            if part.origin.id == source {
                selected.clone()
            } else {
                selected.emptied()
            }
        })
    }

    pub fn during(&self, from: Nanos, to: Nanos) -> Self {
        self.narrowed(|_, part, selected| {
            if part.latest < from || part.earliest > to {
                return selected.emptied();
            }
            selected.filtered(|index| (from..=to).contains(&part.time(index)))
        })
    }

    pub fn matching(&self, selector: &Selector) -> Result<Self, Cancelled> {
        let matches = selector.select(&self.snapshot, None, &self.cancel)?;
        Ok(self.narrowed(|at, _, selected| selected.clone().and(&matches.parts[at].bits)))
    }

    pub fn unfiltered(&self) -> Self {
        Self {
            until: Nanos::MAX,
            ..self.narrowed(|_, part, _| Bits::all(part.len()))
        }
    }

    /// The stretches of time that hold records: any at all, or only selected ones.
    pub fn spans(&self, of_selected: bool) -> Vec<(Nanos, Nanos)> {
        match of_selected {
            true => joined(self.selected().flat_map(|(part, selected)| {
                selected
                    .iter()
                    .map(|index| (part.time(index), part.time(index)))
            })),
            false => joined(
                self.snapshot
                    .parts
                    .iter()
                    .flat_map(|part| part.bursts())
                    .copied(),
            ),
        }
    }

    /// Advice about a field that no record has. Such a field makes its query match everything or
    /// nothing.
    pub fn hint_for(&self, query: &Query) -> Result<Option<String>, Cancelled> {
        let is_all_or_nothing = self.selection.count == 0 || !self.is_filtered();
        if !query.names_a_field() || !is_all_or_nothing {
            return Ok(None);
        }
        hint(
            query,
            self.selection.count > 0,
            &self.snapshot,
            &self.cancel,
        )
    }

    pub fn is_filtered(&self) -> bool {
        self.selection.count < self.snapshot.records
    }

    /// Why an analysis has no rows, given the reason that holds when the query hides nothing.
    pub fn why_empty(&self, reason: &str) -> String {
        match (self.selection.count, self.is_filtered()) {
            (0, true) => format!(
                "None of the {} match the query.",
                counted(self.snapshot.records, "record")
            ),
            (count, true) => format!("The query leaves {}. {reason}", counted(count, "record")),
            _ => reason.to_owned(),
        }
    }

    pub(super) fn shows(&self, id: RecordId) -> bool {
        !self.is_filtered() || self.selection.has_record(&self.snapshot, id)
    }

    /// Each part that has selected records, with those.
    pub(super) fn selected(&self) -> impl Iterator<Item = (&Part, &Bits)> {
        let all = self.snapshot.parts.iter().zip(&self.selection.parts);
        all.filter(|(_, picked)| picked.counts.records > 0)
            .map(|(part, picked)| (&**part, &picked.bits))
    }

    /// Scans a part that has not been scanned, and shows each of its records on the way.
    pub(super) fn scan_if_new(&self, part: &Part, mut visit: impl FnMut(&Visited<'_, '_>)) {
        if part.ready_facts().is_none() {
            scan(part, &self.analyst.collectors(), Some(&mut visit));
        }
    }

    /// A collector's output for each of the snapshot's parts, whatever the query.
    pub(super) fn collect_all<C: Collector>(
        &self,
        collected: &Collected<C>,
    ) -> Result<Vec<Arc<C::Output>>, Cancelled> {
        self.analyst
            .outputs(collected, &self.snapshot, &self.cancel)
    }

    /// Its output for the known records of each part that has any.
    pub(super) fn collect<C: Collector>(
        &self,
        collected: &Collected<C>,
    ) -> Result<PerPart<'_, C::Output>, Cancelled> {
        let mut outputs = Vec::new();
        for (part, whole) in self.snapshot.parts.iter().zip(self.collect_all(collected)?) {
            if part.latest <= self.until {
                outputs.push((&**part, whole));
            } else if part.earliest <= self.until {
                let known = Bits::all(part.len()).filtered(|index| part.time(index) <= self.until);
                outputs.push((&**part, Arc::new(collected.collect(part, &known))));
            }
        }
        Ok(outputs)
    }
}
