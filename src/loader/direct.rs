//! The fast path: a file of bare UTF-8 records is indexed where it lies, in parallel.
//!
//! Each worker guesses where its first record starts. The guesses are then checked in order, and a
//! wrong one is read again. At the first sign of a wrapper, or of anything to clean, the rest is
//! left to the stream path.

use std::cell::RefCell;
use std::io;

use rayon::prelude::*;
use wide::u8x16;

use super::prefilter::Candidates;
use super::shared::Shared;
use crate::bytes::{is, is_unprintable, position};
use crate::model::{Chunk, Indexer, Naming};
use crate::parse::Format;
use crate::parse::split::{Found, LONGEST_RECORD, LOOKAHEAD, Records, guess_start};
use crate::parse::unwrap::{may_be_wrapped, may_hold_split_lines, needs_cleaning};
use crate::source::Place;

/// Batches grow from one chunk, so that the first records show at once.
const LARGEST_BATCH: u64 = 64;
/// What is read past a chunk's end to finish its last record.
const SHORT_OVERLAP: usize = 2 << 10;
/// The same, once that has proved too little.
const LONG_OVERLAP: usize = LOOKAHEAD + (8 << 10);
/// A larger buffer is not kept for the next stretch.
const LARGEST_KEPT_BUFFER: usize = 1 << 20;

/// How far the direct path came.
#[derive(Clone, Copy, Default)]
pub struct Reached {
    pub offset: u64,
    pub lines: u32,
    pub has_seen_a_head: bool,
}

/// The part of a file that one worker indexes: the records that start from `from`, before `limit`.
#[derive(Clone, Copy)]
struct Share {
    from: u64,
    limit: u64,
    /// A record is known to start at `from`.
    is_at_a_record: bool,
    overlap: usize,
}

/// Whole records that follow each other, indexed.
struct Stretch {
    start: u64,
    end: u64,
    line_ends: u32,
    chunks: Vec<Chunk>,
    has_a_head: bool,
    /// Nothing in it is wrapped or needs cleaning. If not, it is incomplete and of no use.
    is_bare: bool,
    /// The overlap was too short.
    needed_more: bool,
}

/// Reads from the start of the file for as long as its records are bare.
pub fn read(shared: &Shared, naming: &Naming, place: &Place, start: &[u8]) -> io::Result<Reached> {
    let blank = &start[..start.len() - start.trim_ascii_start().len()];
    if start.starts_with("\u{feff}".as_bytes()) || blank.len() == start.len() {
        return Ok(Reached::default());
    }
    let mut reader = Reader {
        shared,
        place,
        reached: Reached {
            offset: memchr::memrchr(b'\n', blank).map_or(0, |last| last as u64 + 1),
            lines: memchr::memchr_iter(b'\n', blank).count() as u32,
            has_seen_a_head: false,
        },
        overlap: SHORT_OVERLAP,
        is_bare: true,
    };
    let mut batch = 1;
    while reader.is_bare && reader.reached.offset < place.length {
        let from = reader.reached.offset;
        let chunks = reader.read_batch(batch)?;
        if !chunks.is_empty() {
            let slot = shared.slot(naming)?;
            shared.advance(reader.reached.offset - from);
            shared.change(|catalog| catalog.add(&slot, chunks, Vec::new()));
        }
        batch = LARGEST_BATCH.min(batch * 4);
    }
    Ok(reader.reached)
}

/// Goes through one file. Everything before `reached` is bare and indexed.
struct Reader<'a> {
    shared: &'a Shared,
    place: &'a Place,
    reached: Reached,
    overlap: usize,
    is_bare: bool,
}

