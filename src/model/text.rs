//! Reading a chunk's text again, and the facts that come from it.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell, RefCell};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use super::facts::{Facts, FactsBuilder};
use super::repeats::Repeats;
use super::{Bits, Chunk};
use crate::kube::lookalikes::{Lookalikes, Place};
use crate::kube::{Facets, Kinds};
use crate::parse::Entry;
use crate::source::cause;
use crate::text::lossy;

impl Chunk {
    /// The first call reads the chunk's text.
    pub fn facts(&self) -> &Facts {
        self.facts.get_or_init(|| self.read_facts())
    }

    /// Reads the facts from the chunk's whole text, and shows each record on the way. Returns
    /// whether it did, which it does not if they were there already.
    pub fn classify(&self, text: &Text<'_>, visit: impl FnMut(usize, Classified<'_, '_>)) -> bool {
        let mut is_first = false;
        self.facts.get_or_init(|| {
            is_first = true;
            text.facts(visit)
        });
        is_first
    }

    fn read_facts(&self) -> Facts {
        self.with_text(0..self.len(), |text| text.facts(|_, _| ()))
            .unwrap_or_else(|| FactsBuilder::default().finish(self.len()))
    }

    /// Lends the text of a run of records. If it cannot be read, the fault is noted and there is
    /// no call.
    pub fn with_text<T>(
        &self,
        records: Range<usize>,
        read: impl FnOnce(&Text<'_>) -> T,
    ) -> Option<T> {
        self.lend(records.clone(), std::iter::once(records), read)
    }

    /// Lends the text of some records. The bytes between them mean nothing.
    pub fn with_text_of<T>(&self, records: &Bits, read: impl FnOnce(&Text<'_>) -> T) -> Option<T> {
        // One read costs about as much as copying this much.
        const READ_COST: u32 = 6 << 10;
        let all = records.iter().next()?..records.last()? + 1;
        if records.count() * 256 > self.place.length as usize {
            return self.with_text(all, read);
        }
        let mut runs: Vec<Range<usize>> = Vec::new();
        for index in records.iter() {
            match runs.last_mut() {
                Some(run) if self.starts[index] - self.starts[run.end] < READ_COST => {
                    run.end = index + 1
                }
                _ => runs.push(index..index + 1),
            }
        }
        self.lend(all, runs.into_iter(), read)
    }

    /// Lends a buffer that spans `all`, in which only `runs` have been read.
    fn lend<T>(
        &self,
        all: Range<usize>,
        mut runs: impl Iterator<Item = Range<usize>>,
        read: impl FnOnce(&Text<'_>) -> T,
    ) -> Option<T> {
        thread_local!(static BUFFER: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) });
        const KEPT_CAPACITY: usize = 1 << 20;

        let start = self.starts[all.start] as usize;
        let length = self.starts[all.end] as usize - start;
        let mut buffer = BUFFER.take();
        buffer.resize(buffer.len().max(length), 0);
        let filled = runs.try_for_each(|run| {
            let from = self.starts[run.start] as usize;
            let to = self.starts[run.end] as usize;
            let target = &mut buffer[from - start..to - start];
            self.place
                .store
                .read_exact_at(target, self.place.offset + from as u64)
        });
        let result = match filled {
            Ok(()) => Some(read(&Text {
                chunk: self,
                bytes: &buffer[..length],
                start,
                repeats: OnceCell::new(),
                lookalikes: OnceCell::new(),
            })),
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

    /// Visits some records with their indices, parsed.
    pub fn each_entry(&self, records: &Bits, visit: impl FnMut(usize, &mut Entry<'_>)) {
        self.with_text_of(records, |text| text.each_entry(records, visit));
    }
}

/// The text of a run of a chunk's records.
pub struct Text<'a> {
    chunk: &'a Chunk,
    bytes: &'a [u8],
    /// Where `bytes` starts in the chunk.
    start: usize,
    repeats: OnceCell<Repeats>,
    lookalikes: OnceCell<Likeness>,
}

/// A chunk's lookalikes.
struct Likeness {
    groups: Repeats,
    models: Vec<Modelled>,
}

/// The first record of some lookalikes that have a model, which other chunks share.
pub struct Modelled {
    pub index: usize,
    /// The record that the model was made from.
    pub model: Place,
}

/// A record whose facts have just been found.
pub enum Classified<'a, 'raw> {
    Read(&'a Entry<'raw>, &'a Facets<'a>),
    /// A lookalike, whose entry is still blank.
    Alike(&'a mut Entry<'raw>, &'a Facets<'a>),
    Repeat(Repeat<'a>),
}

/// A record that took its facts from an earlier one, and so was not parsed.
pub struct Repeat<'a> {
    pub original: usize,
    pub kinds: Kinds,
    facts: &'a FactsBuilder,
}

impl Classified<'_, '_> {
    #[inline]
    pub fn kinds(&self) -> Kinds {
        match self {
            Self::Read(_, facets) | Self::Alike(_, facets) => facets.kinds,
            Self::Repeat(repeat) => repeat.kinds,
        }
    }
}

impl Repeat<'_> {
    pub fn facets(&self) -> Facets<'_> {
        self.facts.facets(self.original)
    }
}

impl<'a> Text<'a> {
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// Where a record lies in [`Self::bytes`], with the white space after it.
    #[inline]
    pub fn range(&self, index: usize) -> Range<usize> {
        let start = self.chunk.starts[index] as usize;
        let end = self.chunk.starts[index + 1] as usize;
        start - self.start..end - self.start
    }

