//! The one scan of each part, which classifies its records and feeds every collector in use.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;

use crate::kube::{Facets, Kinds};
use crate::model::{
    Bits, Cancel, Cancelled, Classified, Life, Memo, Part, Repeat, Snapshot, Text, set_bits,
};
use crate::parse::Entry;

/// What one analysis takes from each part. It then works on those outputs, and not on the text.
pub trait Collector: Send + Sync + 'static {
    /// What it keeps while it goes through one part.
    type Draft: Default;
    type Output: Send + Sync + 'static;

    /// It is shown the records that have all these kinds. With nothing, it is shown none.
    const VISITS: Option<Kinds>;
    /// It is not shown those that have any of these.
    const SKIPS: Kinds = Kinds::empty();
    /// Whether it needs the part's whole text too.
    const READS_TEXT: bool = false;

    /// Leaves out records that `visit` would pass over, which saves reading them where the part
    /// has been scanned already.
    fn narrow(&self, _part: &Part, records: Bits) -> Bits {
        records
    }

    fn visit(&self, _draft: &mut Self::Draft, _record: &Visited<'_, '_>) {}

    /// Offers a record that repeats an earlier one, which saves parsing it. Unless this returns
    /// true, the record is visited.
    fn copy(&self, _draft: &mut Self::Draft, _index: usize, _repeat: &Repeat<'_>) -> bool {
        false
    }

    /// The same for a record whose facets are known without parsing it.
    fn glance(&self, _draft: &mut Self::Draft, _record: &Glanced<'_>) -> bool {
        false
    }

    /// Comes after the visits, when the part's facts are at hand.
    fn read_text(&self, _draft: &mut Self::Draft, _part: &Part, _text: &Text<'_>, _known: &Bits) {}

    /// Also called for a part whose text can no longer be read.
    fn finish(&self, draft: Self::Draft, part: &Part) -> Self::Output;
}

/// The records that a collector is shown.
#[derive(Clone, Copy)]
pub struct Wanted {
    visits: Kinds,
    skips: Kinds,
}

impl Wanted {
    fn by<C: Collector>() -> Option<Self> {
        Some(Self {
            visits: C::VISITS?,
            skips: C::SKIPS,
        })
    }

    #[inline]
    fn has(self, kinds: Kinds) -> bool {
        kinds & (self.visits | self.skips) == self.visits
    }
}

/// A record, parsed and classified.
pub struct Visited<'a, 'raw> {
    pub part: &'a Part,
    pub index: usize,
    pub entry: &'a Entry<'raw>,
    pub facets: &'a Facets<'a>,
}

/// A record, classified but not parsed.
pub struct Glanced<'a> {
    pub part: &'a Part,
    pub index: usize,
    pub facets: &'a Facets<'a>,
}

/// A collector with its outputs so far, so that a growing log costs only what is new in it.
pub struct Collected<C: Collector> {
    pub collector: C,
    memo: Memo<C::Output>,
    /// By the id of their parts: the outputs of scans that other collectors asked for.
    ahead: Mutex<HashMap<u64, Ahead<C::Output>>>,
    is_in_use: AtomicBool,
}

struct Ahead<T> {
    life: Life,
    /// Nothing once the memo has asked for it, so that one which comes too late is not kept.
    output: Option<T>,
}

impl<T> Ahead<T> {
    fn new(part: &Part, output: Option<T>) -> Self {
        let life = part.life();
        Self { life, output }
    }
}

impl<C: Collector + Default> Default for Collected<C> {
    fn default() -> Self {
        Self::new(C::default())
    }
}

impl<C: Collector> Collected<C> {
    pub fn new(collector: C) -> Self {
        Self {
            collector,
            memo: Memo::default(),
            ahead: Mutex::default(),
            is_in_use: AtomicBool::new(false),
        }
    }

    /// From now on every scan feeds it, whichever collector that is made for.
    pub fn expect_use(&self) {
        self.is_in_use.store(true, Ordering::Relaxed);
    }

    /// The output of each of a snapshot's parts. A part that is scanned for it feeds `all` too.
    pub fn outputs(
        &self,
        snapshot: &Snapshot,
        all: &[&dyn Fed],
        cancel: &Cancel,
    ) -> Result<Vec<Arc<C::Output>>, Cancelled> {
        // The end of a live log is replaced as it grows, and outputs for the old end are of no use.
        for collector in all {
            collector.forget_dead_parts();
        }
        self.memo.each(snapshot, cancel, |_, part| {
            if part.ready_facts().is_none() {
                scan(part, all, None);
            }
            let scanned = self.ahead().insert(part.id, Ahead::new(part, None));
            let scanned = scanned.and_then(|ahead| ahead.output);
            scanned.unwrap_or_else(|| self.collect(part, &Bits::all(part.len())))
        })
    }

    /// The output for some of a part's records. Only what the collector wants is read.
    pub fn collect(&self, part: &Part, known: &Bits) -> C::Output {
        let mut draft = C::Draft::default();
        let facts = part.facts();
        if let Some(wanted) = Wanted::by::<C>() {
            let wanted = known.clone().passing(&facts.kinds, |&own| wanted.has(own));
            let wanted = self.collector.narrow(part, wanted);
            part.each_entry(&wanted, |index, entry| {
                let facets = &facts.facets(index);
                self.collector.visit(
                    &mut draft,
                    &Visited {
                        part,
                        index,
                        entry,
                        facets,
                    },
                );
            });
        }
        if C::READS_TEXT {
            part.with_text(0..part.len(), |text| {
                self.collector.read_text(&mut draft, part, text, known)
            });
        }
        self.collector.finish(draft, part)
    }

