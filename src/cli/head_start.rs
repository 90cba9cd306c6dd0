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

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::sync::Mutex;

    use super::*;
    use crate::analysis::findings;
    use crate::analysis::signatures::Signatures;
    use crate::loader::testing::{load, options};
    use crate::loader::{Input, Options};

    const HUB: &str = include_str!("../../assets/demo/import-controller.log");

    #[test]
    fn a_head_start_changes_no_finding() {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(HUB.repeat(20).as_bytes()).unwrap();
        let signatures = Arc::new(Signatures::with(&[]).unwrap());
        let diagnose = |has_a_head_start: bool| {
            let small_chunks = Options {
                chunk_size: 512,
                ..options()
            };
            let loader = Loader::start(vec![Input::Path(file.path().into())], small_chunks);
            let analyst = Analyst::new(signatures.clone());
            let scanned = Mutex::new(0);
            let scan = |scope: &Scope| {
                *scanned.lock().unwrap() = scope.snapshot.parts.len();
                findings::scan(scope)
            };
            if has_a_head_start {
                scan_while_loading(&loader, &analyst, &scan).unwrap();
            }
            let everything = Selector::new(Query::default());
            let scope = analyst.scope(&loader.finish(|_| ()), &everything, &Cancel::default());
            let report = findings::diagnose(&scope.unwrap()).unwrap();
            assert!(!report.findings.is_empty());
            (format!("{report:?}"), scanned.into_inner().unwrap())
        };
        // How far it gets depends on the threads' timing.
        let mut tries = std::iter::repeat_with(|| diagnose(true)).take(20);
        let (with_one, _) = tries.find(|&(_, scanned)| scanned > 0).unwrap();
        assert_eq!(with_one, diagnose(false).0);
    }

    #[test]
    fn it_is_given_up_for_a_second_source_or_for_parts_made_anew() {
        let one = load(&[("a", "text\n")]);
        assert!(is_settled(&Snapshot::default(), &one) && is_settled(&one, &one));
        assert!(!is_settled(&one, &load(&[("a", "text\n")])));
        let two = load(&[("a", "text\n"), ("b", "more\n")]);
        assert!(!is_settled(&Snapshot::default(), &two));
    }
}
