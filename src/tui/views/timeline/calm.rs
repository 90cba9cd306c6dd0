//! What makes the timeline calm: its folds, and which records are noise. Workers find both, and
//! until they have, the records are listed as they are.

use std::sync::Arc;

use crate::analysis::Scope;
use crate::analysis::folds::Folded;
use crate::analysis::noise::Noise;
use crate::time::Nanos;
use crate::tui::context::{Context, on_worker};
use crate::tui::job::Job;

/// Folds that lack more records than this are too old to stand for a growing log.
const MOST_RECORDS_BEHIND: usize = 200_000;

/// The workers, and their last results.
#[derive(Default)]
pub struct Calm {
    /// Every record has a row of its own.
    pub is_unfolded: bool,
    /// For the text of a query.
    folded: Job<Option<Arc<str>>, Folded>,
    /// The query that the folds were last asked for.
    query: Option<Arc<str>>,
    /// For when a time bound keeps health from judging every record.
    unbounded_noise: Job<(), Noise>,
    noise: Option<Arc<Noise>>,
    noise_version: u64,
}

impl Calm {
    /// `version` changes whenever the scope does. While loading, the workers have better things to
    /// do.
    pub fn prepare(&mut self, cx: &Context, scope: &Scope, version: u64) {
        let waker = cx.waker.unawaited();
        self.refresh_noise(cx, scope);
        if self.is_unfolded || (cx.is_loading() && self.folded.get().is_none()) {
            return;
        }
        self.query = cx.scope_query();
        self.folded.receive();
        let earlier = self.folded.current().cloned();
        let fold = move |scope: &Scope| Folded::new(scope, earlier.as_deref());
        let key = self.query.clone();
        self.folded
            .want(&waker, key, version, || on_worker(scope, fold));
    }

    fn refresh_noise(&mut self, cx: &Context, scope: &Scope) {
        let latest = if scope.until == Nanos::MAX {
            cx.health.current().map(|health| &health.noise)
        } else if cx.is_loading() {
            None
        } else {
            let records = scope.snapshot.records as u64;
            let find = || on_worker(scope, Noise::find);
            let waker = cx.waker.unawaited();
            self.unbounded_noise.want(&waker, (), records, find);
            self.unbounded_noise.get()
        };
        if let Some(latest) = latest
            && !self.noise().is_some_and(|own| Arc::ptr_eq(own, latest))
        {
            self.noise = Some(latest.clone());
            self.noise_version += 1;
        }
    }

    /// Folds that can be shown in place of a scope. Their own scope may be a moment older.
    pub fn folded(&self, cx: &Context, scope: &Scope) -> Option<&Arc<Folded>> {
        let folded = self.folded.current()?;
        let records = folded.scope.snapshot.records;
        let is_recent = scope.snapshot.records.abs_diff(records) <= MOST_RECORDS_BEHIND
            // Folds from before the first matches came would make those vanish for a moment.
            && folded.scope.selection.count * 2 >= scope.selection.count;
        (!self.is_unfolded && is_recent && self.query == cx.scope_query()).then_some(folded)
    }

    pub fn noise(&self) -> Option<&Arc<Noise>> {
        self.noise.as_ref()
    }

    /// Changes whenever the noise does.
    pub fn noise_version(&self) -> u64 {
        self.noise_version
    }
}
