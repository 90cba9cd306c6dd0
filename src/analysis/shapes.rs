//! The shape of every record, kept as a hash so that any number of shapes can be counted exactly.
//!
//! No shape's text is kept. The few that are shown are read again from one of their records.

use std::sync::Arc;

use foldhash::HashMap;
use rayon::prelude::*;

use super::Scope;
use super::scan::{Collector, Visited};
use crate::kube::Kinds;
use crate::kube::shape::Shape;
use crate::model::{Bits, Cancelled, Numbers, Part, Repeat};
use crate::parse::Level;
use crate::text::head;

/// How many shapes of one level are listed one by one.
pub const MOST_LISTED: usize = 5000;
const LONGEST_SHOWN: usize = 600;
/// The number of no shape, for a record that can no longer be read.
const UNREAD: u16 = u16::MAX;

/// One shape at one level. Those of one message sort together, the gravest last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ShapeKey(u64);

impl ShapeKey {
    const LEVEL_BITS: u32 = 3;

    pub(super) fn new(shape: &Shape, level: Option<Level>) -> Self {
        let rank = level.map_or(0, |level| level as u64 + 1);
        Self(shape.key(None) << Self::LEVEL_BITS | rank)
    }

    /// The same at any level.
    pub(super) fn message(self) -> u64 {
        self.0 >> Self::LEVEL_BITS
    }

    pub(super) fn level(self) -> Option<Level> {
        let rank = self.0 % (1 << Self::LEVEL_BITS);
        Level::ALL.get((rank as usize).checked_sub(1)?).copied()
    }
}

/// Collects a [`PartShapes`] from each part.
pub(super) struct Shapes;

/// The shapes of one part's records.
pub(super) struct PartShapes {
    /// Each once.
    pub keys: Box<[ShapeKey]>,
    /// Each record's place in `keys`.
    numbers: Numbers,
}

impl PartShapes {
    /// The place in `keys` of a record's shape, unless it could not be read.
    #[inline]
    pub fn number(&self, index: usize) -> Option<usize> {
        let number = self.numbers.get(index)?;
        (number != UNREAD).then_some(number.into())
    }

    #[inline]
    pub fn key(&self, index: usize) -> Option<ShapeKey> {
        self.number(index).map(|number| self.keys[number])
    }

    /// The records whose shape passes a test.
    pub fn matching(&self, test: impl Fn(ShapeKey) -> bool) -> Bits {
        let passes: Vec<bool> = self.keys.iter().map(|&key| test(key)).collect();
        Bits::all(self.numbers.len())
            .filtered(|index| self.number(index).is_some_and(|number| passes[number]))
    }
}

/// A [`PartShapes`] in the making.
#[derive(Default)]
pub(super) struct Draft {
    keys: Vec<ShapeKey>,
    numbers: Vec<u16>,
    known: HashMap<ShapeKey, u16>,
    shape: Shape,
}

impl Draft {
    fn set(&mut self, index: usize, number: u16) {
        self.numbers.resize(index, UNREAD);
        self.numbers.push(number);
    }

    fn number(&mut self, record: &Visited<'_, '_>) -> u16 {
        self.shape.read(record.entry, record.facets.cluster);
        let key = ShapeKey::new(&self.shape, record.entry.level);
        *self.known.entry(key).or_insert_with(|| {
            self.keys.push(key);
            self.keys.len() as u16 - 1
        })
    }
}

impl Collector for Shapes {
    type Draft = Draft;
    type Output = PartShapes;

    const VISITS: Option<Kinds> = Some(Kinds::empty());

    fn visit(&self, draft: &mut Draft, record: &Visited<'_, '_>) {
        let number = draft.number(record);
        draft.set(record.index, number);
    }

    fn copy(&self, draft: &mut Draft, index: usize, repeat: &Repeat<'_>) -> bool {
        draft.set(index, draft.numbers[repeat.original]);
        true
    }

    fn finish(&self, mut draft: Draft, part: &Part) -> PartShapes {
        draft.numbers.resize(part.len(), UNREAD);
        PartShapes {
            keys: draft.keys.as_slice().into(),
            numbers: Numbers::new(&draft.numbers),
        }
    }
}

/// A shape, and how many selected records have it. There is at least one.
#[derive(Clone, Copy, Debug)]
pub(super) struct Counted {
    pub key: ShapeKey,
    pub records: u32,
    /// The place in the snapshot of a part that has it.
    part: u32,
}

/// Every shape of the selected records, in the order of their keys.
pub(super) fn count(scope: &Scope) -> Result<Vec<Counted>, Cancelled> {
    count_some(scope, |_| true)
}

