//! The stream's fast path, for as long as it holds one log whose lines are all alike.
//!
//! The reading thread only cuts the text in front of header lines. Workers unwrap, spool and index
//! the blocks. The first block that holds any other line is handed back with all that follows it.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::io::{self, Read};

use crossbeam_channel::Receiver;
use memchr::{memchr_iter, memrchr, memrchr_iter};
use rayon::Scope;

use super::assembler;
use super::direct::{self, Indexed};
use super::shared::Shared;
use crate::model::{Mark, Slot};
use crate::parse::Format;
use crate::parse::unwrap::{Steady, needs_cleaning};
use crate::source::sniff::fill;
use crate::time::Stamps;

/// How many blocks may be under way for each worker.
const BLOCKS_AHEAD: usize = 3;

/// Where the last whole line of a text starts that surely starts a record. The first line does not
/// count.
pub fn last_header(steady: Steady, text: &[u8]) -> Option<usize> {
    let mut stamps = Stamps::default();
    let mut end = memrchr(b'\n', text)?;
    for previous in memrchr_iter(b'\n', &text[..end]) {
        let line = &text[previous + 1..end];
        let is_header = |(_, own)| Format::is_header(own);
        if !needs_cleaning(line) && steady.peel(line, &mut stamps).is_some_and(is_header) {
            return Some(previous + 1);
        }
        end = previous;
    }
    None
}

/// Whole records as they were read, and their index unless a line was unlike the others.
struct Block {
    text: Vec<u8>,
    indexed: io::Result<Option<Indexed>>,
}

/// Where the blocks of a stream came to an end.
#[derive(Default)]
pub struct Stop {
    /// How many lines of the input come before `rest`.
    pub lines: u32,
    /// How many blocks were indexed.
    pub blocks: usize,
    /// What was read and not indexed. It starts with a header line.
    pub rest: Vec<u8>,
    /// The input has no more, perhaps because of `damage`.
    pub has_ended: bool,
    pub damage: Option<io::Error>,
}

/// Reads one stretch of a stream. Blocks reach the catalog in their order.
pub struct Blocks<'a> {
    shared: &'a Shared,
    slot: &'a Slot,
    steady: Steady,
    /// The oldest first.
    pending: VecDeque<Receiver<Block>>,
    /// The buffer of the last block that was indexed.
    spare: Vec<u8>,
    stop: Stop,
}

impl<'a> Blocks<'a> {
    /// `start` has been read already. It starts with a header line, after so many lines.
    pub fn new(
        shared: &'a Shared,
        slot: &'a Slot,
        steady: Steady,
        lines: u32,
        start: &[u8],
    ) -> Self {
        Self {
            shared,
            slot,
            steady,
            pending: VecDeque::new(),
            spare: Vec::new(),
            stop: Stop {
                lines,
                rest: start.to_vec(),
                ..Stop::default()
            },
        }
    }

    pub fn read(mut self, input: &mut dyn Read) -> io::Result<Stop> {
        if let Some(pool) = self.shared.pool() {
            let most_ahead = pool.current_num_threads() * BLOCKS_AHEAD;
            pool.in_place_scope(|scope| self.pump(scope, most_ahead, input))?;
        }
        Ok(self.stop)
    }

    fn pump(
        &mut self,
        scope: &Scope<'a>,
        most_ahead: usize,
        input: &mut dyn Read,
    ) -> io::Result<()> {
        let mut has_more = true;
        loop {
            // Little is risked until some blocks have proved alike.
            while has_more && self.pending.len() < most_ahead.min(self.stop.blocks + 1) {
                match self.next_text(input) {
                    Some(text) => self.submit(scope, text),
                    None => has_more = false,
                }
            }
            let Some(oldest) = self.pending.pop_front() else {
                return Ok(());
            };
            let Block { text, indexed } = oldest.recv().map_err(io::Error::other)?;
            match indexed? {
                Some(indexed) => self.accept(indexed),
                None => return self.hand_back(text),
            }
            self.spare = text;
        }
    }

    /// Gives nothing at the input's end, or where no header line comes for a whole block.
    fn next_text(&mut self, input: &mut dyn Read) -> Option<Vec<u8>> {
        let stop = &mut self.stop;
        let mut text = std::mem::take(&mut self.spare);
        let carried = stop.rest.len();
        text.resize(carried + self.shared.options.bulk_chunk_size(), 0);
        text[..carried].copy_from_slice(&stop.rest);
        let (length, damage) = fill(input, &mut text[carried..]);
        stop.has_ended = carried + length < text.len();
        stop.damage = damage;
        text.truncate(carried + length);
        let end = last_header(self.steady, &text).filter(|_| !stop.has_ended);
        stop.rest.clear();
        stop.rest.extend(text.drain(end.unwrap_or(0)..));
        end.map(|_| text)
    }

    fn submit(&mut self, scope: &Scope<'a>, text: Vec<u8>) {
        let (done, block) = crossbeam_channel::bounded(1);
        let shared = self.shared;
        let steady = self.steady;
        scope.spawn(move |_| {
            let indexed = match steady {
                Steady::Bare => index_bare(shared, &text),
                Steady::Stamped | Steady::Cri => index_wrapped(shared, steady, &text),
            };
            // Nobody waits for it once the spool has failed.
            let _ = done.send(Block { text, indexed });
        });
        self.pending.push_back(block);
    }

    fn accept(&mut self, Indexed { mut chunks, lines }: Indexed) {
        for chunk in &mut chunks {
            chunk.set_lines_before(self.stop.lines);
        }
        self.stop.lines = self.stop.lines.saturating_add(lines);
        self.stop.blocks += 1;
        self.shared
            .change(|catalog| catalog.add(self.slot, chunks, Vec::new()));
    }

    /// Puts a block's text, and that of all after it, in front of the rest.
    fn hand_back(&mut self, mut text: Vec<u8>) -> io::Result<()> {
        for later in self.pending.drain(..) {
            text.extend(later.recv().map_err(io::Error::other)?.text);
        }
        text.append(&mut self.stop.rest);
        self.stop.rest = text;
        Ok(())
    }
}

fn index_bare(shared: &Shared, text: &[u8]) -> io::Result<Option<Indexed>> {
    let Some(mut indexed) = direct::index_if_bare(shared, text) else {
        return Ok(None);
    };
    let place = shared.spool.keep(text)?;
    for chunk in &mut indexed.chunks {
        chunk.move_into(&place);
    }
    Ok(Some(indexed))
}

fn index_wrapped(shared: &Shared, steady: Steady, text: &[u8]) -> io::Result<Option<Indexed>> {
    thread_local!(static BUFFERS: RefCell<(Vec<u8>, Vec<Mark>)> = RefCell::default());
    if needs_cleaning(text) {
        return Ok(None);
    }
    BUFFERS.with_borrow_mut(|(unwrapped, marks)| {
        unwrapped.clear();
        marks.clear();
        let mut stamps = Stamps::default();
        let mut start = 0;
        for (end, line) in memchr_iter(b'\n', text).zip(1..) {
            let Some((stamp, own)) = steady.peel(&text[start..end], &mut stamps) else {
                return Ok(None);
            };
            marks.push(Mark {
                offset: unwrapped.len() as u32,
                line,
                stamp,
                level: None,
            });
            unwrapped.extend_from_slice(&text[end - own.len()..=end]);
            start = end + 1;
        }
        Ok(Some(Indexed {
            chunks: assembler::keep(shared, unwrapped, marks)?,
            lines: marks.len() as u32,
        }))
    })
}
