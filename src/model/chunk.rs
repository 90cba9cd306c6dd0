//! The index of one stretch of text: flat columns, immutable once shared. The text stays on disk.

use std::sync::OnceLock;

use super::Bits;
use super::evidence::Evidence;
use super::facts::Facts;
use super::times::Times;
use crate::parse::{Format, Level};
use crate::source::Place;
use crate::time::{Anchor, Nanos, Stamp};

/// A record's level, format and kind of time in sixteen bits.
#[derive(Clone, Copy, Debug)]
pub struct Tag(u16);

impl Tag {
    #[inline]
    pub(super) fn new(
        format: Format,
        level: Option<Level>,
        anchor: Option<Anchor>,
        is_inherited: bool,
    ) -> Self {
        let level = level.map_or(0, |level| level as u16 + 1);
        let anchor = anchor.map_or(0, |anchor| anchor as u16 + 1);
        Self(level | anchor << 3 | u16::from(is_inherited) << 5 | (format as u16) << 6)
    }

    /// 0 without a level, and one more for each level up.
    #[inline]
    pub fn rank(self) -> usize {
        usize::from(self.0 & 7)
    }

    #[inline]
    pub fn level(self) -> Option<Level> {
        Level::ALL.get(self.rank().wrapping_sub(1)).copied()
    }

    /// This and [`Self::is_in`] need no table, so a column of tags is tested many at a time.
    #[inline]
    pub fn is_at_least(self, level: Level) -> bool {
        self.0 & 7 > level as u16
    }

    #[inline]
    pub fn is_in(self, format: Format) -> bool {
        self.0 >> 6 == format as u16
    }

    #[inline]
    pub(super) fn anchor(self) -> Option<Anchor> {
        match self.0 >> 3 & 3 {
            0 => None,
            1 => Some(Anchor::Utc),
            2 => Some(Anchor::Local),
            _ => Some(Anchor::Yearless),
        }
    }

    /// The record has no time, and stands at its neighbour's.
    pub fn has_inherited_time(self) -> bool {
        self.0 >> 5 & 1 == 1
    }

    #[inline]
    pub fn format(self) -> Format {
        Format::ALL[usize::from(self.0 >> 6)]
    }
}

/// It has at least one record, and one entry for each in `times` and `tags`.
pub struct Chunk {
    pub(super) place: Place,
    /// Where each record starts, and then where the last one ends.
    pub(super) starts: Box<[u32]>,
    /// As logged. A yearless time counts on through New Year.
    pub(super) times: Times,
    pub(super) tags: Box<[Tag]>,
    /// The records that do not start one line after the record before them, with their lines.
    pub(super) line_jumps: Box<[(u32, u32)]>,
    pub(super) lines_before: u32,
    /// The earliest and the latest time of each [`Anchor`].
    pub(super) extents: [Option<(Nanos, Nanos)>; 3],
    pub(super) evidence: Evidence,
    /// Some of its records stand for text that was not parsed, so its evidence has gaps.
    pub(super) is_skimmed: bool,
    pub(super) facts: OnceLock<Facts>,
    pub(super) read_fault: OnceLock<String>,
    /// If a search was made while loading, the only records that can match.
    pub candidates: Option<Bits>,
}

pub(super) fn extents(times: &[Nanos], tags: &[Tag]) -> [Option<(Nanos, Nanos)>; 3] {
    let mut extents: [Option<(Nanos, Nanos)>; 3] = [None; 3];
    for (&time, tag) in times.iter().zip(tags) {
        let Some(anchor) = tag.anchor() else { continue };
        let (earliest, latest) = extents[anchor as usize].get_or_insert((time, time));
        *earliest = time.min(*earliest);
        *latest = time.max(*latest);
    }
    extents
}

impl Chunk {
    pub fn len(&self) -> usize {
        self.tags.len()
    }

    pub fn tags(&self) -> &[Tag] {
        &self.tags
    }

    /// `count` is less than its length.
    pub(super) fn without_first(&self, count: usize) -> Self {
        let times = &Vec::from_iter((count..self.len()).map(|index| self.times.at(index)));
        let tags = &self.tags[count..];
        let mut evidence = self.evidence.clone();
        for tag in &self.tags[..count] {
            evidence.levels[tag.rank()] -= 1;
            evidence.formats[tag.format() as usize] -= 1;
        }
        Self {
            place: self.place.clone(),
            starts: self.starts[count..].into(),
            times: Times::new(times),
            tags: tags.into(),
            line_jumps: (count..self.len())
                .map(|index| ((index - count) as u32, self.line(index)))
                .collect(),
            lines_before: 0,
            extents: extents(times, tags),
            evidence,
            is_skimmed: self.is_skimmed,
            facts: OnceLock::new(),
            read_fault: OnceLock::new(),
            candidates: None,
        }
    }

    /// A record's time as logged.
    #[inline]
    pub fn stamp(&self, index: usize) -> Option<Stamp> {
        Some(Stamp {
            nanos: self.times.at(index),
            anchor: self.tags[index].anchor()?,
        })
    }

    pub fn has_level_from(&self, level: Level) -> bool {
        self.evidence.levels[level as usize + 1..]
            .iter()
            .any(|&count| count > 0)
    }

    /// For a chunk whose lines were counted from its own start.
    pub fn set_lines_before(&mut self, lines: u32) {
        self.lines_before = lines;
    }

    /// For a chunk of a text that was indexed before it was kept at `place`.
    pub fn move_into(&mut self, place: &Place) {
        self.place = place.part(self.place.offset, self.place.length);
    }

    pub fn line(&self, index: usize) -> u32 {
        let jump = self
            .line_jumps
            .partition_point(|&(at, _)| at as usize <= index);
        let (at, line) = self.line_jumps[jump.saturating_sub(1)];
        self.lines_before
            .saturating_add(line)
            .saturating_add(index as u32 - at)
    }

    /// The facts, if they are there without reading the text.
    pub fn ready_facts(&self) -> Option<&Facts> {
        self.facts.get()
    }
}
