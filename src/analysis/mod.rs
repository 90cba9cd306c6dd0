//! Answers drawn from a snapshot and a selection. A view and its command call the same one.

pub mod axis;
pub mod baseline;
pub mod clusters;
pub mod controllers;
pub mod diff;
pub mod etcd;
pub mod findings;
pub mod folds;
mod frequent;
pub mod groups;
pub mod health;
pub mod links;
pub mod milestones;
pub mod noise;
pub mod objects;
pub mod patterns;
pub mod raft;
pub mod requests;
pub mod restarts;
mod scan;
mod scope;
pub mod shapes;
pub mod signatures;
pub mod sources;
#[cfg(test)]
mod storms;
pub mod story;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;
pub mod values;

use std::collections::BinaryHeap;
use std::sync::Arc;

pub use scope::{Analyst, Scope};

/// Texts that repeat, each stored once.
#[derive(Default)]
struct Shared(foldhash::HashSet<Arc<str>>);

impl Shared {
    fn get(&mut self, text: &str) -> Arc<str> {
        self.0.get(text).cloned().unwrap_or_else(|| {
            let kept = Arc::<str>::from(text);
            self.0.insert(kept.clone());
            kept
        })
    }
}

/// The `most` least of some items, in order. No more than that are held at once.
fn least<T: Ord>(items: impl Iterator<Item = T>, most: usize) -> Vec<T> {
    let mut least = BinaryHeap::new();
    for item in items {
        if least.len() < most {
            least.push(item);
        } else if let Some(mut greatest) = least.peek_mut()
            && item < *greatest
        {
            *greatest = item;
        }
    }
    least.into_sorted_vec()
}

/// Does two analyses at once. The second has a plain thread, since an analysis may hold a lock
/// while it waits for the pool.
pub fn side_by_side<A, B: Send>(
    first: impl FnOnce() -> A,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    std::thread::scope(|threads| {
        let second = threads.spawn(second);
        let first = first();
        let second = second.join();
        (
            first,
            second.unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        )
    })
}