/// The same a share at a time, which takes less memory where nearly every record has its own.
pub(super) fn count_in_rounds(
    scope: &Scope,
    mut take: impl FnMut(Vec<Counted>),
) -> Result<(), Cancelled> {
    const SHAPES_AT_ONCE: usize = if cfg!(test) { 1000 } else { 250_000 };
    const MOST_ROUNDS: usize = 4;

    let by_part = scope.collect_all(&scope.analyst.shapes)?;
    let rounds = most_shapes(&by_part)
        .div_ceil(SHAPES_AT_ONCE)
        .min(MOST_ROUNDS) as u64;
    for round in 0..rounds {
        take(count_some(scope, |key| key.message() % rounds == round)?);
    }
    Ok(())
}

/// As if no two parts shared one.
fn most_shapes(by_part: &[Arc<PartShapes>]) -> usize {
    by_part.iter().map(|shapes| shapes.keys.len()).sum()
}

fn count_some(scope: &Scope, is_due: impl Fn(ShapeKey) -> bool) -> Result<Vec<Counted>, Cancelled> {
    const SMALLEST_BATCH: usize = 1 << 14;

    let by_part = scope.collect_all(&scope.analyst.shapes)?;
    // Room that is never filled costs no memory, while growing would leave holes in the heap.
    let mut all = Vec::with_capacity(most_shapes(&by_part));
    let mut distinct = 0;
    for ((shapes, picked), part) in by_part.iter().zip(&scope.selection.parts).zip(0..) {
        scope.cancel.check()?;
        let mut counts = vec![0; shapes.keys.len()];
        for number in picked.bits.iter().filter_map(|index| shapes.number(index)) {
            counts[number] += 1;
        }
        for (&key, records) in shapes.keys.iter().zip(counts) {
            if records > 0 && is_due(key) {
                all.push(Counted { key, records, part });
            }
        }
        if all.len() > 2 * distinct + SMALLEST_BATCH {
            sum_up(&mut all);
            distinct = all.len();
        }
    }
    sum_up(&mut all);
    Ok(all)
}

fn sum_up(all: &mut Vec<Counted>) {
    all.sort_unstable_by_key(|shape| (shape.key, shape.part));
    all.dedup_by(|later, first| {
        let is_same = later.key == first.key;
        if is_same {
            first.records = first.records.saturating_add(later.records);
        }
        is_same
    });
}

/// A shape as it is shown.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ShapeText {
    pub text: Arc<str>,
    /// What `pattern=` takes.
    pub id: Arc<str>,
}

/// The texts of some of a scope's shapes. One whose record can no longer be read has none, and
/// that is reported as its source's failure.
pub(super) fn texts(
    scope: &Scope,
    mut wanted: Vec<Counted>,
) -> Result<HashMap<ShapeKey, ShapeText>, Cancelled> {
    let by_part = scope.collect_all(&scope.analyst.shapes)?;
    wanted.sort_unstable_by_key(|shape| (shape.part, shape.key));
    let read = |wanted: &[Counted]| {
        scope.cancel.check()?;
        let place = wanted[0].part as usize;
        let part = &scope.snapshot.parts[place];
        Ok(read_texts(part, &by_part[place], wanted))
    };
    let texts: Vec<_> = wanted
        .par_chunk_by(|one, next| one.part == next.part)
        .map(read)
        .collect::<Result<_, _>>()?;
    Ok(texts.into_iter().flatten().collect())
}

/// `wanted` is in the order of its keys.
fn read_texts(part: &Part, shapes: &PartShapes, wanted: &[Counted]) -> Vec<(ShapeKey, ShapeText)> {
    let is_wanted = |key: &ShapeKey| wanted.binary_search_by_key(key, |one| one.key).is_ok();
    let mut is_missing: Vec<bool> = shapes.keys.iter().map(is_wanted).collect();
    let examples = Bits::all(part.len()).filtered(|index| {
        let number = shapes.number(index);
        number.is_some_and(|number| std::mem::take(&mut is_missing[number]))
    });
    let mut texts = Vec::new();
    let mut shape = Shape::default();
    part.each_entry(&examples, |index, entry| {
        shape.read(entry, part.facts().clusters.get(index).unwrap_or_default());
        let text = ShapeText {
            text: head(shape.text(), LONGEST_SHOWN).into(),
            id: Shape::id(shape.text(), entry.level).into(),
        };
        texts.extend(shapes.key(index).map(|key| (key, text)));
    });
    texts
}