    fn ahead(&self) -> MutexGuard<'_, HashMap<u64, Ahead<C::Output>>> {
        self.ahead.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A [`Collected`] of any type, as the scan sees it.
pub trait Fed: Sync {
    /// Nothing until its analysis has been asked for.
    fn begin(&self) -> Option<Box<dyn Pass + '_>>;

    fn forget_dead_parts(&self);
}

/// One collector's way through one part.
pub trait Pass {
    /// The next three methods are only for these records.
    fn wanted(&self) -> Option<Wanted>;

    fn visit(&mut self, record: &Visited<'_, '_>);

    /// These two return whether the record needs no visit.
    fn copy(&mut self, index: usize, repeat: &Repeat<'_>) -> bool;

    fn glance(&mut self, record: &Glanced<'_>) -> bool;

    fn finish(self: Box<Self>, part: &Part, text: &Text<'_>);
}

impl<C: Collector> Fed for Collected<C> {
    fn begin(&self) -> Option<Box<dyn Pass + '_>> {
        self.is_in_use
            .load(Ordering::Relaxed)
            .then(|| -> Box<dyn Pass> {
                Box::new(Drafting {
                    collected: self,
                    draft: C::Draft::default(),
                })
            })
    }

    fn forget_dead_parts(&self) {
        self.ahead().retain(|_, ahead| ahead.life.goes_on());
    }
}

struct Drafting<'a, C: Collector> {
    collected: &'a Collected<C>,
    draft: C::Draft,
}

impl<C: Collector> Pass for Drafting<'_, C> {
    fn wanted(&self) -> Option<Wanted> {
        Wanted::by::<C>()
    }

    fn visit(&mut self, record: &Visited<'_, '_>) {
        self.collected.collector.visit(&mut self.draft, record);
    }

    fn copy(&mut self, index: usize, repeat: &Repeat<'_>) -> bool {
        let collector = &self.collected.collector;
        collector.copy(&mut self.draft, index, repeat)
    }

    fn glance(&mut self, record: &Glanced<'_>) -> bool {
        self.collected.collector.glance(&mut self.draft, record)
    }

    fn finish(mut self: Box<Self>, part: &Part, text: &Text<'_>) {
        let collector = &self.collected.collector;
        if C::READS_TEXT {
            collector.read_text(&mut self.draft, part, text, &Bits::all(part.len()));
        }
        let output = collector.finish(self.draft, part);
        let mut ahead = self.collected.ahead();
        ahead
            .entry(part.id)
            .or_insert(Ahead::new(part, Some(output)));
    }
}

/// What is shown every record of a scan, beside the collectors.
pub type Onlooker<'a> = &'a mut dyn FnMut(&Visited<'_, '_>);

/// Reads and classifies a part, unless another thread has just done so.
pub fn scan(part: &Part, all: &[&dyn Fed], mut onlooker: Option<Onlooker<'_>>) {
    let mut passes = Vec::from_iter(all.iter().filter_map(|collector| collector.begin()));
    let wanted = Vec::from_iter(passes.iter().map(|pass| pass.wanted()));
    // A set of passes is a word with a bit for the place of each.
    let wanting_kinds = |kinds| {
        let wants = wanted
            .iter()
            .map(|own| own.is_some_and(|own| own.has(kinds)));
        wants.rfold(0, |set, wants| set << 1 | u64::from(wants))
    };
    let mut last_kinds = Kinds::empty();
    let mut wanting = wanting_kinds(last_kinds);
    part.with_text(0..part.len(), |text| {
        let is_first = part.classify(text, |index, record| {
            let kinds = record.kinds();
            if kinds != last_kinds {
                last_kinds = kinds;
                wanting = wanting_kinds(kinds);
            }
            let mut waiting = 0;
            for at in set_bits(wanting) {
                let is_taken = match &record {
                    Classified::Read(..) => false,
                    Classified::Alike(_, facets) => passes[at].glance(&Glanced {
                        part,
                        index,
                        facets,
                    }),
                    Classified::Repeat(repeat) => passes[at].copy(index, repeat),
                };
                waiting |= u64::from(!is_taken) << at;
            }
            if waiting == 0 && onlooker.is_none() {
                return;
            }
            let mut show = |entry: &Entry<'_>, facets: &Facets<'_>| {
                let record = Visited {
                    part,
                    index,
                    entry,
                    facets,
                };
                for at in set_bits(waiting) {
                    passes[at].visit(&record);
                }
                if let Some(onlooker) = &mut onlooker {
                    onlooker(&record);
                }
            };
            match record {
                Classified::Read(entry, facets) => show(entry, facets),
                Classified::Alike(entry, facets) => {
                    entry.fill();
                    show(entry, facets)
                }
                Classified::Repeat(repeat) => {
                    show(&text.entry(index, &text.raw(index)), &repeat.facets())
                }
            }
        });
        for pass in passes.into_iter().filter(|_| is_first) {
            pass.finish(part, text);
        }
    });
}
