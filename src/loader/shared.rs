//! What the loader's threads have in common.

use std::any::Any;
use std::io;
use std::ops::Deref;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender};

use super::options::Options;
use super::statuses::Statuses;
use crate::model::{Catalog, Feed, FeedState, Naming, Remark, Slot, Status};
use crate::source::layout::{Placement, shortened};
use crate::source::{Spool, cause, stopped};
use crate::text::grouped;
use crate::time::{Nanos, now};

const MOST_SOURCES: usize = 50_000;

/// The catalog that the threads fill, and all that they need to fill it.
pub struct Shared {
    pub options: Options,
    pub spool: Spool,
    /// With one input, its name need not be a part of its sources' names.
    pub has_one_input: bool,
    /// Apart from the global pool, so that a query never queues behind a load.
    pool: Option<rayon::ThreadPool>,
    catalog: Mutex<Catalog>,
    idle: Condvar,
    changes: Sender<()>,
    /// The next file's number.
    files: AtomicU64,
    pub statuses: Mutex<Statuses>,
    interest: Weak<()>,
}

impl Shared {
    pub fn new(options: Options, inputs: usize, interest: Weak<()>) -> (Arc<Self>, Receiver<()>) {
        let (changes, receiver) = crossbeam_channel::bounded(1);
        let shared = Self {
            spool: Spool::new(options.spool_folder.clone(), options.spool_limit),
            has_one_input: inputs == 1,
            pool: rayon::ThreadPoolBuilder::new().build().ok(),
            catalog: Mutex::new(Catalog::new(options.overrides.clone())),
            idle: Condvar::new(),
            changes,
            files: AtomicU64::new(0),
            statuses: Mutex::default(),
            interest,
            options,
        };
        (Arc::new(shared), receiver)
    }

    pub fn is_abandoned(&self) -> bool {
        self.interest.strong_count() == 0
    }

    pub fn catalog(&self) -> MutexGuard<'_, Catalog> {
        self.catalog.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Changes the catalog, and says that a new snapshot would differ.
    pub fn change<T>(&self, change: impl FnOnce(&mut Catalog) -> T) -> T {
        let mut catalog = self.catalog();
        let result = change(&mut catalog);
        catalog.status.revision += 1;
        drop(catalog);
        // A full channel has the news already.
        let _ = self.changes.try_send(());
        result
    }

    pub fn wait_until_idle(&self, patience: Duration) -> Status {
        let is_busy = |catalog: &mut Catalog| catalog.status.running > 0;
        let waited = self
            .idle
            .wait_timeout_while(self.catalog(), patience, is_busy);
        let (catalog, _) = waited.unwrap_or_else(PoisonError::into_inner);
        catalog.status.clone()
    }

    /// There is none if its threads could not be started.
    pub fn pool(&self) -> Option<&rayon::ThreadPool> {
        self.pool.as_ref()
    }

