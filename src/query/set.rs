//! Many queries evaluated together, with one search of each record for the literals of them all.

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::Query;
use super::eval::Evaluation;
use super::term::best_literals;
use crate::model::{Bits, Part};

#[derive(Default)]
pub struct QuerySet {
    /// Each query, and whether only records with one of its literals can match it.
    queries: Vec<(Query, bool)>,
    search: Option<AhoCorasick>,
    /// The query of each literal.
    owners: Vec<usize>,
}

impl QuerySet {
    pub fn new(queries: Vec<Query>) -> Self {
        let (mut literals, mut owners) = (Vec::new(), Vec::new());
        let mut listed = |(at, query): (usize, Query)| {
            let own = best_literals(&query.conditions).unwrap_or_default();
            // A slash may have been escaped.
            let pieces: Vec<_> =
                own.iter().filter_map(|literal| literal.text.split('/').max_by_key(|piece| piece.len())).collect();
            let is_searched = !pieces.is_empty() && pieces.iter().all(|piece| !piece.is_empty());
            for piece in pieces.into_iter().filter(|_| is_searched) {
                literals.push(piece.to_owned());
                owners.push(at);
            }
            (query, is_searched)
        };
        let queries = queries.into_iter().enumerate().map(&mut listed).collect();
        let search =
            AhoCorasick::builder().ascii_case_insensitive(true).kind(Some(AhoCorasickKind::DFA)).build(&literals).ok();
        Self { queries, search, owners }
    }

    /// The matches of each query in one part.
    pub fn evaluate(&self, part: &Part) -> Vec<Bits> {
        let plain = Evaluation::of(part);
        let cheap_count =
            |query: &Query| query.conditions.iter().take_while(|condition| !plain.needs_text(condition)).count();
        let by_columns =
            |(query, _): &(Query, bool)| plain.all(&query.conditions[..cheap_count(query)], Bits::all(part.len()));
        let mut matches: Vec<Bits> = self.queries.iter().map(by_columns).collect();
        let unfinished =
            self.queries.iter().zip(&matches).filter(|((query, _), _)| cheap_count(query) < query.conditions.len());
        let candidates = unfinished.fold(Bits::none(part.len()), |all, (_, own)| all.or(own));
        part.with_text_of(&candidates, |text| {
            let mut hits = vec![candidates.emptied(); self.queries.len()];
            for (search, index) in
                self.search.iter().flat_map(|search| candidates.iter().map(move |index| (search, index)))
            {
                search
                    .find_overlapping_iter(text.raw_bytes(index))
                    .for_each(|found| hits[self.owners[found.pattern()]].insert(index));
            }
            for (((query, is_searched), matched), hits) in self.queries.iter().zip(&mut matches).zip(hits) {
                let rest = &query.conditions[cheap_count(query)..];
                let left = if *is_searched && self.search.is_some() && !rest.is_empty() {
                    hits.and(matched)
                } else {
                    matched.clone()
                };
                *matched = Evaluation { text: Some(text), ..plain }.all(rest, left);
            }
        });
        matches
    }
}