impl Reader<'_> {
    /// Indexes up to so many chunks' worth of text, and moves on over what is bare.
    fn read_batch(&mut self, count: u64) -> io::Result<Vec<Chunk>> {
        let shares = self.next_shares(count);
        let attempt = |share: &Share| self.stretch(*share);
        let attempts: Vec<_> = match shares.len() {
            1 => shares.iter().map(attempt).collect(),
            _ => self
                .shared
                .in_pool(|| shares.par_iter().map(attempt).collect()),
        };
        let mut chunks = Vec::new();
        for (share, attempt) in shares.into_iter().zip(attempts) {
            if self.reached.offset >= share.limit {
                continue;
            }
            let stretch = match attempt?.filter(|guess| guess.start == self.reached.offset) {
                Some(right) => Some(right),
                None => self.stretch(Share {
                    from: self.reached.offset,
                    is_at_a_record: true,
                    overlap: self.overlap,
                    ..share
                })?,
            };
            let Some(stretch) = stretch.filter(|stretch| stretch.is_bare) else {
                self.is_bare = false;
                break;
            };
            self.accept(stretch, &mut chunks);
        }
        Ok(chunks)
    }

    fn next_shares(&self, count: u64) -> Vec<Share> {
        let size = self.shared.options.bulk_chunk_size();
        let starts = (self.reached.offset..self.place.length).step_by(size);
        let share = |from: u64| Share {
            from,
            limit: self.place.length.min(from + size as u64),
            is_at_a_record: from == self.reached.offset,
            overlap: self.overlap,
        };
        starts.take(count as usize).map(share).collect()
    }

    fn accept(&mut self, stretch: Stretch, chunks: &mut Vec<Chunk>) {
        for mut chunk in stretch.chunks {
            chunk.set_lines_before(self.reached.lines);
            chunks.push(chunk);
        }
        self.reached.offset = stretch.end;
        self.reached.lines = self.reached.lines.saturating_add(stretch.line_ends);
        self.reached.has_seen_a_head |= stretch.has_a_head;
        if stretch.needed_more {
            self.overlap = LONG_OVERLAP;
        }
    }

    /// Gives nothing if no start can be guessed.
    fn stretch(&self, share: Share) -> io::Result<Option<Stretch>> {
        thread_local!(static BUFFER: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) });
        // A guess needs the byte before it, to see whether a line starts there.
        let base = share.from - u64::from(!share.is_at_a_record);
        let limit = (share.limit - base) as usize;
        let rest = self.place.part(base, self.place.length - base);
        let mut buffer = BUFFER.take();
        let mut overlap = share.overlap;
        let stretch = loop {
            let length = rest.length.min((limit + overlap) as u64) as usize;
            let text = rest.slice(0, length, &mut buffer)?;
            let start = if share.is_at_a_record {
                Some(0)
            } else {
                guess_start(text, 1, limit)
            };
            let Some(start) = start else {
                break None;
            };
            if let Some(mut stretch) = index(self.shared, &rest, text, start, limit) {
                stretch.start += base;
                stretch.end += base;
                stretch.needed_more = overlap > share.overlap;
                break Some(stretch);
            }
            // A guess inside a huge record would be read to that record's end, by every worker.
            if !share.is_at_a_record && overlap >= LONG_OVERLAP {
                break None;
            }
            overlap = (overlap * 4).clamp(LONG_OVERLAP, overlap + LONGEST_RECORD + (1 << 20));
        };
        if buffer.len() < LARGEST_KEPT_BUFFER {
            BUFFER.set(buffer);
        }
        Ok(stretch)
    }
}

/// The index of some whole lines, which are counted from the first of them.
pub struct Indexed {
    pub chunks: Vec<Chunk>,
    pub lines: u32,
}

/// Indexes whole records that have yet to be kept, so its chunks must be moved to their place.
pub fn index_if_bare(shared: &Shared, text: &[u8]) -> Option<Indexed> {
    let nowhere = Place {
        length: text.len() as u64,
        ..Place::in_memory(Vec::new())
    };
    let stretch = index(shared, &nowhere, text, 0, text.len())?;
    stretch.is_bare.then_some(Indexed {
        chunks: stretch.chunks,
        lines: stretch.line_ends,
    })
}

