//! The columns that take a reading of each record's fields: kinds, controller, cluster, duration
//! and milestone.
//!
//! They cost more than the rest of the index, so they are read when they are first wanted.

use string_interner::backend::StringBackend;
use string_interner::symbol::SymbolU32;
use string_interner::{StringInterner, Symbol};

use super::{Bits, Numbers, Times};
use crate::bytes::equals;
use crate::kube::alias::{self, Alias};
use crate::kube::milestone::{Milestone, Step};
use crate::kube::{Facets, Kinds};
use crate::parse::Entry;
use crate::time::Nanos;

/// A cluster has few members, so a chunk with more aliases than this is not about one.
const MOST_ALIASES: usize = 64;

/// One chunk's facts. The sparse ones are listed by the index of their record, in order.
pub struct Facts {
    pub kinds: Box<[Kinds]>,
    /// Every kind that occurs.
    pub any: Kinds,
    pub controllers: Names,
    pub clusters: Names,
    /// What its records say of who is who, each once.
    pub(super) aliases: Box<[Alias]>,
    timed: Box<[u16]>,
    durations: Times,
    steps: Box<[(u16, Step)]>,
}

impl Facts {
    pub fn duration(&self, index: usize) -> Option<Nanos> {
        // Only the records without one can put it before its own place.
        let from = index.saturating_sub(self.kinds.len() - self.timed.len());
        let near = &self.timed[from..self.timed.len().min(index + 1)];
        let at = near.binary_search(&(index as u16)).ok()?;
        Some(self.durations.at(from + at))
    }

    pub fn facets(&self, index: usize) -> Facets<'_> {
        Facets {
            kinds: self.kinds[index],
            controller: self.controllers.get(index).unwrap_or_default().into(),
            cluster: self.clusters.get(index).unwrap_or_default(),
            duration: self.duration(index),
            step: self.step(index),
            ..Facets::default()
        }
    }

    fn step(&self, index: usize) -> Option<Step> {
        let at = self
            .steps
            .binary_search_by_key(&(index as u16), |(own, _)| *own)
            .ok()?;
        Some(self.steps[at].1)
    }

    pub fn milestone(&self, index: usize) -> Option<Milestone> {
        self.step(index).map(|step| step.milestone)
    }

    pub fn steps(&self) -> impl Iterator<Item = (usize, Step)> {
        self.steps.iter().map(|&(index, step)| (index.into(), step))
    }

    pub fn milestones(&self) -> impl Iterator<Item = (usize, Milestone)> {
        self.steps().map(|(index, step)| (index, step.milestone))
    }

    pub fn durations(&self) -> impl Iterator<Item = (usize, Nanos)> {
        let indices = self.timed.iter().enumerate();
        indices.map(|(at, &index)| (index.into(), self.durations.at(at)))
    }

    /// The records with any of these kinds.
    pub fn having(&self, kinds: Kinds) -> Bits {
        self.among(Bits::all(self.kinds.len()), kinds)
    }

    /// Those of `records` with any of these kinds.
    pub fn among(&self, mut records: Bits, kinds: Kinds) -> Bits {
        if !self.any.intersects(kinds) {
            records.clear();
        }
        records.passing(&self.kinds, |own| own.intersects(kinds))
    }
}

/// A column of names, each stored once. It takes no room where no record has one.
#[derive(Default)]
pub struct Names {
    /// The names end to end, since a large fleet has a new one in every record of a chunk.
    text: Box<str>,
    ends: Box<[u32]>,
    /// One more than each record's place in `ends`, or 0. Records past its end have no name.
    column: Numbers,
}

impl Names {
    pub fn all(&self) -> impl Iterator<Item = &str> {
        (0..self.ends.len()).map(|number| self.name(number))
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    fn name(&self, number: usize) -> &str {
        let start = self.ends[..number].last().copied().unwrap_or(0);
        &self.text[start as usize..self.ends[number] as usize]
    }

    /// The record's place in [`Self::all`].
    #[inline]
    pub fn number(&self, index: usize) -> Option<usize> {
        usize::from(self.column.get(index)?).checked_sub(1)
    }

    pub fn get(&self, index: usize) -> Option<&str> {
        self.number(index).map(|number| self.name(number))
    }

    /// Those of `records` whose name passes a test.
    pub fn matching(&self, records: &Bits, test: impl Fn(&str) -> bool) -> Bits {
        let passes: Vec<bool> = self.all().map(test).collect();
        if !passes.contains(&true) {
            return records.emptied();
        }
        records.filtered(|index| self.number(index).is_some_and(|number| passes[number]))
    }
}

#[derive(Default)]
struct NamesBuilder {
    names: StringInterner<StringBackend<SymbolU32>>,
    column: Vec<u16>,
}

impl NamesBuilder {
    #[inline]
    fn add(&mut self, index: usize, name: &str) {
        const LONGEST_NAME: usize = 253;
        let name = crate::text::head(name, LONGEST_NAME);
        // Neighbours often share their name, and comparing is quicker than hashing.
        let number = match self.column.last() {
            Some(&last) if equals(self.name(last), name) => last,
            _ => self.names.get_or_intern(name).to_usize() as u16 + 1,
        };
        self.set(index, number);
    }