    pub fn in_pool<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        match &self.pool {
            Some(pool) => pool.install(work),
            None => work(),
        }
    }

    /// Runs `elsewhere` in the pool while `here` runs on this thread.
    pub fn alongside<T>(&self, elsewhere: impl FnOnce() + Send, here: impl FnOnce() -> T) -> T {
        let Some(pool) = &self.pool else {
            elsewhere();
            return here();
        };
        pool.in_place_scope(|scope| {
            scope.spawn(|_| elsewhere());
            here()
        })
    }

    pub fn naming(&self, input: usize, placement: &Placement, modified: Option<Nanos>) -> Naming {
        Naming {
            name: placement.name.clone(),
            location: placement.location.clone(),
            rank: placement.rank.clone(),
            input,
            file: self.next_file(),
            modified: modified.filter(|&time| time > 0).unwrap_or_else(now),
        }
    }

    pub fn next_file(&self) -> u64 {
        self.files.fetch_add(1, Ordering::Relaxed)
    }

    pub fn slot(&self, naming: &Naming) -> io::Result<Slot> {
        let mut catalog = self.catalog();
        if catalog.source_count() >= MOST_SOURCES && !catalog.has_source(&naming.name) {
            return Err(stopped(format!(
                "there are more than {} sources, so reading stopped",
                grouped(MOST_SOURCES)
            )));
        }
        Ok(catalog.slot(naming))
    }

    /// So many more bytes are going to be read.
    pub fn expect(&self, bytes: u64) {
        self.catalog().status.bytes_expected += bytes;
    }

    pub fn advance(&self, bytes: u64) {
        self.catalog().status.bytes_read += bytes;
    }

    /// An input could not be read, or not all of it. The exit status shows that.
    pub fn fail(&self, input: &str, error: &io::Error) {
        let remark = Remark {
            input: input.to_owned(),
            text: cause(error),
        };
        self.change(|catalog| {
            if catalog.status.failures.last() != Some(&remark) {
                Arc::make_mut(&mut catalog.status.failures).push(remark);
            }
        });
    }

    /// Something was left out on purpose. Sources lists it.
    pub fn skip(&self, input: &str, reason: impl Into<String>) {
        let remark = Remark {
            input: shortened(input),
            text: reason.into(),
        };
        self.change(|catalog| Arc::make_mut(&mut catalog.status.skipped).push(remark));
    }

    pub fn set_feed(&self, name: &str, state: FeedState) {
        let known = self
            .catalog()
            .status
            .feeds
            .iter()
            .any(|feed| feed.name == name && feed.state == state);
        if !known {
            self.change(|catalog| {
                let feeds = Arc::make_mut(&mut catalog.status.feeds);
                match feeds.iter_mut().find(|feed| feed.name == name) {
                    Some(feed) => feed.state = state,
                    None => feeds.push(Feed {
                        name: name.to_owned(),
                        state,
                    }),
                }
            });
        }
    }

    /// A live input has stopped for good, through a fault.
    pub fn fail_feed(&self, name: &str, error: &io::Error) {
        self.fail(name, error);
        self.set_feed(name, FeedState::Failed(cause(error)));
    }
}

/// Counts as running, and perhaps as loading, until it is dropped.
pub struct Task {
    shared: Arc<Shared>,
    is_loading: bool,
}

impl Task {
    pub fn loading(shared: &Arc<Shared>) -> Self {
        Self::new(shared, true)
    }

    pub fn live(shared: &Arc<Shared>) -> Self {
        Self::new(shared, false)
    }

    fn new(shared: &Arc<Shared>, is_loading: bool) -> Self {
        let status = &mut shared.catalog().status;
        status.running += 1;
        status.loading += usize::from(is_loading);
        Self {
            shared: shared.clone(),
            is_loading,
        }
    }

    pub fn spawn(mut self, work: impl FnOnce(&mut Self) + Send + 'static) {
        let shared = self.shared.clone();
        let run = move || {
            if let Err(panic) = catch_unwind(AssertUnwindSafe(|| work(&mut self))) {
                // While the task still counts as running, so that no command ends without it.
                self.fail("reading", &bug(&*panic));
            }
        };
        if let Err(error) = std::thread::Builder::new().spawn(run) {
            shared.fail("a reader thread", &error);
        }
    }

    /// What was there at the start has been read.
    pub fn caught_up(&mut self) {
        if std::mem::take(&mut self.is_loading) {
            self.shared.change(|catalog| catalog.status.loading -= 1);
        }
    }
}

/// A panic, as an error that a user can report.
fn bug(panic: &(dyn Any + Send)) -> io::Error {
    let message = (panic.downcast_ref::<String>().map(String::as_str))
        .or(panic.downcast_ref::<&str>().copied())
        .unwrap_or("a panic");
    io::Error::other(format!(
        "stopped by a bug in ktrail ({message}), so records may be missing"
    ))
}

impl Deref for Task {
    type Target = Arc<Shared>;

    fn deref(&self) -> &Arc<Shared> {
        &self.shared
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        // One change, since each makes the explorer diagnose again.
        self.shared.change(|catalog| {
            catalog.status.loading -= usize::from(self.is_loading);
            catalog.status.running -= 1;
        });
        self.shared.idle.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_that_panics_has_failed_by_the_time_that_it_ends() {
        let (shared, _changes) = Shared::new(Options::default(), 1, Weak::new());
        Task::loading(&shared).spawn(|_| panic!("out of bounds"));
        let status = shared.wait_until_idle(Duration::from_secs(60));
        assert_eq!(status.running, 0);
        assert!(status.failures[0].text.contains("out of bounds"));
    }
}
