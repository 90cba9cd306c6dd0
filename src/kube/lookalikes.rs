//! Records that say of one managed cluster what an earlier record said of another, or that say
//! just what one did in an earlier chunk.
//!
//! A hub logs the same few hundred sentences for thousands of numbered clusters, and finding what
//! one means is the costliest part of reading it.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::FixedState;

use super::fleet::{Captures, Mention, fleets};
use super::knowledge::knowledge;
use super::object::{UUID_LENGTH, around_reconcile_id, is_uuid};
use super::{Facets, Kinds, Said, alias};
use crate::bytes::{find_text, folded, starts_with};
use crate::parse::{Entry, Format, Level};
use crate::text::range_in;

const SLOTS: usize = 1 << 9;
/// With only one, two sentences that met in a slot would keep driving each other out.
const MODELS_IN_A_SLOT: usize = 4;
const MOST_PASSED: usize = SLOTS * MODELS_IN_A_SLOT;
/// With the number of models, this bounds the memory.
const LONGEST_MODEL: usize = 3000;
/// A shorter name, such as `v1`, may be a piece of a rule's own wording too.
const SHORTEST_NAME: usize = 4;

/// Some records that have been read, each of which stands for its lookalikes.
#[derive(Default)]
pub struct Lookalikes {
    /// In each, the latest model comes first. Empty until a record is worth keeping.
    slots: Vec<[Option<Box<Model>>; MODELS_IN_A_SLOT]>,
    /// Hashes of some records that were not kept, since most never come again.
    passed: Vec<u32>,
}

/// A record, by a number that only its chunk has and its index in that.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Place {
    pub chunk: u64,
    pub index: usize,
}

/// What is known of a record that has a model. It holds no alias.
pub struct Alike<'a> {
    /// The same as [`Entry::facets`].
    pub facets: Facets<'a>,
    /// The index of its chunk's first record with that model.
    pub first: usize,
    /// The record that its model was made from.
    pub model: Place,
}

/// A record that has been read. Its ranges are of its text after the time.
struct Model {
    format: Format,
    level: Option<Level>,
    words: Box<[u8]>,
    /// Where a lookalike may differ, in order.
    holes: Vec<Hole>,
    /// Where its cluster's name first stands, if a lookalike may have another.
    name: Range<usize>,
    /// They have no captures, and the name of no cluster.
    facets: Facets<'static>,
    captures: CaptureRanges,
    /// Of the last chunk that had any, the first record that it stands for.
    first: Place,
    made_from: Place,
}

/// Where each of a record's [`Captures`] lies.
struct CaptureRanges {
    name: Range<usize>,
    namespace: Range<usize>,
    part: Range<usize>,
    reason: Range<usize>,
}

struct Hole {
    place: Range<usize>,
    /// Otherwise it is the id of a reconcile, or of an event's object.
    is_name: bool,
}

impl Lookalikes {
    /// The entry need not have been filled.
    #[inline]
    pub fn find<'a, 'raw: 'a>(
        &'a mut self,
        entry: &Entry<'raw>,
        place: Place,
    ) -> Option<Alike<'a>> {
        if self.slots.is_empty() {
            return None;
        }
        let words = words(entry)?;
        let mut models = self.slots[slot(words.as_bytes())?].iter_mut().flatten();
        let model = models.find(|model| {
            model.format == entry.format
                && model.level == entry.level
                && model.fits(words.as_bytes())
        })?;
        if model.first.chunk != place.chunk {
            model.first = place;
        }
        Some(Alike {
            facets: model.facets(words),
            first: model.first.index,
            model: model.made_from,
        })
    }

    /// Offers a record that has been read. Returns whether it has become a model.
    #[inline]
    pub fn note(&mut self, entry: &Entry<'_>, facets: &Facets<'_>, place: Place) -> bool {
        let may_be_renamed = facets.kinds.contains(Kinds::EVENT) || !facets.cluster.is_empty();
        // Timed work differs each time.
        let is_wanted =
            may_be_renamed || (facets.duration.is_none() && self.has_come_before(entry));
        is_wanted && self.keep(entry, facets, place).is_some()
    }

    fn has_come_before(&mut self, entry: &Entry<'_>) -> bool {
        let Some(hash) = words(entry).and_then(|words| hash(words.as_bytes(), 0)) else {
            return false;
        };
        self.passed.resize(MOST_PASSED, 0);
        let tag = (hash >> u32::BITS) as u32;
        std::mem::replace(&mut self.passed[hash as usize % MOST_PASSED], tag) == tag
    }

    fn keep(&mut self, entry: &Entry<'_>, facets: &Facets<'_>, place: Place) -> Option<()> {
        // A user's rule may well tell `edge-1` from `edge-2`.
        if fleets().has_own_rules || knowledge().has_own_rules {
            return None;
        }
        let words = words(entry).filter(|words| words.len() <= LONGEST_MODEL)?;
        let slot = slot(words.as_bytes())?;
        let mut has_aliases = false;
        alias::read(entry, |_| has_aliases = true);
        let model = Model::new(entry, words, facets, place).filter(|_| !has_aliases)?;
        self.slots.resize_with(SLOTS, Default::default);
        self.slots[slot].rotate_right(1);
        self.slots[slot][0] = Some(model.into());
        Some(())
    }
}

