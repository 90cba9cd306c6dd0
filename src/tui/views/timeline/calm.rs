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
        let is_recent = may_stand_for(&folded.scope, scope);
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

/// Folds never catch up with a log that keeps growing, so slightly older ones must do. But those
/// from before most of the matches came would make them vanish for a moment.
fn may_stand_for(older: &Scope, latest: &Scope) -> bool {
    let behind = latest.snapshot.records.abs_diff(older.snapshot.records);
    behind <= MOST_RECORDS_BEHIND && older.selection.count * 2 >= latest.selection.count
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::Analyst;
    use crate::loader::testing::load;
    use crate::model::Cancel;
    use crate::query::{Query, Selector};
    use crate::time::Zone;

    fn with_matches(count: usize) -> Scope {
        let log = "other\n".repeat(10) + &"wanted\n".repeat(count);
        let selector = Selector::new(Query::parse("wanted", &Zone::default()).unwrap());
        let analyst = Analyst::new(Arc::default());
        let scope = analyst.scope(&load(&[("log", &log)]), &selector, &Cancel::default());
        scope.unwrap()
    }

    #[test]
    fn folds_from_before_the_first_matches_are_not_shown() {
        assert!(!may_stand_for(&with_matches(0), &with_matches(3)));
        assert!(may_stand_for(&with_matches(2), &with_matches(3)));
    }
}
