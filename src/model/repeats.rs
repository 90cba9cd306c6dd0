//! The records of a chunk that say exactly what an earlier one did, at another time or in another
//! try of a reconcile.
//!
//! A failing program repeats itself, and so does many a healthy one. What is worked out from a
//! record's words is worked out for the first, and holds for its repeats.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::FixedState;

use super::Bits;
use super::chunk::Tag;
use crate::bytes::{folded, starts_with};
use crate::kube::etcd;
use crate::kube::object::around_reconcile_id;
use crate::parse::Level;

/// A record is compared with the last one in its slot, so a collision only costs a missed repeat.
const SLOTS: usize = 1 << 12;
const NONE: u16 = u16::MAX;

/// A record's text without its time, and without any reconcile id.
struct Words<'a> {
    /// Before the time.
    start: &'a [u8],
    middle: &'a [u8],
    /// After the id, or else empty.
    end: &'a [u8],
}

/// Where a record's [`Words`] lie in its chunk's text, so that they are sought only once.
#[derive(Clone, Copy, Default)]
struct Bounds {
    start: Span,
    middle: Span,
    end: Span,
}

#[derive(Clone, Copy, Default)]
struct Span {
    from: u32,
    to: u32,
}

impl Bounds {
    #[inline(always)]
    fn find(tag: Tag, text: &[u8], record: Range<usize>) -> Option<Self> {
        let from = record.start;
        let record = text[record].trim_ascii_end();
        let to = from + record.len();
        let (start, rest) = tag.format().around_the_time(record)?;
        if etcd::states_its_times(rest) {
            return None;
        }
        // It is errors that are tried again, so the others are spared the search.
        let is_error = tag.is_at_least(Level::Error);
        let split = is_error.then(|| around_reconcile_id(rest)).flatten();
        let (middle, end) = split.unwrap_or((rest, &[]));
        let span = |from: usize, piece: &[u8]| Span {
            from: from as u32,
            to: (from + piece.len()) as u32,
        };
        Some(Self {
            start: span(from, start),
            middle: span(to - rest.len(), middle),
            end: span(to - end.len(), end),
        })
    }

    #[inline(always)]
    fn words(self, text: &[u8]) -> Words<'_> {
        let piece = |Span { from, to }| &text[from as usize..to as usize];
        Words {
            start: piece(self.start),
            middle: piece(self.middle),
            end: piece(self.end),
        }
    }
}

impl Words<'_> {
    /// Long records that differ nearly always do so near an end, or in their length.
    #[inline(always)]
    fn slot(&self) -> usize {
        let Self { middle, end, .. } = *self;
        let last = if end.is_empty() { middle } else { end };
        let hasher = FixedState::default();
        let hash = match (middle.first_chunk::<128>(), last.last_chunk::<64>()) {
            (Some(start), Some(end)) => {
                hasher.hash_one((folded(start, 0), folded(end, 0), last.len()))
            }
            _ => hasher.hash_one((middle, &end[end.len().saturating_sub(64)..])),
        };
        hash as usize % SLOTS
    }

    #[inline(always)]
    fn equal(&self, other: &Self) -> bool {
        are_equal(self.middle, other.middle)
            && are_equal(self.start, other.start)
            && are_equal(self.end, other.end)
    }
}

#[inline(always)]
fn are_equal(one: &[u8], other: &[u8]) -> bool {
    one.len() == other.len() && starts_with(one, other)
}

/// Each record has an original, which is itself unless it is a repeat.
pub struct Repeats {
    originals: Box<[u16]>,
    /// Another record that has the same original.
    next: Box<[u16]>,
    /// The records that were not compared with any.
    unique: Bits,
}

impl Repeats {
    /// `range` gives the place in `text` of the record that has each of `tags`.
    pub(super) fn find(tags: &[Tag], text: &[u8], range: impl Fn(usize) -> Range<usize>) -> Self {
        let mut originals: Box<[u16]> = (0..tags.len()).map(|index| index as u16).collect();
        let mut next: Box<[u16]> = vec![NONE; tags.len()].into();
        let mut unique = Bits::none(tags.len());
        let mut latest = [NONE; SLOTS];
        let mut all = vec![Bounds::default(); tags.len()];
        for (index, &tag) in tags.iter().enumerate() {
            let Some(bounds) = Bounds::find(tag, text, range(index)) else {
                unique.insert(index);
                continue;
            };
            all[index] = bounds;
            let words = bounds.words(text);
            let earlier = usize::from(std::mem::replace(&mut latest[words.slot()], index as u16));
            let is_repeat = earlier < index
                && all[earlier].words(text).equal(&words)
                && tags[earlier].is_in(tag.format());
            if is_repeat {
                originals[index] = originals[earlier];
                next[earlier] = index as u16;
            }
        }
        Self {
            originals,
            next,
            unique,
        }
    }