impl Model {
    fn new(entry: &Entry<'_>, words: &str, facets: &Facets<'_>, first: Place) -> Option<Self> {
        let found = facets.said.map(|said| said.mention.captures);
        let found = found.unwrap_or_default();
        let range = |part| range_in(words, part);
        let captures = CaptureRanges {
            name: range(found.name)?,
            namespace: range(found.namespace)?,
            part: range(found.part)?,
            reason: range(found.reason)?,
        };
        let is_renamed =
            found.name.len() >= SHORTEST_NAME && !facets.controller.contains(found.name);
        let name = if is_renamed { found.name } else { "" };
        let said = facets.said.map(|said| Said {
            mention: Mention {
                captures: Captures::default(),
                manager: said.mention.manager,
                rule: said.mention.rule,
            },
            change: said.change,
        });
        Some(Self {
            format: entry.format,
            level: entry.level,
            words: words.as_bytes().into(),
            holes: holes(words.as_bytes(), name.as_bytes())?,
            name: range(name)?,
            facets: Facets {
                kinds: facets.kinds,
                controller: facets.controller.to_string().into(),
                cluster: "",
                duration: facets.duration,
                step: facets.step,
                etcd_role: facets.etcd_role,
                said,
            },
            captures,
            first,
            made_from: first,
        })
    }

    /// Whether some words are its own, but for the digits of the name and for ids.
    fn fits(&self, words: &[u8]) -> bool {
        if words.len() != self.words.len() {
            return false;
        }
        let name = &words[self.name.clone()];
        let mut pairs = name.iter().zip(&self.words[self.name.clone()]);
        if !pairs.all(|(one, own)| one == own || (one.is_ascii_digit() && own.is_ascii_digit())) {
            return false;
        }
        let mut from = 0;
        for Hole { place, is_name } in &self.holes {
            let is_filled = match is_name {
                true => starts_with(&words[place.start..], name),
                false => is_uuid(&words[place.clone()]),
            };
            if !is_filled || !starts_with(&words[from..], &self.words[from..place.start]) {
                return false;
            }
            from = place.end;
        }
        starts_with(&words[from..], &self.words[from..])
    }

    /// Those of a record with these words, which fit.
    fn facets<'a>(&'a self, words: &'a str) -> Facets<'a> {
        let capture = |range: &Range<usize>| words.get(range.clone()).unwrap_or_default();
        let captures = Captures {
            name: capture(&self.captures.name),
            namespace: capture(&self.captures.namespace),
            part: capture(&self.captures.part),
            reason: capture(&self.captures.reason),
        };
        let said = self.facets.said.map(|mut said: Said<'a>| {
            said.mention.captures = captures;
            said
        });
        Facets {
            controller: self.facets.controller.as_ref().into(),
            cluster: captures.name,
            said,
            ..self.facets
        }
    }
}