/// `text` is the start of `place`. Gives nothing if the last record may run on past it.
fn index(
    shared: &Shared,
    place: &Place,
    text: &[u8],
    start: usize,
    limit: usize,
) -> Option<Stretch> {
    let prefilter = shared.options.prefilter.as_ref();
    // What is skipped is not looked at for wrappers, and a search cannot find text that one split.
    let may_skip = prefilter.is_some_and(|prefilter| prefilter.skims)
        && !may_hold_split_lines(&text[start..limit]);
    let mut candidates = Candidates::new(prefilter, text, start);
    let mut indexer = Indexer::new(text, start, place, &[]);
    let mut records = Records::new(text, start);
    let mut end = start;
    let mut has_a_head = false;
    let mut is_bare = !needs_cleaning(&text[start..limit]);
    while is_bare && end < limit {
        if may_skip
            && has_a_head
            && let Some(skipped) = candidates.skip(&mut records, limit - 1)
        {
            indexer.add_skipped(&skipped);
        }
        let found = records.next()?;
        is_bare = !may_hold_a_wrapper(&found, text);
        has_a_head |= found.head.stamp.is_some();
        indexer.add(&found, candidates.passes(&found));
        end = found.end;
    }
    let is_all = text.len() as u64 == place.length;
    if is_bare && !is_all && !records.is_settled() {
        return None;
    }
    Some(Stretch {
        start: start as u64,
        end: end as u64,
        line_ends: indexer.line_ends(),
        chunks: indexer.finish(),
        has_a_head,
        is_bare: is_bare && !needs_cleaning(&text[limit..end]),
        needed_more: false,
    })
}

#[inline]
fn may_hold_a_wrapper(found: &Found<'_>, text: &[u8]) -> bool {
    let is_one_line =
        found.line_ends == 0 || (found.line_ends == 1 && text[found.end - 1] == b'\n');
    if is_one_line && found.head.is_surely_bare() {
        return false;
    }
    has_a_line_that_may_be_wrapped(found, text)
}

fn has_a_line_that_may_be_wrapped(found: &Found<'_>, text: &[u8]) -> bool {
    // Wrappers are told by how a line starts, except the JSON ones, which are never this long.
    const LOOKED_AT: usize = 1 << 20;
    // Plain text that a head follows on its line may be that head's wrapper.
    let is_prefix = found.head.format == Format::Plain && found.line_ends == 0;
    let end = if is_prefix {
        text.len().min(found.end + LOOKAHEAD)
    } else {
        found.end
    };
    let is_sure = found.head.is_surely_bare();
    let is_own = |line: &[u8]| {
        let is_indented = line.first().is_none_or(u8::is_ascii_whitespace);
        let is_a_check = matches!(line, [b'[', b'+' | b'-', b']', ..]);
        let is_a_step = line.starts_with(b"Trace[");
        is_sure && (is_indented || is_a_check || is_a_step || is_a_functions_name(line))
    };
    let record = &text[found.start..end];
    let mut start = 0;
    for end in memchr::memchr_iter(b'\n', record).chain([record.len()]) {
        let line = &record[start..end.min(start + LOOKED_AT)];
        let is_known = line.is_empty() || (start == 0 && is_sure) || is_own(line);
        if !is_known && may_be_wrapped(line) {
            return true;
        }
        start = end + 1;
    }
    false
}

/// As in a stack. Every wrapper sets its parts off with one of these marks.
fn is_a_functions_name(line: &[u8]) -> bool {
    let marks = |[block]: [u8x16; 1]| {
        let separators = b" :,;|\"".map(|mark| is(block, mark));
        separators
            .into_iter()
            .fold(is_unprintable(block), |any, one| any | one)
    };
    line.first().is_some_and(u8::is_ascii_lowercase) && position(line, 0, [0], marks).is_none()
}