    /// The record that holds a position of [`Self::bytes`].
    pub fn record_at(&self, position: usize) -> usize {
        let offset = self.start + position;
        let starts = &self.chunk.starts;
        starts.partition_point(|&start| start as usize <= offset) - 1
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
        let tag = self.chunk.tags[index];
        Entry::read(raw, tag.format(), tag.level())
    }

    /// Only for the text of a whole chunk.
    pub fn repeats(&self) -> &Repeats {
        let find = || Repeats::find(&self.chunk.tags, self.bytes, |index| self.range(index));
        self.repeats.get_or_init(find)
    }

    /// The repeats, and where this text's facts have just been read, its lookalikes as repeats too.
    pub fn lookalikes(&self) -> &Repeats {
        let known = self.lookalikes.get();
        known.map_or_else(|| self.repeats(), |known| &known.groups)
    }

    /// Some originals of [`Self::lookalikes`].
    pub fn models(&self) -> &[Modelled] {
        self.lookalikes.get().map_or(&[], |known| &known.models)
    }

    /// That of a record's lookalikes, if they have one.
    pub fn model(&self, index: usize) -> Option<Place> {
        let first = self.lookalikes().original(index);
        let at = self.models().binary_search_by_key(&first, |one| one.index);
        Some(self.models()[at.ok()?].model)
    }

    /// All of it if it is valid, or else none. One check of the whole is far quicker than one a
    /// record.
    fn valid(&self) -> &'a str {
        simdutf8::basic::from_utf8(self.bytes).unwrap_or_default()
    }

    #[inline(always)]
    fn with_blank_entry(&self, valid: &str, index: usize, visit: impl FnOnce(&mut Entry<'_>)) {
        let raw = match valid.get(self.range(index)) {
            Some(raw) => Cow::Borrowed(raw.trim_ascii_end()),
            None => self.raw(index),
        };
        let tag = self.chunk.tags[index];
        visit(&mut Entry::blank(&raw, tag.format(), tag.level()));
    }

    fn each_entry(&self, records: &Bits, mut visit: impl FnMut(usize, &mut Entry<'_>)) {
        let is_dense = records.count() * 2 > self.chunk.len();
        let valid = if is_dense { self.valid() } else { "" };
        for index in records.iter() {
            self.with_blank_entry(valid, index, |entry| {
                entry.fill();
                visit(index, entry);
            });
        }
    }

    fn facts(&self, mut visit: impl FnMut(usize, Classified<'_, '_>)) -> Facts {
        thread_local!(static LOOKALIKES: Cell<Lookalikes> = Cell::default());
        static CHUNKS: AtomicU64 = AtomicU64::new(0);
        let chunk = CHUNKS.fetch_add(1, Ordering::Relaxed);
        let mut lookalikes = LOOKALIKES.take();
        let mut firsts = Vec::from_iter(0..self.chunk.len() as u16);
        let mut models = Vec::new();
        let mut facts = FactsBuilder::with_capacity(self.chunk.len());
        let valid = self.valid();
        let repeats = self.repeats();
        for index in 0..self.chunk.len() {
            let original = repeats.original(index);
            if original < index {
                firsts[index] = firsts[original];
                let repeat = Repeat {
                    original,
                    kinds: facts.repeat(original),
                    facts: &facts,
                };
                visit(index, Classified::Repeat(repeat));
                continue;
            }
            self.with_blank_entry(valid, index, |entry| {
                let place = Place { chunk, index };
                if repeats.may_repeat(index)
                    && let Some(alike) = lookalikes.find(entry, place)
                {
                    firsts[index] = alike.first as u16;
                    if alike.first == index {
                        let model = alike.model;
                        models.push(Modelled { index, model });
                    }
                    facts.add(&alike.facets);
                    return visit(index, Classified::Alike(entry, &alike.facets));
                }
                entry.fill();
                let facets = entry.facets();
                if lookalikes.note(entry, &facets, place) {
                    let model = place;
                    models.push(Modelled { index, model });
                }
                facts.add(&facets);
                if !facets.kinds.contains(Kinds::SLOW) {
                    facts.add_aliases(entry);
                }
                visit(index, Classified::Read(entry, &facets));
            });
        }
        if !models.is_empty() {
            self.lookalikes.get_or_init(|| Likeness {
                groups: Repeats::new(firsts.into()),
                models,
            });
        }
        LOOKALIKES.set(lookalikes);
        facts.finish(self.chunk.len())
    }
}
