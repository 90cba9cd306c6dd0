//! Work that is done once for each part, in parallel, and so extends cheaply as records arrive.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;
use rayon::prelude::*;

use super::{Part, Snapshot};

/// Tells work that its result is no longer wanted.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    pub fn set(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn check(&self) -> Result<(), Cancelled> {
        if self.0.load(Ordering::Relaxed) {
            return Err(Cancelled);
        }
        Ok(())
    }
}

/// The error of work that stopped early because its [`Cancel`] was set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cancelled;

impl std::fmt::Display for Cancelled {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("the work was interrupted")
    }
}

impl std::error::Error for Cancelled {}

/// The results of one piece of work for the parts of the last snapshot, in their order.
pub struct Memo<T> {
    results: Mutex<Vec<PartResult<T>>>,
}

/// A result, and the id of the part that it is for.
struct PartResult<T> {
    part: u64,
    result: Arc<T>,
}

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self {
            results: Mutex::default(),
        }
    }
}

impl<T: Send + Sync> Memo<T> {
    /// One result for each of the snapshot's parts. `work` gets a part's place and the part. What
    /// was finished before a cancellation is kept.
    pub fn each(
        &self,
        snapshot: &Snapshot,
        cancel: &Cancel,
        work: impl Fn(usize, &Part) -> T + Sync,
    ) -> Result<Vec<Arc<T>>, Cancelled> {
        let parts = &snapshot.parts;
        let mut kept = self.results.lock().unwrap_or_else(PoisonError::into_inner);
        // Most parts are where they were, and need no look-up.
        let pairs = kept.iter().zip(parts);
        let unmoved = pairs.take_while(|(old, part)| old.part == part.id).count();
        let moved = kept.drain(unmoved..);
        let mut results: HashMap<u64, Arc<T>> = moved.map(|old| (old.part, old.result)).collect();

        let missing: Vec<usize> = (unmoved..parts.len())
            .filter(|&at| !results.contains_key(&parts[at].id))
            .collect();
        let compute = |&at: &usize| {
            cancel.check().ok()?;
            Some((parts[at].id, Arc::new(work(at, &parts[at]))))
        };
        // One part is not worth waiting for the pool, which may be busy loading.
        let computed: Vec<_> = if missing.len() > 1 {
            // Handed out in long runs, the last of them would keep one core busy alone.
            let parts = missing.par_iter().with_max_len(2);
            parts.filter_map(compute).collect()
        } else {
            missing.iter().filter_map(compute).collect()
        };
        results.extend(computed);

        for part in &parts[unmoved..] {
            if let Some(result) = results.remove(&part.id) {
                kept.push(PartResult {
                    part: part.id,
                    result,
                });
            }
        }
        if kept.len() < parts.len() {
            return Err(Cancelled);
        }
        Ok(kept.iter().map(|kept| kept.result.clone()).collect())
    }
}
