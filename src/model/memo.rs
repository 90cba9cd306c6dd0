//! Work that is done once for each part, in parallel, and so extends cheaply as records arrive.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;
use rayon::prelude::*;

use super::{Life, Part, Snapshot};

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

/// The results of one piece of work for the parts of the last snapshot, in their order. After
/// those come the ones that only other snapshots have, since work on an older one can come late.
pub struct Memo<T> {
    results: Mutex<Vec<PartResult<T>>>,
}

/// A result, and the id of the part that it is for.
struct PartResult<T> {
    part: u64,
    life: Life,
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
        let moved = kept.drain(unmoved..).filter(|old| old.life.goes_on());
        let mut results = HashMap::from_iter(moved.map(|old| (old.part, old)));

        let missing: Vec<usize> = (unmoved..parts.len())
            .filter(|&at| !results.contains_key(&parts[at].id))
            .collect();
        let compute = |&at: &usize| {
            cancel.check().ok()?;
            let part = &parts[at];
            Some(PartResult {
                part: part.id,
                life: part.life(),
                result: Arc::new(work(at, part)),
            })
        };
        // One part is not worth waiting for the pool, which may be busy loading.
        let computed: Vec<_> = if missing.len() > 1 {
            // Handed out in long runs, the last of them would keep one core busy alone.
            let parts = missing.par_iter().with_max_len(2);
            parts.filter_map(compute).collect()
        } else {
            missing.iter().filter_map(compute).collect()
        };
        results.extend(computed.into_iter().map(|new| (new.part, new)));

        for part in &parts[unmoved..] {
            kept.extend(results.remove(&part.id));
        }
        let is_whole = kept.len() == parts.len();
        kept.extend(results.into_values());
        if !is_whole {
            return Err(Cancelled);
        }
        let own = kept[..parts.len()].iter();
        Ok(own.map(|kept| kept.result.clone()).collect())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicUsize;

    use super::*;
    use crate::loader::testing::load;

    #[test]
    fn a_result_is_kept_for_as_long_as_some_snapshot_has_its_part() {
        let [one, other] = ["one\n", "other\n"].map(|text| load(&[("log", text)]));
        let memo = Memo::default();
        let turns = AtomicUsize::new(0);
        let result = |snapshot: &Snapshot| {
            let work = |_, _: &Part| turns.fetch_add(1, Ordering::Relaxed);
            memo.each(snapshot, &Cancel::default(), work).unwrap()[0].clone()
        };
        let in_turn = [&one, &other, &one, &other].map(|snapshot| *result(snapshot));
        assert_eq!(in_turn, [0, 1, 0, 1]);

        let unwanted = Arc::downgrade(&result(&other));
        let life = other.parts[0].life();
        drop(other);
        // The loader's thread lets go of its catalog just after it has finished.
        while life.goes_on() {
            std::thread::yield_now();
        }
        result(&one);
        assert_eq!(unwanted.strong_count(), 0);
    }
}