    #[inline]
    fn set(&mut self, index: usize, number: u16) {
        self.column.resize(index, 0);
        self.column.push(number);
    }

    #[inline(always)]
    fn repeat(&mut self, index: usize, original: usize) {
        if let Some(&number @ 1..) = self.column.get(original) {
            self.set(index, number);
        }
    }

    fn name(&self, number: u16) -> &str {
        let symbol = usize::from(number)
            .checked_sub(1)
            .and_then(SymbolU32::try_from_usize);
        symbol
            .and_then(|symbol| self.names.resolve(symbol))
            .unwrap_or_default()
    }

    fn get(&self, index: usize) -> &str {
        self.column
            .get(index)
            .map_or("", |&number| self.name(number))
    }

    fn finish(self) -> Names {
        let mut text = String::new();
        let mut ends = Vec::with_capacity(self.names.len());
        for (_, name) in &self.names {
            text += name;
            ends.push(text.len() as u32);
        }
        Names {
            text: text.as_str().into(),
            ends: ends.into(),
            column: Numbers::new(&self.column),
        }
    }
}

/// Takes a chunk's records in order.
#[derive(Default)]
pub(super) struct FactsBuilder {
    kinds: Vec<Kinds>,
    controllers: NamesBuilder,
    clusters: NamesBuilder,
    aliases: Vec<Alias>,
    timed: Vec<u16>,
    durations: Vec<Nanos>,
    steps: Vec<(u16, Step)>,
    /// Each record's places in the sparse columns.
    places: Vec<Places>,
}

#[derive(Clone, Copy)]
struct Places {
    duration: Option<u16>,
    step: Option<u16>,
}

impl FactsBuilder {
    pub fn with_capacity(records: usize) -> Self {
        Self {
            kinds: Vec::with_capacity(records),
            places: Vec::with_capacity(records),
            ..Self::default()
        }
    }

    #[inline(always)]
    pub fn add(&mut self, facets: &Facets<'_>) {
        let index = self.kinds.len();
        self.kinds.push(facets.kinds);
        if !facets.controller.is_empty() {
            self.controllers.add(index, &facets.controller);
        }
        if !facets.cluster.is_empty() {
            self.clusters.add(index, facets.cluster);
        }
        self.add_sparse(index, facets.duration, facets.step);
    }

    #[inline]
    pub fn add_aliases(&mut self, entry: &Entry<'_>) {
        alias::read(entry, |alias| {
            if self.aliases.len() < MOST_ALIASES && !self.aliases.contains(&alias) {
                self.aliases.push(alias);
            }
        });
    }

    /// Adds a record that has the facts of an earlier one, and returns its kinds.
    #[inline(always)]
    pub fn repeat(&mut self, original: usize) -> Kinds {
        let index = self.kinds.len();
        let kinds = self.kinds[original];
        self.kinds.push(kinds);
        self.controllers.repeat(index, original);
        self.clusters.repeat(index, original);
        self.add_sparse(index, self.duration(original), self.step(original));
        kinds
    }

    #[inline(always)]
    fn add_sparse(&mut self, index: usize, duration: Option<Nanos>, step: Option<Step>) {
        self.places.push(Places {
            duration: duration.map(|_| self.durations.len() as u16),
            step: step.map(|_| self.steps.len() as u16),
        });
        if let Some(step) = step {
            self.steps.push((index as u16, step));
        }
        if let Some(duration) = duration {
            self.timed.push(index as u16);
            self.durations.push(duration);
        }
    }

    #[inline]
    fn duration(&self, index: usize) -> Option<Nanos> {
        Some(self.durations[usize::from(self.places[index].duration?)])
    }

    #[inline]
    fn step(&self, index: usize) -> Option<Step> {
        Some(self.steps[usize::from(self.places[index].step?)].1)
    }

    pub fn facets(&self, index: usize) -> Facets<'_> {
        Facets {
            kinds: self.kinds[index],
            controller: self.controllers.get(index).into(),
            cluster: self.clusters.get(index),
            duration: self.duration(index),
            step: self.step(index),
            ..Facets::default()
        }
    }

    pub fn finish(mut self, length: usize) -> Facts {
        // Records that could not be read have no facts.
        self.kinds.resize(length, Kinds::empty());
        // Copied to fit: shrinking in place would leave holes all over the heap.
        Facts {
            any: self.kinds.iter().copied().collect(),
            kinds: self.kinds.as_slice().into(),
            controllers: self.controllers.finish(),
            clusters: self.clusters.finish(),
            aliases: self.aliases.into(),
            steps: self.steps.as_slice().into(),
            timed: self.timed.as_slice().into(),
            durations: Times::new(&self.durations),
        }
    }
}
