//! The index of one stretch of text: flat columns, immutable once shared. The text itself stays on disk.

use std::borrow::Cow;
use std::cell::RefCell;
use std::ops::Range;
use std::sync::OnceLock;

use super::Bits;
use super::evidence::Evidence;
use super::facts::{Facts, FactsBuilder};
use crate::parse::{Entry, Format, Level};
use crate::source::{Place, cause};
use crate::text::lossy;
use crate::time::{Anchor, Nanos};

/// A record's level, format and kind of time in sixteen bits.
#[derive(Clone, Copy, Debug)]
pub struct Tag(u16);

impl Tag {
    #[inline]
    pub(super) fn new(format: Format, level: Option<Level>, anchor: Option<Anchor>, is_inherited: bool) -> Self {
        let (level, anchor) = (level.map_or(0, |level| level as u16 + 1), anchor.map_or(0, |anchor| anchor as u16 + 1));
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

    #[inline]
    pub(super) fn anchor(self) -> Option<Anchor> {
        [None, Some(Anchor::Utc), Some(Anchor::Local), Some(Anchor::Yearless)][usize::from(self.0 >> 3 & 3)]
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

pub struct Chunk {
    pub(super) place: Place,
    /// Where each record starts, and then where the last one ends.
    pub(super) starts: Box<[u32]>,
    /// As logged. A yearless time counts on through New Year.
    pub(super) times: Box<[Nanos]>,
    pub(super) tags: Box<[Tag]>,
    /// The records that do not start one line after the record before them, with their lines.
    pub(super) line_jumps: Box<[(u32, u32)]>,
    pub(super) lines_before: u32,
    /// The earliest and the latest time of each [`Anchor`].
    pub(super) extents: [Option<(Nanos, Nanos)>; 3],
    pub(super) evidence: Evidence,
    pub(super) facts: OnceLock<Facts>,
    pub(super) read_fault: OnceLock<String>,
    /// A search made while loading found that no record here can match.
    pub is_ruled_out: bool,
}

impl Chunk {
    pub fn len(&self) -> usize {
        self.tags.len()
    }

    pub fn tags(&self) -> &[Tag] {
        &self.tags
    }

    pub fn has_level_from(&self, level: Level) -> bool {
        self.evidence.levels[level as usize + 1..].iter().any(|&count| count > 0)
    }

    /// For a chunk whose lines were counted from its own start.
    pub fn set_lines_before(&mut self, lines: u32) {
        self.lines_before = lines;
    }

    pub fn line(&self, index: usize) -> u32 {
        let jump = self.line_jumps.partition_point(|&(at, _)| at as usize <= index);
        let (at, line) = self.line_jumps[jump.saturating_sub(1)];
        self.lines_before.saturating_add(line).saturating_add(index as u32 - at)
    }

    /// The facts, if they are there without reading the text.
    pub fn ready_facts(&self) -> Option<&Facts> {
        self.facts.get()
    }

    pub fn facts(&self) -> &Facts {
        self.facts.get_or_init(|| {
            let mut facts = FactsBuilder::default();
            self.each_entry(&Bits::all(self.len()), |_, entry| facts.add(&entry.facets()));
            facts.finish(self.len())
        })
    }

    /// Lends the text of a run of records. If it cannot be read, the fault is noted and there is no call.
    pub fn with_text<T>(&self, records: Range<usize>, read: impl FnOnce(&Text<'_>) -> T) -> Option<T> {
        thread_local!(static BUFFER: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) });
        const KEPT_CAPACITY: usize = 1 << 20;

        let (start, end) = (self.starts[records.start] as usize, self.starts[records.end] as usize);
        let mut buffer = BUFFER.take();
        let result = match self.place.slice(start as u64, end - start, &mut buffer) {
            Ok(bytes) => Some(read(&Text::new(self, bytes, start))),
            Err(error) => {
                self.read_fault.get_or_init(|| cause(&error));
                None
            }
        };
        if buffer.capacity() <= KEPT_CAPACITY {
            BUFFER.set(buffer);
        }
        result
    }

    /// Lends the text from the first to the last of some records.
    pub fn with_text_of<T>(&self, records: &Bits, read: impl FnOnce(&Text<'_>) -> T) -> Option<T> {
        self.with_text(records.iter().next()?..records.last()? + 1, read)
    }

    pub fn each_entry(&self, records: &Bits, mut visit: impl FnMut(usize, Entry<'_>)) {
        // One read costs about as much as copying this much.
        const READ_COST: u64 = 6 << 10;
        let mut visit_in = |text: &Text<'_>, index| visit(index, text.entry(index, &text.raw(index)));
        if (records.count() as u64) * READ_COST < self.place.length {
            records.iter().for_each(|index| _ = self.with_text(index..index + 1, |text| visit_in(text, index)));
        } else {
            self.with_text_of(records, |text| records.iter().for_each(|index| visit_in(text, index)));
        }
    }
}

/// The text of a run of a chunk's records.
pub struct Text<'a> {
    chunk: &'a Chunk,
    bytes: &'a [u8],
    /// Where `bytes` starts in the chunk.
    start: usize,
}

impl<'a> Text<'a> {
    fn new(chunk: &'a Chunk, bytes: &'a [u8], start: usize) -> Self {
        Self { chunk, bytes, start }
    }

    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// Where a record lies in [`Self::bytes`], with the white space after it.
    #[inline]
    pub fn range(&self, index: usize) -> Range<usize> {
        self.chunk.starts[index] as usize - self.start..self.chunk.starts[index + 1] as usize - self.start
    }

    /// The record that holds a position of [`Self::bytes`].
    pub fn record_at(&self, position: usize) -> usize {
        self.chunk.starts.partition_point(|&start| start as usize <= self.start + position) - 1
    }

    #[inline]
    pub fn raw_bytes(&self, index: usize) -> &'a [u8] {
        self.bytes[self.range(index)].trim_ascii_end()
    }

    #[inline]
    pub fn raw(&self, index: usize) -> Cow<'a, str> {
        lossy(self.raw_bytes(index))
    }

    #[inline]
    pub fn entry<'raw>(&self, index: usize, raw: &'raw str) -> Entry<'raw> {
        Entry::read(raw, self.chunk.tags[index].format(), self.chunk.tags[index].level())
    }
}
