//! Many queries evaluated together, with one search of the text for the literals of them all.

use std::cmp::Reverse;

use super::Query;
use super::search::Literal;
use super::term::Expr;
use crate::model::{Bits, Part, Text};
use crate::sieve::{Demand, Sieve};

/// Queries by number. The cost of evaluating them hardly grows with how many there are.
#[derive(Default)]
pub struct QuerySet {
    queries: Vec<Query>,
    sieve: Sieve,
    /// The queries that have no literal to search for, and so are put to every part.
    unsearched: Vec<usize>,
}

/// The records of one part that match one query.
pub struct Matched {
    pub query: usize,
    pub records: Bits,
}

impl QuerySet {
    pub fn new(queries: Vec<Query>) -> Self {
        let demands = Vec::from_iter(queries.iter().map(demand));
        let unsearched = (0..queries.len()).filter(|&query| demands[query].is_empty());
        Self {
            unsearched: unsearched.collect(),
            sieve: Sieve::new(demands),
            queries,
        }
    }

    /// The queries that some of `records` match, in order. `text` is the whole part's.
    pub fn evaluate(&self, part: &Part, text: &Text<'_>, records: &Bits) -> Vec<Matched> {
        if self.queries.is_empty() {
            return Vec::new();
        }
        let mut candidates: Vec<Option<Bits>> = vec![None; self.queries.len()];
        let mut sifter = self.sieve.sifter();
        for index in records.iter() {
            sifter.each_candidate(text.raw_bytes(index), |query| {
                let holders = candidates[query as usize].get_or_insert_with(|| records.emptied());
                holders.insert(index);
            });
        }
        for &query in &self.unsearched {
            candidates[query] = Some(records.clone());
        }
        let candidates = candidates.into_iter().enumerate();
        let matched = candidates.filter_map(|(query, holders)| {
            let records = self.queries[query].narrow(part, text, holders?);
            Some(Matched { query, records })
        });
        matched.filter(|one| !one.records.is_empty()).collect()
    }
}

/// What a record that matches must hold. It is empty unless some of that is worth a search.
fn demand(query: &Query) -> Demand {
    let shortest = |set: &Vec<Literal>| set.iter().map(|literal| literal.text.len()).min();
    let mut sets = Vec::from_iter(query.conditions.iter().filter_map(Expr::literals));
    sets.sort_by_key(|set| Reverse(shortest(set)));
    if sets.first().and_then(shortest) < Some(Sieve::SHORTEST_LISTED) {
        return Demand::new();
    }
    let spellings = |Literal { text, .. }| {
        // Some JSON writers escape every slash.
        let escaped = text.contains('/').then(|| text.replace('/', "\\/"));
        escaped.into_iter().chain([text])
    };
    let spelled = |set: Vec<Literal>| set.into_iter().flat_map(spellings).collect();
    sets.into_iter().map(spelled).collect()
}
