//! What an analysis is given: the records, the query's pick of them, and work kept from earlier snapshots.

use std::sync::Arc;

use super::findings::{self, Signatures};
use super::{clusters, etcd, milestones, patterns};
use crate::model::{Bits, Cancel, Memo, Part, RecordId, Selection, Snapshot};
use crate::query::{Query, Selector};
use crate::time::Nanos;

/// Keeps each part's share of each analysis, so that a growing log costs only what is new in it.
pub struct Analyst {
    pub(super) signatures: Arc<Signatures>,
    pub(super) clusters: Memo<Vec<clusters::Logged>>,
    pub(super) etcd: Memo<Vec<etcd::Sighting>>,
    pub(super) findings: Memo<findings::Harvest>,
    pub(super) milestones: Memo<Vec<milestones::Logged>>,
    pub(super) patterns: patterns::Index,
}

impl Analyst {
    pub fn new(signatures: Arc<Signatures>) -> Arc<Self> {
        let (clusters, etcd, findings, milestones, patterns) = Default::default();
        Arc::new(Self { signatures, clusters, etcd, findings, milestones, patterns })
    }

    pub fn scope(self: &Arc<Self>, snapshot: &Arc<Snapshot>, selector: &Selector, cancel: &Cancel) -> Option<Scope> {
        let noise = match selector.query.asks_for_noise() {
            true => Some(findings::noise(&self.scope(snapshot, &Selector::new(Query::default()), cancel)?)?),
            false => None,
        };
        let selection = selector.select(snapshot, noise.as_ref(), cancel)?;
        let until = selector.query.upper_bound(snapshot.span().map_or(0, |(_, last)| last)).unwrap_or(Nanos::MAX);
        Some(Scope { analyst: self.clone(), snapshot: snapshot.clone(), selection: selection.into(), until, cancel: cancel.clone() })
    }
}

/// A query filters what is shown, not what is known: an analysis reads every record up to `until`, and the selection
/// picks which rows show and which records are counted.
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
        Self { cancel: cancel.clone(), ..self.clone() }
    }

    /// The same with only those selected records that `keep` returns.
    pub fn narrowed(&self, keep: impl Fn(&Part, &Bits) -> Bits) -> Self {
        let selection = Selection::from_fn(&self.snapshot, |at, part| keep(part, &self.selection.parts[at].bits));
        Self { selection: selection.into(), ..self.clone() }
    }

    pub fn is_filtered(&self) -> bool {
        self.selection.count < self.snapshot.records
    }

    pub(super) fn shows(&self, id: RecordId) -> bool {
        !self.is_filtered() || self.selection.has_record(&self.snapshot, id)
    }

    /// Each part that has selected records, with those.
    pub(super) fn selected(&self) -> impl Iterator<Item = (&Part, &Bits)> {
        let all = self.snapshot.parts.iter().zip(&self.selection.parts);
        all.filter(|(_, picked)| picked.counts.records > 0).map(|(part, picked)| (&**part, &picked.bits))
    }

    /// The result of `work` on the known records of each part that has any.
    pub(super) fn known<T: Send + Sync>(&self, memo: &Memo<T>, work: impl Fn(&Part, Bits) -> T + Sync) -> Option<Vec<(&Part, Arc<T>)>> {
        let whole = memo.each(&self.snapshot, &self.cancel, |_, part| work(part, Bits::all(part.len())))?;
        let begun = self.snapshot.parts.iter().zip(whole).filter(|(part, _)| part.earliest <= self.until);
        let cut = |part: &Part| work(part, Bits::all(part.len()).filtered(|index| part.time(index) <= self.until)).into();
        Some(begun.map(|(part, whole)| (&**part, if part.latest <= self.until { whole } else { cut(part) })).collect())
    }

    /// The last moment that is known of a record's source.
    pub(super) fn end_of_source(&self, id: RecordId) -> Nanos {
        self.snapshot.source(id.source).and_then(|source| source.span).map_or(0, |(_, last)| last.min(self.until))
    }
}
