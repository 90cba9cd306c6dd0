//! What one part's records say of managed clusters, in a few bytes a record and without text.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::{Arc, PoisonError, RwLock};

use foldhash::HashMap;
use foldhash::fast::FixedState;

use crate::analysis::scan::{Collector, Glanced, Visited};
use crate::bytes::equals;
use crate::kube::cluster::Change;
use crate::kube::fleet::{About, Mention, Rule, fleets};
use crate::kube::object::reconcile_key;
use crate::kube::{Kinds, SERVERS_WORK, Said, event};
use crate::model::{Bits, Part, Repeat};
use crate::parse::{Entry, Format};

/// One way in which records name a cluster. Several can mean the same one.
#[derive(Clone, Debug, Default, Eq)]
pub struct Spelling {
    pub name: String,
    /// Empty if the records give none.
    pub namespace: String,
    pub manager: Option<u8>,
    /// It puts no cluster on the board by itself.
    pub is_known_only: bool,
}

impl Hash for Spelling {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (&self.name, &self.namespace).hash(hasher);
    }
}

impl PartialEq for Spelling {
    /// A derived one calls `memcmp`, which on some processors is very slow for an empty `String`.
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        equals(&self.name, &other.name)
            && equals(&self.namespace, &other.namespace)
            && self.manager == other.manager
            && self.is_known_only == other.is_known_only
    }
}

/// Every spelling that has been met, numbered from 1 in no particular order. It collects each
/// part's [`Signals`].
#[derive(Default)]
pub struct Spellings(RwLock<HashMap<Spelling, u32>>);

impl Spellings {
    fn number(&self, spelling: &Spelling) -> u32 {
        let known = self.0.read().unwrap_or_else(PoisonError::into_inner);
        if let Some(&number) = known.get(spelling) {
            return number;
        }
        drop(known);
        let mut known = self.0.write().unwrap_or_else(PoisonError::into_inner);
        let next = known.len() as u32 + 1;
        *known.entry(spelling.clone()).or_insert(next)
    }

    /// By number. The first stands for no cluster.
    pub fn all(&self) -> Vec<Spelling> {
        let known = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let mut all = vec![Spelling::default(); known.len() + 1];
        for (spelling, &number) in known.iter() {
            all[number as usize] = spelling.clone();
        }
        all
    }
}

/// A record that matches a rule, changes an import, or both. It has no time, which can change as
/// more is read.
#[derive(Clone, Copy)]
pub struct Signal {
    pub index: u16,
    rule: Option<u16>,
    pub change: Option<Change>,
    /// A hash of the machine, saved condition or reconciled object that it is about, or else 0.
    pub topic: u32,
}

impl Signal {
    pub fn rule(&self) -> Option<&'static Rule> {
        Some(fleets().rule(self.rule?))
    }

    pub fn rule_number(&self) -> Option<u16> {
        self.rule
    }
}

/// An object that is reconciled for a cluster.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Owned {
    pub topic: u32,
    pub spelling: u32,
}

/// One part's share of the board.
#[derive(Default)]
pub struct Signals {
    pub signals: Box<[Signal]>,
    /// The number of each record's spelling, or 0. It is empty if no record names a cluster.
    pub spellings: Box<[u32]>,
    pub objects: Box<[Owned]>,
}

/// A part, and its share.
pub type Share<'a> = (&'a Part, Arc<Signals>);

/// A part's [`Signals`] in the making.
#[derive(Default)]
pub struct Draft {
    signals: Vec<Signal>,
    /// Each record's place among the signals, unless it is a repeat.
    places: Vec<Option<u16>>,
    spellings: Vec<u32>,
    objects: Vec<Owned>,
    spelling: Spelling,
    /// The spelling before it, and its number.
    last: Spelling,
    last_number: u32,
}

impl Draft {
    /// Neighbours often name one cluster, and then the lock that all threads share is left alone.
    fn number(&mut self, all: &Spellings) -> u32 {
        if self.spelling != self.last {
            self.last_number = all.number(&self.spelling);
            std::mem::swap(&mut self.spelling, &mut self.last);
        }
        self.last_number
    }

    fn make_room(&mut self, part: &Part) {
        self.spellings.resize(part.len(), 0);
        self.places.resize(part.len(), None);
    }