    /// `originals` has each record's, which is its own and comes no later.
    pub(super) fn new(originals: Box<[u16]>) -> Self {
        let mut next: Box<[u16]> = vec![NONE; originals.len()].into();
        for (index, &original) in originals.iter().enumerate() {
            let original = usize::from(original);
            if original < index {
                next[index] = std::mem::replace(&mut next[original], index as u16);
            }
        }
        let unique = Bits::none(originals.len());
        Self {
            originals,
            next,
            unique,
        }
    }

    /// Not so if its time cannot be set apart from its words, or if those state further times.
    #[inline]
    pub(super) fn may_repeat(&self, index: usize) -> bool {
        !self.unique.has(index)
    }

    #[inline]
    pub fn original(&self, index: usize) -> usize {
        self.originals[index].into()
    }

    /// The originals of some records.
    pub fn originals(&self, records: &Bits) -> Bits {
        if records.count() == self.originals.len() {
            let is_first = self
                .originals
                .iter()
                .enumerate()
                .map(|(index, &own)| own == index as u16);
            return Bits::from_column(&Vec::from_iter(is_first), |&is_first| is_first);
        }
        let mut originals = records.emptied();
        for index in records.iter() {
            originals.insert(self.original(index));
        }
        originals
    }

    /// Some originals, and all their repeats.
    pub fn with_repeats(&self, originals: &Bits) -> Bits {
        let mut all = originals.clone();
        for original in originals.iter() {
            let mut repeat = self.next[original];
            while repeat != NONE {
                all.insert(repeat.into());
                repeat = self.next[usize::from(repeat)];
            }
        }
        all
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::loader::testing::load;

    #[test]
    fn a_failed_reconcile_repeats_under_another_id() {
        let failure = |name: &str, id: &str, error: &str| {
            format!(
                "2026-03-14T09:27:09.000Z\tERROR\tReconciler error\t\
                 {{\"name\": \"{name}\", \"reconcileID\": \"{id}\", \"error\": \"{error}\"}}\n"
            )
        };
        let id = |digit: &str| format!("{}-ac3d-40e4-99bf-affb9f5c7e04", digit.repeat(8));
        let log = [
            failure("a", &id("1"), "refused"),
            failure("a", &id("2"), "refused"),
            failure("b", &id("3"), "refused"),
            failure("a", &id("4"), "refuted"),
            failure("a", &id("x"), "refused"),
        ];
        let snapshot = load(&[("log", &log.concat())]);
        let originals = snapshot.parts[0].with_text(0..log.len(), |text| {
            Vec::from_iter((0..log.len()).map(|index| text.repeats().original(index)))
        });
        assert_eq!(originals.unwrap(), [0, 0, 2, 3, 4]);
    }

    #[test]
    fn only_the_time_may_differ() {
        let log = [
            "I0314 09:27:00.000000       1 a.go:1] tick",
            "I0314 09:27:01.000000       1 a.go:1] tick",
            "W0314 09:27:02.000000       1 a.go:1] tock",
            "E0314 09:27:03.000000       1 a.go:1] tock",
            "E0314 09:27:04.000000       2 a.go:1] tock",
            r#"{"level":"info","ts":"2026-03-14T09:27:05Z","msg":"tick"}"#,
            r#"{"level":"info","ts":"2026-03-14T09:27:06Z","msg":"tick"}"#,
            r#"{"msg":"a","ts":"2026-03-14T09:27:07Z","level":"info"}"#,
            r#"{"msg":"b","ts":"2026-03-14T09:27:08Z","level":"info"}"#,
            "2026-03-14T09:27:09.000Z\tINFO\ttick",
            "2026-03-14T09:27:10.000Z\tINFO\ttick",
            "I0314 09:27:11.000000       1 a.go:1] tick",
        ];
        let snapshot = load(&[("log", &log.join("\n"))]);
        let part = &snapshot.parts[0];
        part.with_text(0..part.len(), |text| {
            let repeats = text.repeats();
            let originals = Vec::from_iter((0..log.len()).map(|index| repeats.original(index)));
            assert_eq!(originals, [0, 0, 2, 3, 4, 5, 5, 7, 8, 9, 9, 0]);
            let first = Bits::all(log.len()).filtered(|index| index == 0);
            let ticks = Vec::from_iter(repeats.with_repeats(&first).iter());
            assert_eq!(ticks, [0, 1, 11]);
        })
        .unwrap();
    }
}
