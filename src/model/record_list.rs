//! Many records' ids in little room.

use std::collections::BTreeMap;

use super::RecordId;

/// Ids in the order in which they were added. One that follows another of its file closely takes
/// two bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RecordList {
    stretches: Vec<Stretch>,
    /// How far each record comes after the first of its stretch.
    distances: Vec<u16>,
}

/// Some neighbours in the list, which all lie at or after the first in its file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Stretch {
    first: RecordId,
    /// Its place in `distances`.
    start: u32,
}

impl Stretch {
    /// Nothing for a record that is out of its reach.
    fn distance_to(self, id: RecordId) -> Option<u16> {
        let is_same_file = id.source == self.first.source && id.file == self.first.file;
        let distance = id.offset.checked_sub(self.first.offset)?;
        u16::try_from(distance).ok().filter(|_| is_same_file)
    }
}

impl RecordList {
    /// The records of some lists, each once and in the order of their ids.
    pub fn union<'a>(lists: impl Iterator<Item = &'a Self>) -> Self {
        let mut by_file = BTreeMap::<RecordId, Vec<u32>>::new();
        for (Stretch { first, .. }, distances) in lists.flat_map(Self::stretches) {
            let offsets = by_file.entry(RecordId { offset: 0, ..first }).or_default();
            offsets.extend(distances.iter().map(|&far| first.offset + u32::from(far)));
        }
        let mut union = Self::default();
        for (file, mut offsets) in by_file {
            offsets.sort_unstable();
            offsets.dedup();
            union.extend(offsets.iter().map(|&offset| RecordId { offset, ..file }));
        }
        union.shrink_to_fit();
        union
    }

    #[inline]
    pub fn push(&mut self, id: RecordId) {
        let distance = self.stretches.last().and_then(|last| last.distance_to(id));
        if distance.is_none() {
            let start = self.distances.len() as u32;
            self.stretches.push(Stretch { first: id, start });
        }
        self.distances.push(distance.unwrap_or(0));
    }

    pub fn shrink_to_fit(&mut self) {
        self.stretches.shrink_to_fit();
        self.distances.shrink_to_fit();
    }

    pub fn len(&self) -> usize {
        self.distances.len()
    }

    pub fn is_empty(&self) -> bool {
        self.distances.is_empty()
    }

    pub fn first(&self) -> Option<RecordId> {
        Some(self.stretches.first()?.first)
    }

    /// The one that was added after so many others.
    pub fn at(&self, place: usize) -> RecordId {
        let begun = self
            .stretches
            .partition_point(|one| one.start as usize <= place);
        let first = self.stretches[begun - 1].first;
        RecordId {
            offset: first.offset + u32::from(self.distances[place]),
            ..first
        }
    }

    pub fn contains(&self, id: RecordId) -> bool {
        self.stretches().any(|(stretch, distances)| {
            let distance = stretch.distance_to(id);
            distance.is_some_and(|distance| distances.contains(&distance))
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = RecordId> + '_ {
        self.stretches().flat_map(|(Stretch { first, .. }, all)| {
            all.iter().map(move |&distance| RecordId {
                offset: first.offset + u32::from(distance),
                ..first
            })
        })
    }

    fn stretches(&self) -> impl Iterator<Item = (Stretch, &[u16])> {
        self.stretches.iter().enumerate().map(|(at, &stretch)| {
            let next = self.stretches.get(at + 1);
            let end = next.map_or(self.len(), |next| next.start as usize);
            (stretch, &self.distances[stretch.start as usize..end])
        })
    }
}

impl Extend<RecordId> for RecordList {
    fn extend<I: IntoIterator<Item = RecordId>>(&mut self, ids: I) {
        for id in ids {
            self.push(id);
        }
    }
}

impl FromIterator<RecordId> for RecordList {
    fn from_iter<I: IntoIterator<Item = RecordId>>(ids: I) -> Self {
        let mut list = Self::default();
        list.extend(ids);
        list.shrink_to_fit();
        list
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;

    fn id() -> impl Strategy<Value = RecordId> {
        let offset = prop_oneof![0..4_u32, 65_533..65_540_u32, Just(u32::MAX)];
        (0..2_u32, 0..2_u32, offset).prop_map(|(source, file, offset)| RecordId {
            source,
            file,
            offset,
        })
    }

    proptest! {
        #[test]
        fn it_holds_what_a_vector_does(ids in prop::collection::vec(id(), 0..40), other in id()) {
            let list = RecordList::from_iter(ids.iter().copied());
            prop_assert_eq!(&Vec::from_iter(list.iter()), &ids);
            prop_assert!((0..ids.len()).all(|place| list.at(place) == ids[place]));
            prop_assert_eq!(list.contains(other), ids.contains(&other));
            let union = RecordList::union([&list, &list].into_iter());
            prop_assert!(union.iter().eq(BTreeSet::from_iter(ids)));
        }
    }
}