    fn add(&mut self, all: &Spellings, index: usize, said: &Said<'_>, topic: impl FnOnce() -> u32) {
        let Said { mention, change } = said;
        if !mention.captures.name.is_empty() {
            respell(&mut self.spelling, mention);
            self.spellings[index] = self.number(all);
        }
        if mention.rule.is_some() || change.is_some() {
            self.places[index] = Some(self.signals.len() as u16);
            self.signals.push(Signal {
                index: index as u16,
                rule: mention.rule,
                change: *change,
                topic: topic(),
            });
        }
    }
}

impl Collector for Spellings {
    type Draft = Draft;
    type Output = Signals;

    const VISITS: Option<Kinds> = Some(Kinds::empty());
    const SKIPS: Kinds = SERVERS_WORK;

    fn narrow(&self, part: &Part, records: Bits) -> Bits {
        let facts = part.facts();
        let states = facts.having(Kinds::CLUSTER_STATE).and(&records);
        facts.clusters.matching(&records, |_| true).or(&states)
    }

    fn visit(&self, draft: &mut Draft, record: &Visited<'_, '_>) {
        let Visited {
            part,
            index,
            entry,
            facets,
        } = *record;
        if facets.cluster.is_empty() && !facets.kinds.contains(Kinds::CLUSTER_STATE) {
            return;
        }
        let read = || Said::read(entry, event::read(entry).as_ref(), &facets.controller);
        draft.make_room(part);
        let Some(said) = facets.said.or_else(read) else {
            return;
        };
        draft.add(self, index, &said, || topic(entry, &said.mention));
        if joins_by_object(&said.mention) && !said.mention.captures.name.is_empty() {
            draft.objects.push(Owned {
                topic: hash(&reconcile_key(entry)),
                spelling: draft.spellings[index],
            });
        }
    }

    fn glance(&self, draft: &mut Draft, record: &Glanced<'_>) -> bool {
        let Some(said) = &record.facets.said else {
            return true;
        };
        let mention = &said.mention;
        if joins_by_object(mention) || is_about_an_object(mention) {
            return false;
        }
        if !mention.captures.name.is_empty() || record.facets.kinds.contains(Kinds::CLUSTER_STATE) {
            draft.make_room(record.part);
            draft.add(self, record.index, said, || hash(mention.captures.part));
        }
        true
    }

    fn copy(&self, draft: &mut Draft, index: usize, repeat: &Repeat<'_>) -> bool {
        if let Some(&spelling) = draft.spellings.get(repeat.original) {
            draft.spellings[index] = spelling;
        }
        if let Some(&Some(at)) = draft.places.get(repeat.original) {
            let index = index as u16;
            draft.signals.push(Signal {
                index,
                ..draft.signals[usize::from(at)]
            });
        }
        true
    }

    fn finish(&self, mut draft: Draft, part: &Part) -> Signals {
        // The fleet wants these next, and would work them out on one thread.
        if !draft.spellings.is_empty() {
            part.bursts();
        }
        draft.objects.sort_unstable();
        draft.objects.dedup();
        // Copied to fit: shrinking in place would leave holes all over the heap.
        Signals {
            signals: draft.signals.as_slice().into(),
            spellings: draft.spellings.into(),
            objects: draft.objects.as_slice().into(),
        }
    }
}

/// Writes over a spelling, which saves two allocations a record.
fn respell(spelling: &mut Spelling, mention: &Mention<'_>) {
    mention.captures.name.clone_into(&mut spelling.name);
    mention
        .captures
        .namespace
        .clone_into(&mut spelling.namespace);
    spelling.manager = mention.manager;
    spelling.is_known_only = mention
        .rule
        .is_some_and(|rule| fleets().rule(rule).known_only);
}

fn joins_by_object(mention: &Mention<'_>) -> bool {
    let manager = mention.manager.map(|number| fleets().manager(number));
    manager.is_some_and(|manager| manager.joins_by_object)
}

fn is_about_an_object(mention: &Mention<'_>) -> bool {
    let about = mention.rule.and_then(|rule| fleets().rule(rule).about);
    matches!(about, Some(About::Object))
}

fn topic(entry: &Entry<'_>, mention: &Mention<'_>) -> u32 {
    match entry.format {
        _ if is_about_an_object(mention) => hash(&reconcile_key(entry)),
        Format::Status => hash(entry.word("condition")),
        _ => hash(mention.captures.part),
    }
}

fn hash(text: &str) -> u32 {
    match text {
        "" => 0,
        text => FixedState::default().hash_one(text) as u32 | 1,
    }
}