/// A record's text after its time.
#[inline]
fn words<'a>(entry: &Entry<'a>) -> Option<&'a str> {
    let (_, after) = entry.format.around_the_time(entry.raw.as_bytes())?;
    entry.raw.get(entry.raw.len() - after.len()..)
}

/// All digits are taken for one.
#[inline]
fn slot(words: &[u8]) -> Option<usize> {
    Some(hash(words, b'9')? as usize % SLOTS)
}

/// Of a text's length and its ends. A byte below `floor` counts as that.
#[inline(always)]
fn hash(words: &[u8], floor: u8) -> Option<u64> {
    let start = folded::<48>(words.first_chunk()?, floor);
    let end = folded::<48>(words.last_chunk()?, floor);
    Some(FixedState::default().hash_one((start, end, words.len())))
}

/// Where the id of a reconcile stands, or else that of a legacy event's object.
fn id_in(words: &[u8]) -> Option<Range<usize>> {
    const UID: &[u8] = b", UID:\"";
    let start = match around_reconcile_id(words) {
        Some((before, _)) => before.len(),
        None => find_text(words, 0, UID)? + UID.len(),
    };
    let place = start..start + UUID_LENGTH;
    is_uuid(words.get(place.clone())?).then_some(place)
}

/// Nothing if two of them overlap.
fn holes(words: &[u8], name: &[u8]) -> Option<Vec<Hole>> {
    let find = |from| find_text(words, from, name).filter(|_| !name.is_empty());
    let names = std::iter::successors(find(0), |at| find(at + 1)).map(|at| Hole {
        place: at..at + name.len(),
        is_name: true,
    });
    let id = id_in(words).map(|place| Hole {
        place,
        is_name: false,
    });
    let mut holes = Vec::from_iter(names.chain(id));
    holes.sort_unstable_by_key(|hole| hole.place.start);
    let is_apart = |pair: &[Hole]| pair[0].place.end <= pair[1].place.start;
    holes.windows(2).all(is_apart).then_some(holes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parse::split::Records;

    const HUB: &str = include_str!("../../assets/demo/import-controller.log");

    /// How many of a log's records had a model. Each must be read as it is without one.
    fn read(lookalikes: &mut Lookalikes, log: &str) -> usize {
        let mut known = 0;
        for found in Records::new(log.as_bytes(), 0) {
            let raw = log[found.start..found.end].trim_end();
            let entry = Entry::read(raw, found.head.format, found.head.level);
            let place = Place { chunk: 0, index: 0 };
            let alone = entry.facets();
            match lookalikes.find(&entry, place) {
                Some(alike) => {
                    assert_eq!(format!("{:?}", alike.facets), format!("{alone:?}"), "{raw}");
                    known += 1;
                }
                None => _ = lookalikes.note(&entry, &alone, place),
            }
        }
        known
    }

    #[test]
    fn any_record_that_keeps_coming_gets_a_model() {
        let log =
            "I0314 09:27:00.000000 1 leaderelection.go:271] successfully acquired lease a/b\n";
        let mut lookalikes = Lookalikes::default();
        let known =
            [log, log, log, &log.replace(":271", ":272")].map(|log| read(&mut lookalikes, log));
        assert_eq!(known, [0, 0, 1, 0]);
    }

    #[test]
    fn a_lookalike_is_read_as_it_would_be_alone() {
        let mut lookalikes = Lookalikes::default();
        let at_first = read(&mut lookalikes, HUB);
        let renamed = read(&mut lookalikes, &HUB.replace("edge-4", "edge-9"));
        assert!(renamed > at_first && at_first > 20, "{at_first}, {renamed}");
        // Each of these differs from its model in more than a number.
        for (from, to) in [
            ("edge-4", "edge-:"),
            ("edge-4", "edge-x"),
            ("\"name\": \"edge-4", "\"name\": \"edge-5"),
            ("edge-4/", "edge-5/"),
            ("ImportFailed", "ImportFailex"),
            ("Normal", "Norma1"),
        ] {
            assert!(HUB.contains(from));
            read(&mut lookalikes, HUB);
            read(&mut lookalikes, &HUB.replace(from, to));
        }
    }
}
