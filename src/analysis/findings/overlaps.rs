//! Which episodes share records. A record that two signatures match links their findings.

use std::sync::Arc;

use super::episode::Episode;
use super::matches::Matches;
use crate::model::{Bits, Part};

/// The owner of a burst that was dropped.
const NO_EPISODE: u32 = u32::MAX;
/// An episode is paired with so many of a record's others, however many signatures match it.
const MOST_SHARERS: usize = 4;
/// In a storm each shared record can join another pair. Past so many, the pairs are summed in
/// rounds, which takes less memory and more time.
const SHARED_AT_ONCE: usize = if cfg!(test) { 4 } else { 300_000 };
const MOST_ROUNDS: usize = 4;

/// Each burst's episode, by part and section. A part in which no record is shared has none.
pub struct Owners(Vec<Vec<Vec<u32>>>);

/// So many records that two episodes both hold. The lower number comes first.
#[derive(Clone, Copy)]
struct Overlap {
    episodes: [u32; 2],
    records: u32,
}

impl Owners {
    pub fn new(matches: &[(&Part, Arc<Matches>)]) -> Self {
        let unowned = |(_, found): &(&Part, Arc<Matches>)| {
            let sections = found.sections.iter().filter(|_| found.shared.is_some());
            Vec::from_iter(sections.map(|section| vec![NO_EPISODE; section.len()]))
        };
        Self(matches.iter().map(unowned).collect())
    }

    pub fn set(&mut self, part: usize, section: usize, burst: u16, episode: usize) {
        if let Some(owners) = self.0[part].get_mut(section) {
            owners[burst as usize] = episode as u32;
        }
    }

    pub fn note_overlaps(self, matches: &[(&Part, Arc<Matches>)], episodes: &mut [Episode<'_>]) {
        let shared = matches.iter().flat_map(|(_, found)| &found.shared);
        let shared: usize = shared.map(Bits::count).sum();
        let rounds = shared.div_ceil(SHARED_AT_ONCE).min(MOST_ROUNDS);
        for round in 0..rounds {
            // Room that is never filled costs no memory, while growing would leave holes.
            let mut all = Vec::with_capacity(shared / rounds);
            let is_due = |overlap: &Overlap| overlap.episodes[0] as usize % rounds == round;
            for ((_, found), owners) in matches.iter().zip(&self.0) {
                all.extend(overlaps_in(found, owners).into_iter().filter(is_due));
            }
            for overlap in summed(all) {
                overlap.note(episodes);
            }
        }
        for episode in episodes {
            episode.overlaps.sort_unstable();
        }
    }
}

impl Overlap {
    fn note(self, episodes: &mut [Episode<'_>]) {
        let [one, other] = self.episodes.map(|number| number as usize);
        for (own, holder) in [(one, other), (other, one)] {
            // One timeout among many other errors does not explain them.
            if self.records as usize * 3 >= episodes[own].seen.records.len() {
                episodes[own].overlaps.push(holder);
            }
        }
    }
}

fn overlaps_in(found: &Matches, owners: &[Vec<u32>]) -> Vec<Overlap> {
    let Some(shared) = &found.shared else {
        return Vec::new();
    };
    let mut holders: Vec<(u16, u32)> = Vec::new();
    for (section, owners) in found.sections.iter().zip(owners) {
        for (burst, &owner) in owners.iter().enumerate() {
            let is_held = |&&record: &&u16| owner != NO_EPISODE && shared.has(record.into());
            let records = section.records(burst).iter().filter(is_held);
            holders.extend(records.map(|&record| (record, owner)));
        }
    }
    holders.sort_unstable();
    let mut overlaps = Vec::new();
    for sharing in holders.chunk_by(|one, next| one.0 == next.0) {
        for (at, &(_, one)) in sharing.iter().enumerate() {
            overlaps.extend(
                sharing[at + 1..]
                    .iter()
                    .take(MOST_SHARERS)
                    .map(|&(_, other)| Overlap {
                        episodes: [one, other],
                        records: 1,
                    }),
            );
        }
    }
    summed(overlaps)
}

/// One for each pair of episodes, in order.
fn summed(mut overlaps: Vec<Overlap>) -> Vec<Overlap> {
    overlaps.sort_unstable_by_key(|overlap| overlap.episodes);
    overlaps.dedup_by(|later, first| {
        let is_same = later.episodes == first.episodes;
        if is_same {
            first.records += later.records;
        }
        is_same
    });
    overlaps
}
