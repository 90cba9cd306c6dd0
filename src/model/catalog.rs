//! The one mutable part of the model: chunks as they arrive, from which snapshots are made.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;

use super::clock::Overrides;
use super::draft::{Draft, Naming, Reading, SegmentKey};
use super::{Chunk, Snapshot, SourceId, Status};
use crate::kube::inventory::Inventory;
use crate::kube::node::MachineFolders;
use crate::parse::unwrap::Attempt;
use crate::time::{DAY, Nanos};

/// Enough instants to find the nearest dated source, without comparing each with every other.
const MOST_LANDMARKS: usize = 64;

/// Where one file's chunks of one source go.
#[derive(Clone, Debug)]
pub struct Slot {
    source: usize,
    segment: SegmentKey,
}

/// Every source that has been seen, in the order of their ids.
#[derive(Default)]
pub struct Catalog {
    drafts: Vec<Draft>,
    by_name: HashMap<String, usize>,
    /// Of the sources, and of those that are expected.
    ids: HashMap<String, SourceId>,
    overrides: Overrides,
    inventory: Arc<Inventory>,
    /// No source and no saved object has arrived since the sources' nodes were worked out.
    are_nodes_settled: bool,
    pub status: Status,
}

impl Catalog {
    pub fn new(overrides: Overrides) -> Self {
        Self {
            overrides,
            ..Self::default()
        }
    }

    /// For adding what saved API objects say.
    pub fn inventory_mut(&mut self) -> &mut Inventory {
        self.are_nodes_settled = false;
        Arc::make_mut(&mut self.inventory)
    }

    pub fn source_count(&self) -> usize {
        self.drafts.len()
    }

    pub fn has_source(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }

    /// Ids settle ties between records, so one that is given before the reading starts keeps the
    /// results apart from its timing.
    pub fn id_for(&mut self, name: &str) -> SourceId {
        if let Some(&id) = self.ids.get(name) {
            return id;
        }
        let id = self.ids.len() as SourceId;
        self.ids.insert(name.to_owned(), id);
        id
    }

    pub fn slot(&mut self, naming: &Naming) -> Slot {
        let id = self.id_for(&naming.name);
        let source = *self.by_name.entry(naming.name.clone()).or_insert_with(|| {
            self.drafts.push(Draft::new(id, naming.clone()));
            self.are_nodes_settled = false;
            self.drafts.len() - 1
        });
        let known = &mut self.drafts[source].naming;
        known.input = known.input.min(naming.input);
        known.modified = known.modified.max(naming.modified);
        let segment = SegmentKey {
            rank: naming.rank.clone(),
            file: naming.file,
        };
        Slot { source, segment }
    }

    /// Adds chunks for good, and replaces the slot's tail.
    pub fn add(&mut self, slot: &Slot, sealed: Vec<Chunk>, tail: Vec<Chunk>) {
        self.drafts[slot.source].add(&slot.segment, sealed, tail);
    }

    pub fn note_wrapper(&mut self, slot: &Slot, wrapper: &'static str) {
        self.drafts[slot.source].note_wrapper(wrapper);
    }

    pub fn note_attempt(&mut self, slot: &Slot, attempt: Attempt) {
        self.drafts[slot.source].note_attempt(attempt);
        self.are_nodes_settled = false;
    }

    /// Only some of the source's records are read.
    pub fn note_sparse(&mut self, slot: &Slot) {
        self.drafts[slot.source].note_sparse();
    }

    pub fn remark(&mut self, slot: &Slot, remark: String) {
        self.drafts[slot.source].remark(remark);
    }

    pub fn chunks_of(&self, file: u64) -> Vec<Arc<Chunk>> {
        self.drafts
            .iter()
            .flat_map(|draft| draft.chunks_of(file))
            .collect()
    }

    /// Drops records from the start of each source in a file, for as long as `count` names a whole
    /// chunk's. Returns how many.
    pub fn drop_first(&mut self, file: u64, count: impl Fn(&Chunk) -> usize) -> usize {
        self.drafts
            .iter_mut()
            .map(|draft| draft.drop_first(file, &count))
            .sum()
    }

    /// Takes back a file that turned out to repeat another.
    pub fn retract(&mut self, file: u64) {
        for draft in &mut self.drafts {
            draft.retract(file);
        }
    }

