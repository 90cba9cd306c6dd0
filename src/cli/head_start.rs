//! Scanning the start of a large log while its end is still being read.
//!
//! One file leaves cores idle: between its batches, and most of the time if it is compressed. An
//! analysis keeps what it takes from each part, so that work is then done already.

use std::sync::Arc;

use crate::analysis::{Analyst, Scope};
use crate::loader::Loader;
use crate::model::{Cancel, Cancelled, Snapshot};
use crate::query::{Query, Selector};

/// By so many parts, a log has mostly shown whose it is and from which year.
const FEWEST_NEW_PARTS: usize = 16;

/// The stage of an analysis that reads the text.
pub type Scan<'a> = &'a (dyn Fn(&Scope) -> Result<(), Cancelled> + Sync);

/// Returns when the loader has finished, or sooner if its work would be wasted.
pub fn scan_while_loading(
    loader: &Loader,
    analyst: &Arc<Analyst>,
    scan: Scan<'_>,
) -> Result<(), Cancelled> {
    let everything = Selector::new(Query::default());
    let mut scanned = Arc::<Snapshot>::default();
    while loader.changes().recv().is_ok() {
        let snapshot = loader.snapshot();
        if snapshot.status.running == 0 || !is_settled(&scanned, &snapshot) {
            break;
        }
        // Each turn goes through all the parts, so there must be few turns.
        let known = scanned.parts.len();
        if snapshot.parts.len() >= known + FEWEST_NEW_PARTS.max(known / 8) {
            scan(&analyst.scope(&snapshot, &everything, &Cancel::default())?)?;
            scanned = snapshot;
        }
    }
    Ok(())
}

/// Whether there is one source, whose parts have not been made anew. Another source could change
/// its year or its node, and with that every part.
fn is_settled(earlier: &Snapshot, later: &Snapshot) -> bool {
    let mut pairs = earlier.parts.iter().zip(&later.parts);
    later.sources.len() <= 1 && pairs.next().is_none_or(|(old, new)| old.id == new.id)
}
