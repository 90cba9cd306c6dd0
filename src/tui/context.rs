//! What every view reads: the latest records, the query's pick of them, and the user's settings.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::job::{Job, Waker};
use super::keys::Keymap;
use super::theme::Theme;
use crate::analysis::findings::{self, Report};
use crate::analysis::health::{self, Health};
use crate::analysis::{Analyst, Scope};
use crate::loader::{Loader, Wish};
use crate::model::{Cancel, Cancelled, RecordId, Snapshot, UNDATED};
use crate::query::{Query, Selector};
use crate::store::Filter;
use crate::time::{DAY, Nanos, Period, Zone};

/// The term that hides harmless noise.
pub const WITHOUT_NOISE: &str = "-is:noise";
/// Work on so many records of a half-read log waits to see whether the load is this quick. If it
/// is, that work would be dropped, and leave its memory beside that of the work on the whole.
const MANY_RECORDS: usize = 20_000;
const QUICK_LOAD: Duration = Duration::from_secs(1);

/// How the user wants the explorer to look and to be worked.
pub struct Preferences {
    pub theme: Theme,
    pub keymap: Keymap,
    pub zone: Zone,
    pub follows: bool,
}

/// The state that all views share. Views only read it; the app changes it.
pub struct Context {
    pub theme: Theme,
    pub keymap: Keymap,
    pub zone: Zone,
    pub waker: Waker,
    pub marks: BTreeSet<RecordId>,
    /// The texts on each record that has any. Such a record is marked too.
    pub notes: BTreeMap<RecordId, Vec<String>>,
    pub wraps: bool,
    /// For when the diagnosis of `health` does not answer the query. The tabs show its count.
    findings: Job<Arc<str>, Report>,
    /// For the query's upper bound of time. Every view shows its summary.
    pub health: Job<Nanos, Health>,
    /// The user asked to follow, whether or not anything is live yet.
    follows: bool,
    loader: Loader,
    started: Instant,
    analyst: Arc<Analyst>,
    selector: Arc<Selector>,
    /// What the stores were last asked to search for.
    sent_filter: Filter,
    /// How often the loader has had news.
    changes: u64,
    latest: Job<(), Arc<Snapshot>>,
    /// What the views are held at while following is paused.
    paused: Option<Arc<Snapshot>>,
    selected: Job<String, Selected>,
}

/// A query's records. The user may have changed the query since.
struct Selected {
    scope: Scope,
    query: Arc<str>,
}

impl Context {
    pub fn new(
        loader: Loader,
        analyst: Arc<Analyst>,
        waker: Waker,
        preferences: Preferences,
        query: Query,
    ) -> Self {
        Self {
            theme: preferences.theme,
            keymap: preferences.keymap,
            zone: preferences.zone,
            waker,
            marks: BTreeSet::new(),
            notes: BTreeMap::new(),
            wraps: false,
            findings: Job::default(),
            health: Job::default(),
            follows: preferences.follows,
            loader,
            started: Instant::now(),
            analyst,
            selector: Arc::new(Selector::new(query)),
            sent_filter: Filter::default(),
            changes: 0,
            latest: Job::default(),
            paused: None,
            selected: Job::default(),
        }
    }

    /// The loader has news.
    pub fn note_change(&mut self) {
        self.changes += 1;
    }

    /// Whether there is news for which no snapshot has been asked yet.
    pub fn awaits_snapshot(&self) -> bool {
        !self.latest.has_asked_for(self.changes)
    }

    /// Takes in what the workers have finished, and asks for what is due.
    pub fn refresh(&mut self, wants_findings: bool) {
        let loader = self.loader.clone();
        let take_snapshot = move |_: &Cancel| Ok(loader.snapshot());
        self.latest
            .want(&self.waker, (), self.changes, || take_snapshot);

        let Some(shown) = self.paused.clone().or_else(|| self.latest().cloned()) else {
            return;
        };
        // News can come after the snapshot that has it, which must not start everything again.
        let revision = shown.status.revision;
        let analyst = self.analyst.clone();
        let selector = self.selector.clone();
        let select = move |cancel: &Cancel| {
            Ok(Selected {
                scope: analyst.scope(&shown, &selector, cancel)?,
                query: selector.query.text().into(),
            })
        };
        let query = self.query().text().to_owned();
        self.selected.want(&self.waker, query, revision, || select);

        // Half-read logs would show programs as starting or dead.
        if let Some(selected) = self.selected.get().filter(|_| !self.is_loading()) {
            let prepare = || on_worker(&selected.scope, health::health);
            let until = selected.scope.until;
            let revision = selected.scope.snapshot.status.revision;
            self.health.want(&self.waker, until, revision, prepare);
        }
        let is_whole = self.scope().is_some_and(|scope| !scope.is_filtered());
        if is_whole && !self.is_loading() {
            // What was found while loading stays until health has its first result.
            self.findings.drop_provisional();
            if self.health.current().is_some() {
                self.findings = Job::default();
            }
        } else if wants_findings {
            let mut job = std::mem::take(&mut self.findings);
            self.analyse(&mut job, findings::diagnose);
            self.findings = job;
        }
    }

    /// The last diagnosis that was finished.
    pub fn findings(&self) -> Option<&Report> {
        let of_query = self.findings.get().map(Arc::as_ref);
        of_query.or_else(|| Some(&self.health.get()?.report))
    }

