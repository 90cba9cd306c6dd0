//! Turning found records into chunks. Loading and following both come through here.

use std::sync::OnceLock;

use super::Bits;
use super::chunk::{Chunk, Tag, extents};
use super::evidence::{Basis, Evidence};
use super::times::Times;
use crate::parse::split::Found;
use crate::parse::{Format, Head, Level, trace};
use crate::source::Place;
use crate::text::lossy;
use crate::time::{MINUTE, Nanos, SECOND, Stamp, clock};

/// Records are numbered in sixteen bits.
const MOST_RECORDS: usize = u16::MAX as usize - 1;
/// Reading one record's neighbours should stay cheap.
const LONGEST_CHUNK: usize = 768 << 10;

/// Where a line of unwrapped text came from.
#[derive(Clone, Copy, Debug)]
pub struct Mark {
    pub offset: u32,
    pub line: u32,
    /// These two are its wrapper's.
    pub stamp: Option<Stamp>,
    pub level: Option<Level>,
}

/// The chunk that is being built. Each list has one item for each record, but `line_jumps`.
#[derive(Default)]
struct Columns {
    start: usize,
    starts: Vec<u32>,
    times: Vec<Nanos>,
    tags: Vec<Tag>,
    candidates: Vec<bool>,
    line_jumps: Vec<(u32, u32)>,
    last_line: u32,
    last_stamp: Option<Stamp>,
    evidence: Evidence,
    is_skimmed: bool,
}

/// Makes the chunks of one text from its records, which are added in order and without gaps.
pub struct Indexer<'a> {
    text: &'a [u8],
    place: &'a Place,
    marks: &'a [Mark],
    line_ends: u32,
    end: usize,
    columns: Columns,
    chunks: Vec<Chunk>,
}

impl<'a> Indexer<'a> {
    /// `place` holds `text`, whose first record starts at `from`. Without marks, lines count from
    /// there.
    pub fn new(text: &'a [u8], from: usize, place: &'a Place, marks: &'a [Mark]) -> Self {
        Self {
            text,
            place,
            marks,
            line_ends: 0,
            end: from,
            columns: Columns::starting_at(from, text.len() - from),
            chunks: Vec::new(),
        }
    }

    pub fn line_ends(&self) -> u32 {
        self.line_ends
    }

    /// `is_candidate` is what a search made while loading says of the record.
    #[inline(always)]
    pub fn add(&mut self, found: &Found<'_>, is_candidate: Option<bool>) {
        if self.columns.tags.len() == MOST_RECORDS
            || found.start - self.columns.start >= LONGEST_CHUNK
        {
            self.seal();
        }
        while self
            .marks
            .get(1)
            .is_some_and(|next| next.offset as usize <= found.start)
        {
            self.marks = &self.marks[1..];
        }
        let head = &found.head;
        let mark = self.marks.first();
        let columns = &mut self.columns;
        let record = self.text[found.start..found.end].trim_ascii_end();

        let line = mark.map_or(self.line_ends + 1, |mark| mark.line);
        if columns.tags.is_empty() || line != columns.last_line.wrapping_add(1) {
            columns.line_jumps.push((columns.tags.len() as u32, line));
        }
        columns.last_line = line;
        self.line_ends += found.line_ends;
        self.end = found.end;

        let wrapper = mark.and_then(|mark| mark.stamp);
        let logged = match (head.stamp, wrapper) {
            (Some(own), Some(wrapper)) => Some(refined(own, wrapper, head, record)),
            (own, wrapper) => own.or(wrapper),
        };
        let mut own = logged;
        if let Some(stamp) = &mut own {
            *stamp = columns.evidence.observe(*stamp, wrapper);
        }
        columns.last_stamp = own.or(columns.last_stamp);
        let tag = Tag::new(
            head.format,
            head.level.or_else(|| mark?.level),
            columns.last_stamp.map(|stamp| stamp.anchor),
            own.is_none(),
        );
        columns.starts.push((found.start - columns.start) as u32);
        columns
            .times
            .push(columns.last_stamp.map_or(0, |stamp| stamp.nanos));
        columns.tags.push(tag);
        if let Some(is_candidate) = is_candidate {
            columns.candidates.push(is_candidate);
        }

        let evidence = &mut columns.evidence;
        evidence.levels[tag.rank()] += 1;
        evidence.formats[head.format as usize] += 1;
        evidence.cut_records += u32::from(found.is_cut);
        evidence.components.observe(head, record);
        if head.format == Format::Klog
            && let Some(stamp) = own
            && let Some(body) = record.get(head.body..)
            && body.starts_with(b"Trace[")
            && evidence.wants_year_from(Basis::TraceHeader)
            && let Some(started) = trace::root(trace::first_line(&lossy(body))).started
        {
            evidence.note_year(Basis::TraceHeader, stamp, started);
        }
    }

    /// Adds, as one record that cannot match, text that was passed over without being parsed.
    pub fn add_skipped(&mut self, skipped: &Found<'_>) {
        self.add(skipped, Some(false));
        self.columns.is_skimmed = true;
    }

    pub fn finish(mut self) -> Vec<Chunk> {
        self.seal();
        self.chunks
    }

    fn seal(&mut self) {
        let mut columns = std::mem::replace(&mut self.columns, Columns::starting_at(self.end, 0));
        if columns.tags.is_empty() {
            return;
        }
        columns.starts.push((self.end - columns.start) as u32);
        // Copied to fit: shrinking in place would leave holes all over the heap.
        self.chunks.push(Chunk {
            place: self
                .place
                .part(columns.start as u64, (self.end - columns.start) as u64),
            starts: columns.starts.as_slice().into(),
            times: Times::new(&columns.times),
            tags: columns.tags.as_slice().into(),
            line_jumps: columns.line_jumps.as_slice().into(),
            lines_before: 0,
            extents: extents(&columns.times, &columns.tags),
            evidence: columns.evidence,
            is_skimmed: columns.is_skimmed,
            facts: OnceLock::new(),
            read_fault: OnceLock::new(),
            candidates: (!columns.candidates.is_empty())
                .then(|| Bits::from_column(&columns.candidates, |&passes| passes)),
        });
    }
}

/// Gives a time that was logged in whole seconds the fraction of its wrapper's, which keeps the
/// record after those that came before it.
#[inline]
fn refined(own: Stamp, wrapper: Stamp, head: &Head<'_>, record: &[u8]) -> Stamp {
    if head.format == Format::Klog || own.nanos % SECOND != 0 {
        return own;
    }
    // Zones differ by quarters of an hour, and years by whole days.
    let delay = (wrapper.nanos - own.nanos).rem_euclid(15 * MINUTE);
    if delay >= 2 * SECOND || wrapper.nanos % SECOND == 0 || has_a_fraction(record) {
        return own;
    }
    Stamp {
        // A line can reach its wrapper just after the second has turned.
        nanos: own.nanos + delay.min(SECOND - 1),
        ..own
    }
}

/// Whether the first clock in a record goes on past its seconds, even if only with zeros.
fn has_a_fraction(record: &[u8]) -> bool {
    let start = &record[..record.len().min(200)];
    let first = (0..start.len()).find_map(|at| clock(&start[at..]));
    first.is_some_and(|(_, length)| length > "00:00:00".len())
}

impl Columns {
    fn starting_at(start: usize, bytes: usize) -> Self {
        let records = bytes.min(LONGEST_CHUNK) / 96;
        Self {
            start,
            starts: Vec::with_capacity(records),
            times: Vec::with_capacity(records),
            tags: Vec::with_capacity(records),
            ..Self::default()
        }
    }
}