    pub fn snapshot(&mut self) -> Snapshot {
        self.settle_nodes();
        self.place_in_time();
        let mut drafts: Vec<&Draft> = self.drafts.iter().collect();
        drafts.sort_by_key(|draft| (draft.naming.input, &draft.naming.name));
        let sources = drafts
            .into_iter()
            .filter_map(|draft| draft.source.clone())
            .filter(|source| source.records > 0);
        Snapshot::new(
            sources.collect(),
            self.inventory.clone(),
            self.status.clone(),
        )
    }

    /// A source's node can depend on the other sources, and on objects that are read after it.
    fn settle_nodes(&mut self) {
        if std::mem::replace(&mut self.are_nodes_settled, true) {
            return;
        }
        let namings = self.drafts.iter().map(|draft| &draft.naming);
        let machines = MachineFolders::among(namings.map(|one| (&*one.name, &one.location)));
        for draft in &mut self.drafts {
            draft.locate(&self.inventory, &machines);
        }
    }

    /// A journal has one clock. Where one program states its zone, that holds for systemd too.
    fn share_journal_zones(&mut self, readings: &[Option<Reading>]) {
        // Nothing for a host whose programs disagree, as in journals from before and after a move.
        let mut zones = HashMap::<String, Option<Nanos>>::default();
        for (draft, reading) in self.drafts.iter().zip(readings) {
            if let Some(host) = draft.journal_host()
                && let Some(offset) = draft.wrapper_zone(reading.as_ref())
            {
                let known = zones.entry(host.to_owned()).or_insert(Some(offset));
                *known = known.filter(|&known| known == offset);
            }
        }
        for draft in &mut self.drafts {
            let offset = draft.journal_host().and_then(|host| *zones.get(host)?);
            draft.set_journal_zone(offset);
        }
    }

    /// Sources that know their year are placed first, since the others take it from them.
    fn place_in_time(&mut self) {
        let mut days = BTreeSet::new();
        let mut yearless = Vec::new();
        let readings = Vec::from_iter(self.drafts.iter_mut().map(Draft::read_changes));
        self.share_journal_zones(&readings);
        for (draft, reading) in self.drafts.iter_mut().zip(readings) {
            let reading = reading.or_else(|| draft.read_changes());
            if draft.needs_year(reading.as_ref()) {
                yearless.push((draft, reading));
                continue;
            }
            draft.place(reading, &self.overrides, &[]);
            if let Some((first, last)) = draft.source.as_ref().and_then(|source| source.span) {
                days.extend([first / DAY * DAY, last / DAY * DAY]);
            }
        }
        let step = days.len() / MOST_LANDMARKS + 1;
        let landmarks: Vec<Nanos> = days.into_iter().step_by(step).collect();
        for (draft, reading) in yearless {
            draft.place(reading, &self.overrides, &landmarks);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Indexer;
    use crate::parse::split::Records;
    use crate::source::Place;
    use crate::source::layout::place;

    fn add_file(catalog: &mut Catalog, file: u64, path: &str, text: &str) {
        let placement = place(path, path);
        let slot = catalog.slot(&Naming {
            name: placement.name,
            location: placement.location,
            rank: placement.rank,
            input: 0,
            file,
            modified: 0,
        });
        let kept = Place::in_memory(text.into());
        let mut indexer = Indexer::new(text.as_bytes(), 0, &kept, &[]);
        for found in Records::new(text.as_bytes(), 0) {
            indexer.add(&found, None);
        }
        catalog.add(&slot, indexer.finish(), Vec::new());
    }

    #[test]
    fn a_records_id_stays_the_same_when_an_earlier_file_arrives() {
        let mut catalog = Catalog::new(Overrides::default());
        add_file(
            &mut catalog,
            0,
            "a.log",
            "I0314 09:27:01.000000 1 a.go:1] later\n",
        );
        let id = catalog.snapshot().sources[0].id_at(0);

        add_file(
            &mut catalog,
            1,
            "a.log.1",
            "I0314 09:27:00.000000 1 a.go:1] earlier\n",
        );
        let record = catalog.snapshot().record(id).unwrap();
        assert!(record.raw.ends_with("later"));
        assert_eq!(record.ordinal(), 1);
    }
}