    /// Keeps a job up to date with the records and the query.
    pub fn analyse<T: Send + 'static>(
        &self,
        job: &mut Job<Arc<str>, T>,
        work: fn(&Scope) -> Result<T, Cancelled>,
    ) {
        if let Some(query) = self.scope_query() {
            self.want(job, query, work);
        }
    }

    /// The same for work that depends on `key` too.
    pub fn analyse_for<K: PartialEq, T: Send + 'static>(
        &self,
        job: &mut Job<(Arc<str>, K), T>,
        key: K,
        work: impl FnOnce(&Scope) -> Result<T, Cancelled> + Send + 'static,
    ) {
        if let Some(query) = self.scope_query() {
            self.want(job, (query, key), work);
        }
    }

    fn want<K: PartialEq, T: Send + 'static>(
        &self,
        job: &mut Job<K, T>,
        key: K,
        work: impl FnOnce(&Scope) -> Result<T, Cancelled> + Send + 'static,
    ) {
        let Some(scope) = self.scope() else { return };
        if !self.is_loading() {
            job.drop_provisional();
        }
        let delay = match self.is_loading() && scope.snapshot.records >= MANY_RECORDS {
            true => QUICK_LOAD.saturating_sub(self.started.elapsed()),
            false => Duration::ZERO,
        };
        let work = move |scope: &Scope| {
            std::thread::sleep(delay);
            scope.cancel.check()?;
            work(scope)
        };
        job.want(&self.waker, key, self.version(), || on_worker(scope, work));
        if self.is_loading() {
            job.mark_provisional();
        }
    }

    /// The last selection that was finished.
    pub fn scope(&self) -> Option<&Scope> {
        self.selected.get().map(|selected| &selected.scope)
    }

    /// Changes whenever the scope does.
    pub fn version(&self) -> u64 {
        self.selected.serial()
    }

    /// The text of the query that the scope is of.
    pub fn scope_query(&self) -> Option<Arc<str>> {
        self.selected.get().map(|selected| selected.query.clone())
    }

    /// What the loader has now, which may be ahead of the scope.
    pub fn latest(&self) -> Option<&Arc<Snapshot>> {
        self.latest.get().map(Arc::as_ref)
    }

    pub fn query(&self) -> &Query {
        &self.selector.query
    }

    pub fn set_query(&mut self, query: Query) {
        if query.text() != self.query().text() {
            self.selector = Arc::new(Selector::new(query.during(self.query().period())));
        }
    }

    /// What a log store can be asked of the query.
    pub fn filter(&self) -> Filter {
        self.query().pushdown(&[]).filter
    }

    /// Whether some log store has been fetched only in part.
    pub fn has_unfetched(&self) -> bool {
        let mut stores = self
            .latest()
            .into_iter()
            .flat_map(|latest| &*latest.status.stores);
        stores.any(|store| store.has_unfetched())
    }

    /// Lets the stores search the times that have not been fetched, if the query has changed.
    pub fn search_stores(&mut self) {
        if self.has_unfetched() && self.filter() != self.sent_filter {
            self.sent_filter = self.filter();
            self.loader.wish(&Wish::Search(self.filter()));
        }
    }

    /// Asks the stores for what they still have of a period, or for its part around an instant.
    pub fn fetch(&self, period: Period, focus: Nanos) {
        if self.has_unfetched() {
            self.loader.wish(&Wish::Window { period, focus });
        }
    }

    /// Whether the scope is still that of an earlier query.
    pub fn is_searching(&self) -> bool {
        self.selected.current().is_none() && self.scope().is_some()
    }

    pub fn is_loading(&self) -> bool {
        self.scope()
            .is_none_or(|scope| scope.snapshot.status.loading > 0)
    }

    /// Whether any input can grow, or could.
    pub fn is_live(&self) -> bool {
        let has_feeds = |snapshot: &Arc<Snapshot>| !snapshot.status.feeds.is_empty();
        self.follows || self.latest().is_some_and(has_feeds)
    }

    /// While paused, how many records have come since.
    pub fn held_back(&self) -> Option<usize> {
        let shown = self.paused.as_ref()?.records;
        Some(self.latest()?.records.saturating_sub(shown))
    }

    pub fn toggle_pause(&mut self) {
        self.paused = match self.paused {
            Some(_) => None,
            None => self.latest().cloned(),
        };
    }

    /// A time of day, with its month and day if the records span several.
    pub fn clock(&self, time: Nanos) -> String {
        if time == UNDATED {
            return "-".to_owned();
        }
        let civil = self.zone.civil(time);
        if self.spans_days() {
            civil.date_and_seconds().split_off("2026-".len())
        } else {
            civil.seconds()
        }
    }

    /// The width of what [`Self::clock`] returns.
    pub fn clock_width(&self) -> u16 {
        let example = if self.spans_days() {
            "03-14 09:27:00"
        } else {
            "09:27:00"
        };
        example.len() as u16
    }

    pub fn spans_days(&self) -> bool {
        let day = |time: Nanos| (time + self.zone.offset_at(time)).div_euclid(DAY);
        let span = self.scope().and_then(|scope| scope.snapshot.span());
        let mut stores = self
            .latest()
            .into_iter()
            .flat_map(|latest| &*latest.status.stores);
        span.is_some_and(|(first, last)| day(first) != day(last))
            || stores.any(|store| {
                store.has_unfetched() && day(store.period.from) != day(store.period.to - 1)
            })
    }
}

/// Makes work on a scope into work for a [`Job`], which cancels it through the scope.
pub fn on_worker<T, W: FnOnce(&Scope) -> Result<T, Cancelled>>(
    scope: &Scope,
    work: W,
) -> impl FnOnce(&Cancel) -> Result<T, Cancelled> + use<T, W> {
    let scope = scope.clone();
    move |cancel| work(&scope.with_cancel(cancel))
}
